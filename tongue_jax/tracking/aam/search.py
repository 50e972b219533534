"""The global start: local minima, not the model, are what limits the paper's fit."""

import jax
import jax.numpy as jnp
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.sampling import blur_matrix
from tongue_jax.solvers import masked_ridge
from tongue_jax.tracking.aam.model import Appearance, band_energy

FINALISTS = 8
# In lengths of the tongue: how far a line may look for the band at each round.
LOOK_AROUND = (0.035, 0.026, 0.018, 0.012)
TEMPERING = 0.5


def global_start(model: Appearance, costs: Float[Array, "lines samples"]) -> Float[Array, " modes"]:
    """Score every candidate shape on blurred evidence, then anneal the best few."""
    placed, settings = model.placed, model.placed.settings
    per_length = settings.samples / (2 * settings.reach)
    samples = jnp.arange(settings.samples)
    odds = jnp.exp(-TEMPERING * costs.clip(-30, 30))

    blurred = -jnp.log(odds @ blur_matrix(settings.samples, 0.02 * per_length).T)
    crossings = placed.places(model.prior.shape(model.candidates)).clip(0, settings.samples - 1)
    # As a product with a fixed table, all frames of a batch are scored at once.
    table = (jnp.round(crossings)[..., None] == samples).reshape(len(crossings), -1).astype(costs.dtype)
    scores = table @ blurred.ravel() + 0.5 * jnp.sum(model.candidates**2, 1)
    groups = model.candidates.reshape(FINALISTS, -1, model.candidates.shape[1])
    finalists = groups[jnp.arange(FINALISTS), scores.reshape(FINALISTS, -1).argmin(1)]

    modes = model.prior.modes[: placed.grid.lines] / placed.step
    lines = jnp.ones(placed.grid.lines)

    def refine(shapes: Array, sigma: Array) -> tuple[Array, None]:
        """Expectation-maximisation: each line says where it expects the band, and the prior joins them up."""
        places = placed.places(model.prior.shape(shapes))
        weights = odds * jnp.exp(-0.5 * jnp.minimum(((samples - places[..., None]) / sigma) ** 2, 60))
        expected = jnp.sum(weights * samples, -1) / weights.sum(-1)
        gain, _ = masked_ridge(modes, jnp.diag(lines), lines / sigma**2)
        return (expected - placed.places(model.prior.mean)) @ gain.T, None

    finalists, _ = jax.lax.scan(refine, finalists, per_length * jnp.array(LOOK_AROUND))
    bands = jax.vmap(band_energy, (None, None, 0))(model, costs, finalists)
    return finalists[jnp.argmin(TEMPERING * bands + 0.5 * jnp.sum(finalists**2, 1))]
