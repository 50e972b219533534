"""Neighbouring frames as further evidence, where they agree."""

import jax.numpy as jnp
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.sampling import blur_matrix
from tongue_jax.tracking.landmarks import LANDMARKS, TONGUE
from tongue_jax.tracking.network.evidence import Evidence
from tongue_jax.tracking.network.layers import NO_TONGUE

NEIGHBOURS = 4
SECONDS = 0.015
# A neighbour whose landmarks lie this many deviations away shows movement, not noise.
AGREEMENT = 0.4


def smooth(evidence: Evidence, times: Float[Array, " frames"]) -> Evidence:
    """A bilateral filter in time: fast movements, such as taps, are not averaged away.

    The first and last NEIGHBOURS frames are context only. A frame without a time has no neighbours.
    """
    count = len(times) - 2 * NEIGHBOURS

    def shifted(values: Array) -> Array:
        return jnp.stack([values[start : start + count] for start in range(2 * NEIGHBOURS + 1)])

    points, sd, times = shifted(evidence.points), shifted(evidence.sd), shifted(times)
    shown = 1 - jnp.exp(shifted(evidence.classes[:, NO_TONGUE]))
    nearness = jnp.nan_to_num(jnp.exp(-0.5 * jnp.minimum(((times - times[NEIGHBOURS]) / SECONDS) ** 2, 50)))
    nearness = (nearness * shown).at[NEIGHBOURS].set(1)

    variance = jnp.mean(sd**2, -1)
    apart = jnp.sum((points - points[NEIGHBOURS]) ** 2, -1) / variance[NEIGHBOURS]
    # A gesture moves neighbouring landmarks together, and the better seen of them reveal it.
    sharing = jnp.eye(len(LANDMARKS)).at[:TONGUE, :TONGUE].set(blur_matrix(TONGUE, 1.5))
    agreement = jnp.exp(-0.5 * jnp.minimum(apart @ sharing.T / AGREEMENT**2, 50))
    weights = (nearness[..., None] * agreement / variance)[..., None]
    own = Evidence(*(values[NEIGHBOURS:-NEIGHBOURS] for values in evidence))
    return own._replace(points=jnp.sum(weights * points, 0) / weights.sum(0))
