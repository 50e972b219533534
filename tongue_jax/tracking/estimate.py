"""What every tracker says of a frame."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Bool, Float

from tongue_jax.arrays import Array


class Estimate(NamedTuple):
    """A whole contour from the root to the tip, in the tracker's window. All NaN where there is no tongue.

    sd: the posterior standard deviation across the contour.
    visible: whether the image supports the point; otherwise the prior supplied it.
    landmarks: the anatomical ones, from trackers that know them, with their `landmark_sd`.
    """

    contour: Float[Array, "*frames points 2"]
    sd: Float[Array, "*frames points"]
    visible: Bool[Array, "*frames points"]
    quality: Float[Array, "*frames"]
    landmarks: Float[Array, "*frames landmarks 2"]
    landmark_sd: Float[Array, "*frames landmarks"]


def unless_empty(estimate: Estimate, has_tongue: Bool[Array, ""]) -> Estimate:
    def kept(values: Array) -> Array:
        return jnp.where(has_tongue, values, jnp.nan)

    return Estimate(
        kept(estimate.contour),
        kept(estimate.sd),
        estimate.visible & has_tongue,
        estimate.quality * has_tongue,
        kept(estimate.landmarks),
        kept(estimate.landmark_sd),
    )
