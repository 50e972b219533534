"""Undoing an overall rise in an adapted network's odds of no tongue. Single frames can still differ.

Adapting sees only tongues, so its odds of no tongue drift up or down by chance. On held-out speakers, the
drift on faded copies of the labelled frames foretells that on their other faint frames.
"""

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float
from scipy.special import expit, logit

from tongue_jax.arrays import BATCH, Array
from tongue_jax.tracking.network.examples import Examples
from tongue_jax.tracking.network.layers import NO_TONGUE, WIDTH, Network
from tongue_jax.tracking.network.model import REFUSAL
from tongue_jax.tracking.network.training import draw_views

BATCHES, STRENGTH = 16, 0.6
# In log odds: how near to refusal a view must be to count.
NEARNESS = 2.0


def faded_views(examples: Examples, seed: tuple[int, int]) -> Float[np.ndarray, "views height width"]:
    """Part of the way to losing the tongue, and more so on one side."""
    chances = np.ones(len(examples.fans))
    whole, erased = (
        np.asarray(draw_views(np.random.default_rng(seed), examples, chances, BATCH, STRENGTH, share).picture)
        for share in (0.0, 1.0)
    )
    random, each = np.random.default_rng([*seed, 1]), (BATCH, 1, 1)
    lost = expit(random.uniform(-3, 6, each) + random.normal(0, 6, each) * np.linspace(-1, 1, WIDTH))
    return whole + lost.astype(np.float32) * (erased - whole)


@jax.jit
def log_odds_of_none(network: Network, views: Float[Array, "views height width"]) -> Float[Array, " views"]:
    logits = network(views)[1]
    return logits[:, NO_TONGUE] - jax.nn.logsumexp(logits[:, :NO_TONGUE], 1)


def no_quicker_to_refuse(adapted: Network, base: Network, examples: Examples, seed: int) -> Network:
    """A fall in the odds stays, since it may come from tracing frames that were refused."""
    batches = [faded_views(examples, (seed, number)) for number in range(BATCHES)]
    after, before = (
        np.concatenate([log_odds_of_none(network, views) for views in batches]) for network in (adapted, base)
    )
    weights = np.exp(-0.5 * (((before + after) / 2 - logit(REFUSAL)) / NEARNESS) ** 2)
    rise = max(np.vdot(weights, after - before) / (weights.sum() + 1), 0)
    bias = np.array(adapted.classify.bias)
    bias[NO_TONGUE] -= rise
    return eqx.tree_at(lambda network: network.classify.bias, adapted, bias)
