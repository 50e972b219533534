"""The network's loss, and steps of training that can be stopped and taken up again."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.tracking.landmarks import LANDMARKS, TONGUE
from tongue_jax.tracking.network.augment import ERASED_SHARE, Luck, View, augment
from tongue_jax.tracking.network.evidence import CELL_CENTRES, count_votes, landmark_axes, read_evidence
from tongue_jax.tracking.network.examples import Examples
from tongue_jax.tracking.network.layers import CELL, Network

# Error across the contour is what users see. Along it, only the ends show, and labels disagree most.
ACROSS_ALONG = np.tile(np.array([1, 0.2], np.float32), (len(LANDMARKS), 1))
ACROSS_ALONG[[0, TONGUE - 1], 1] = 0.35
ACROSS_ALONG[TONGUE:] = 0.12
OPTIMISER = optax.chain(
    optax.clip_by_global_norm(5.0),
    optax.contrib.muon(1.0, weight_decay=0.1, consistent_rms=0.2),
)


class TrainingState(NamedTuple):
    """`average` is a running mean of the weights, which generalises better than the latest ones."""

    network: Network
    average: Network
    optimiser: Any


class Pace(NamedTuple):
    """One step's learning rate, the share of it that enters the average, and `augment`'s settings."""

    rate: Float[Array, ""] | float
    averaging: Float[Array, ""] | float
    strength: Float[Array, ""] | float
    erased_share: Float[Array, ""] | float = ERASED_SHARE


def start_training(network: Network) -> TrainingState:
    return TrainingState(network, network, OPTIMISER.init(network))  # type: ignore[arg-type]


def loss(
    votes: Float[Array, "landmarks vote cells"],
    logits: Float[Array, "3"],
    view: View,
    targets: Float[Array, "landmarks 2"],
) -> Float[Array, ""]:
    """Places are learned from the `targets`, and deviations from the labels, which they must cover."""
    evidence, log_weights, places = count_votes(votes, logits)
    axes, weights = landmark_axes(targets), ACROSS_ALONG * view.labelled

    def sizes(errors: Float[Array, "landmarks 2 cells"]) -> Float[Array, "landmarks 2 cells"]:
        return jnp.sqrt((axes[..., :1] * errors[:, :1] + axes[..., 1:] * errors[:, 1:]) ** 2 + 0.01)

    error, from_label = (
        sizes((evidence.points - aim)[..., None])[..., 0] for aim in (targets, view.landmarks)
    )
    # Every cell near a landmark learns to vote for it, which gives far more signal than their mean alone.
    squared = jnp.sum((CELL_CENTRES - targets[..., None]) ** 2, 1)
    near = jax.nn.softmax(jnp.maximum(-squared / (0.8 * CELL) ** 2, squared.min(1, keepdims=True) / -40 - 25))
    voting = jnp.sum(near[:, None] * sizes(places - targets[..., None]), -1)
    placing = -jnp.sum(near * log_weights, -1) * view.labelled[:, 1]
    laplace = jax.lax.stop_gradient(from_label) / evidence.sd + jnp.log(evidence.sd)
    landmarks = jnp.sum(weights * (error + 0.3 * voting) + 0.05 * view.labelled * laplace)
    return (landmarks + 0.05 * placing.sum()) / TONGUE - 0.3 * evidence.classes[view.kind]


@jax.jit
def views_of(batch: Examples, luck: Luck, *settings: Float[Array, ""] | float) -> View:
    # One at a time, each view stays in the cache: several times faster than vmap.
    partners = jax.tree.map(lambda array: jnp.roll(array, 1, 0), batch)
    return jax.lax.map(lambda each: augment(each[0], each[1], each[2], *settings), (batch, partners, luck))


@jax.jit
def consensus(teachers: tuple[Network, ...], views: View) -> Float[Array, "views landmarks 2"]:
    """The teachers' mean landmarks, in which the labels' noise and each teacher's quirks partly cancel.

    Labels that do not say where they lie along the contour, such as simulated ones, are kept.
    """
    points = jnp.stack([read_evidence(teacher, views.picture).points for teacher in teachers])
    return jnp.where(views.labelled[..., 1:] == 1, points.mean(0), views.landmarks)


@jax.jit
def _descend(
    state: TrainingState, views: View, targets: Float[Array, "views landmarks 2"], pace: Pace
) -> tuple[TrainingState, Float[Array, ""]]:
    def mean_loss(network: Network) -> Array:
        return jax.vmap(loss)(*network(views.picture), views, targets).mean()

    value, gradient = jax.value_and_grad(mean_loss)(state.network)
    updates, optimiser = OPTIMISER.update(gradient, state.optimiser, state.network)  # type: ignore[arg-type]
    network = jax.tree.map(lambda weight, update: weight + pace.rate * update, state.network, updates)
    average = jax.tree.map(lambda old, new: old + pace.averaging * (new - old), state.average, network)
    return TrainingState(network, average, optimiser), value


def draw_views(
    random: np.random.Generator,
    examples: Examples,
    chances: Float[np.ndarray, " examples"],
    count: int,
    strength: Float[Array, ""] | float,
    erased_share: Float[Array, ""] | float,
) -> View:
    """Of examples drawn with these `chances`."""
    rows = random.choice(len(chances), count, p=chances / chances.sum())
    chosen = Examples(*(array[rows] for array in examples))
    return views_of(chosen, Luck.draw(random, count), strength, erased_share)


def training_step(
    state: TrainingState,
    examples: Examples,
    chances: Float[np.ndarray, " examples"],
    pace: Pace,
    *,
    seed: int,
    step: int,
    batch: int = 32,
    teachers: tuple[Network, ...] = (),
) -> tuple[TrainingState, float]:
    """One step, which depends on the seed and its number alone."""
    random = np.random.default_rng([seed, step])
    views = draw_views(random, examples, chances, batch, pace.strength, pace.erased_share)
    state, value = _descend(state, views, consensus(teachers, views) if teachers else views.landmarks, pace)
    return state, float(value)
