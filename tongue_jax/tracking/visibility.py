"""Where along a contour the image shows the tongue's bright band."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import arc_lengths, normals
from tongue_jax.geometry.sampling import blur_matrix, sample_image

# Heights above the contour in lengths of the tongue: the tissue under the band, then the band.
HEIGHTS = np.array([-0.04, -0.025, -0.01, 0.006, 0.014, 0.022], np.float32)
SMOOTHING = 0.025
# The band must reach this share of its contrast where it is clear, and this many grey levels.
RELATIVE_CONTRAST, LEAST_CONTRAST = 0.3, 4.0


def band_support(
    picture: Float[Array, "height width"],
    inside: Float[Array, "height width"],
    contour: Float[Array, "points 2"],
) -> Float[Array, " points"]:
    """The band's contrast over that needed to see it, so above 1 where it is visible.

    The picture is upright with the tip on the right, and `inside` is 1 within the fan.
    """
    heights = arc_lengths(contour)[-1] * HEIGHTS
    levels = sample_image(picture, contour + heights[:, None, None] * normals(contour))
    in_fan = sample_image(inside, contour) > 0.5
    raw = jnp.where(in_fan, levels[3:].mean(0) - levels[:3].mean(0), 0)
    contrast = blur_matrix(len(contour), SMOOTHING * len(contour)) @ raw
    clear = jnp.sqrt(jnp.sum(jnp.maximum(contrast, 0) ** 3) / (jnp.maximum(contrast, 0).sum() + 1e-6))
    return in_fan * contrast / jnp.maximum(RELATIVE_CONTRAST * clear, LEAST_CONTRAST)
