"""Teaching the refiner the errors that a finished network still makes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import normals, spline_through
from tongue_jax.geometry.sampling import blur_matrix, cubic
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.augment import View
from tongue_jax.tracking.network.evidence import read_evidence
from tongue_jax.tracking.network.examples import Examples
from tongue_jax.tracking.network.layers import Network
from tongue_jax.tracking.network.refiner import Refiner, moved_across, new_refiner, strip_along
from tongue_jax.tracking.network.training import draw_views

STRENGTH = 0.5
# In samples. The network errs less on the frames that it was trained on, so its landmarks are disturbed.
DISTURBANCE = 0.55
POINTS, LABEL_POINTS = 32, 96
# Making a view takes far longer than learning from it, so each is used about this often.
REUSE = 10
VIEWS, BATCH, RATE = 32, 64, 0.005
OPTIMISER = optax.adamw(1.0, weight_decay=0.5)


class Mistake(NamedTuple):
    """The `offsets` across a contour to its label, at even `positions` among the landmarks."""

    strip: Float[Array, "*views profiles heights"]
    log_sd: Float[Array, "*views 11"]
    positions: Float[Array, "*views points"]
    offsets: Float[Array, "*views points"]
    weights: Float[Array, "*views points"]


def mistake_in(view: View, tongue: Float[Array, "11 2"], sd: Float[Array, " 11"]) -> Mistake:
    """Curve is compared with curve, since a landmark that has slid along the label is not off it."""
    curve, positions = spline_through(tongue, POINTS)
    label, places = spline_through(view.landmarks[:TONGUE], LABEL_POINTS)
    nearest = jnp.argmin(jnp.sum((curve[:, None] - label) ** 2, -1), 1)
    offsets = jnp.sum((label[nearest] - curve) * normals(label)[nearest], -1)
    alongside = (nearest > 0) & (nearest < LABEL_POINTS - 1)
    weights = alongside * jnp.interp(places[nearest], jnp.arange(TONGUE), view.labelled[:TONGUE, 0])
    return Mistake(strip_along(view.picture, tongue), jnp.log(sd), positions, offsets, weights)


def loss(refiner: Refiner, mistake: Mistake) -> Float[Array, ""]:
    shifts, log_changes = refiner(mistake.strip).T
    error = jnp.sqrt((cubic(shifts, mistake.positions) - mistake.offsets) ** 2 + 0.01)
    log_sd = cubic(mistake.log_sd + log_changes, mistake.positions)
    laplace = jax.lax.stop_gradient(error) * jnp.exp(-log_sd) + log_sd
    return jnp.mean(mistake.weights * (error + 0.2 * laplace))


@jax.jit
def _mistakes(network: Network, views: View, noise: Float[Array, "views 11"]) -> Mistake:
    evidence = read_evidence(network, views.picture)
    shifts = DISTURBANCE * noise @ blur_matrix(TONGUE, 1.0).T
    disturbed = jax.vmap(moved_across)(evidence.points[:, :TONGUE], shifts)
    return jax.vmap(mistake_in)(views, disturbed, evidence.sd[:, :TONGUE, 0])


@jax.jit
def _descend(refiner: Refiner, optimiser: Any, batch: Mistake, rate: Float[Array, ""] | float) -> tuple:
    gradient = jax.grad(lambda each: jax.vmap(loss, (None, 0))(each, batch).mean())(refiner)
    updates, optimiser = OPTIMISER.update(gradient, optimiser, refiner)  # type: ignore[arg-type]
    return jax.tree.map(lambda weight, update: weight + rate * update, refiner, updates), optimiser


def fit_refiner(network: Network, examples: Examples, steps: int, seed: int) -> Refiner:
    """Give it real frames only: simulated edges cost accuracy on held-out speakers."""
    random, network, parts = np.random.default_rng(seed), jax.device_put(network), []
    for _ in range(1 + steps * BATCH // (REUSE * VIEWS)):
        drawn = draw_views(random, examples, np.ones(len(examples.fans)), VIEWS, STRENGTH, 0.0)
        parts.append(_mistakes(network, drawn, random.standard_normal((VIEWS, TONGUE), np.float32)))
    mistakes = Mistake(*map(np.concatenate, zip(*parts, strict=True)))
    refiner = new_refiner(seed)
    optimiser = OPTIMISER.init(refiner)  # type: ignore[arg-type]
    for step in range(steps):
        rows = random.integers(len(mistakes.strip), size=BATCH)
        batch = Mistake(*(array[rows] for array in mistakes))
        refiner, optimiser = _descend(refiner, optimiser, batch, RATE * (1 - step / steps))
    return jax.device_get(refiner)
