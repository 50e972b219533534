"""Neighbouring frames as further evidence, where they agree."""

import jax
import jax.numpy as jnp
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.sampling import blur_matrix
from tongue_jax.tracking.landmarks import LANDMARKS, TONGUE
from tongue_jax.tracking.network.evidence import Evidence, landmark_axes
from tongue_jax.tracking.network.layers import NO_TONGUE

NEIGHBOURS = 4
# The reach in time for a deviation of one sample or more. Landmarks that are better seen borrow less.
SECONDS = 0.03
# A neighbour whose landmarks lie this many deviations away shows movement, not noise.
AGREEMENT = 1.2


def smooth(evidence: Evidence, times: Float[Array, " frames"]) -> Evidence:
    """A bilateral filter in time: fast movements, such as taps, are not averaged away.

    The first and last NEIGHBOURS frames are context only. A frame without a time has no neighbours.
    """
    count = len(times) - 2 * NEIGHBOURS

    def shifted(values: Array) -> Array:
        return jnp.stack([values[start : start + count] for start in range(2 * NEIGHBOURS + 1)])

    own = Evidence(*(values[NEIGHBOURS:-NEIGHBOURS] for values in evidence))
    points, sd, times = shifted(evidence.points), shifted(evidence.sd), shifted(times)
    shown = 1 - jnp.exp(shifted(evidence.classes[:, NO_TONGUE]))
    lags = (times - times[NEIGHBOURS])[..., None] / (SECONDS * jnp.minimum(own.sd[..., 0], 1))
    nearness = (jnp.nan_to_num(_bell(lags**2)) * shown[..., None]).at[NEIGHBOURS].set(1)

    # Landmarks slide along the contour far more than they stray from it, so each direction has its own scale.
    steps = jnp.einsum("flad,nfld->nfla", jax.vmap(landmark_axes)(own.points), points - own.points)
    apart = jnp.sum((steps / own.sd) ** 2, -1)
    # A gesture moves neighbouring landmarks together, and the better seen of them reveal it.
    sharing = jnp.eye(len(LANDMARKS)).at[:TONGUE, :TONGUE].set(blur_matrix(TONGUE, 1.5))
    weights = (nearness * _bell(apart @ sharing.T / AGREEMENT**2) / jnp.mean(sd**2, -1))[..., None]
    return own._replace(points=jnp.sum(weights * points, 0) / weights.sum(0))


def _bell(squares: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return jnp.exp(-0.5 * jnp.minimum(squares, 50))
