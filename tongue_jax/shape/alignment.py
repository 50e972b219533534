"""Laying a model's mean contour over a new speaker's contours."""

import numpy as np
from jaxtyping import Float

from tongue_jax.errors import require
from tongue_jax.geometry.registration import register, scale_of, transform

TONGUE_LENGTHS_MM = (20, 400)


def register_mean(
    mean: Float[np.ndarray, "points 2"], contours: Float[np.ndarray, "contours points 2"]
) -> Float[np.ndarray, "3 3"]:
    """The similarity that takes `mean` onto the points present. It mirrors only where they clearly are."""
    seen = np.flatnonzero(np.isfinite(contours).any((0, 2)))
    require(len(seen) >= 2, "Only one point of the contour is ever present. Give at least two.")
    source, target = np.tile(mean, (len(contours), 1)), contours.reshape(-1, 2)
    upright, free = (register(source, target, scale=True, reflect=reflect) for reflect in (False, True))
    upright_misfit, free_misfit = (
        np.sum((transform(matrix, mean[seen]) - np.nanmean(contours[:, seen], 0)) ** 2)
        for matrix in (upright, free)
    )
    # The front of the tongue may curve either way; only the bend down to the root tells a mirror image.
    mirrored = len(seen) > 2 and seen[0] < len(mean) / 4 and free_misfit < upright_misfit / 4
    matrix = free if mirrored else upright
    size = np.linalg.norm(np.diff(mean, axis=0), axis=1).sum() * scale_of(matrix)
    require(
        TONGUE_LENGTHS_MM[0] < size < TONGUE_LENGTHS_MM[1],
        f"These points would belong to a tongue {size:.3g} mm long. Check that they are in mm, do not "
        f"coincide, and are numbered from 0 at the root to {len(mean) - 1} at the tip.",
    )
    return matrix
