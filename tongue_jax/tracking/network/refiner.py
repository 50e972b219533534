"""A second, closer look: landmarks are moved across the contour by what the picture shows along it.

The network reads the whole window through coarse patches, and places the edge only roughly. The refiner
reads a narrow strip that follows the contour. All stretches of that look alike, so few weights suffice.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import relu
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import normals, points_at
from tongue_jax.geometry.sampling import blur_matrix, sample_image
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.evidence import Evidence, read_evidence
from tongue_jax.tracking.network.layers import Layer, Network, new_layer

# In samples of the window, across the contour.
HEIGHTS = np.arange(-4, 5, dtype=np.float32)
# From one landmark to the next. Reading twice as many and averaging them removes much of the speckle.
PROFILES = 3
ALONG = np.linspace(0, TONGUE - 1, 2 * PROFILES * (TONGUE - 1) + 1, dtype=np.float32)
# The profiles on each side that a landmark sees.
REACH = 2
CHANNELS = 32


def strip_along(
    standardised: Float[Array, "height width"], tongue: Float[Array, "11 2"]
) -> Float[Array, "profiles heights"]:
    """Brightness across the contour, less each profile's mean."""
    curve = points_at(tongue, ALONG)
    levels = sample_image(standardised, curve[:, None] + HEIGHTS[:, None] * normals(curve)[:, None])
    profiles = blur_matrix(len(ALONG), 0.8)[::2] @ levels
    return profiles - profiles.mean(1, keepdims=True)


class Refiner(eqx.Module):
    """The `places` tell its layers where along the tongue they are."""

    profile: Layer
    profile_places: Float[Array, "profiles channels"]
    gather: Layer
    landmark_places: Float[Array, "11 channels"]
    answer: Layer

    def __call__(self, strip: Float[Array, "profiles heights"]) -> Float[Array, "11 2"]:
        """How far each landmark should move out of the tongue, and the log of its deviation's change."""
        features = jnp.pad(relu(self.profile(strip) + self.profile_places), ((REACH, REACH), (0, 0)))
        near = jnp.hstack([features[start::PROFILES][:TONGUE] for start in range(2 * REACH + 1)])
        return self.answer(relu(self.gather(near) + self.landmark_places))


def new_refiner(seed: int = 0) -> Refiner:
    """It changes nothing until it is trained."""
    random = np.random.default_rng(seed)
    return Refiner(
        new_layer(random, len(HEIGHTS), CHANNELS),
        jnp.zeros((len(ALONG[::2]), CHANNELS), jnp.float32),
        new_layer(random, (2 * REACH + 1) * CHANNELS, CHANNELS),
        jnp.zeros((TONGUE, CHANNELS), jnp.float32),
        new_layer(random, CHANNELS, 2, 0.0),
    )


def moved_across(
    points: Float[Array, "landmarks 2"], shifts: Float[Array, " 11"]
) -> Float[Array, "landmarks 2"]:
    """The tongue's landmarks move out of it, and any others stay."""
    return jnp.concatenate([points[:TONGUE] + shifts[:, None] * normals(points[:TONGUE]), points[TONGUE:]])


def refine(refiner: Refiner, standardised: Float[Array, "height width"], evidence: Evidence) -> Evidence:
    shifts, log_changes = refiner(strip_along(standardised, evidence.points[:TONGUE])).T
    return evidence._replace(
        points=moved_across(evidence.points, shifts),
        sd=jnp.asarray(evidence.sd).at[:TONGUE, 0].multiply(jnp.exp(log_changes)),
    )


def refined_evidence(
    network: Network, refiner: Refiner, standardised: Float[Array, "frames height width"]
) -> Evidence:
    return jax.vmap(refine, (None, 0, 0))(refiner, standardised, read_evidence(network, standardised))
