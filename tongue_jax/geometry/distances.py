"""How far one whole contour lies from another."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist

from tongue_jax.geometry.splines import resample

SAMPLES = 200


class Distances(NamedTuple):
    """In the contours' own units.

    msd: the mean distance to the nearest point of the other contour, averaged over both directions.
    rms: the symmetric RMS distance of Roussos et al., section 4.
    ends: the mean of the distances between the two roots and between the two tips.
    """

    msd: float
    rms: float
    ends: float


def contour_distances(
    first: Float[np.ndarray, "first 2"], second: Float[np.ndarray, "second 2"]
) -> Distances:
    """Compare the splines through two contours. Missing points are passed over."""
    table = cdist(resample(first, SAMPLES), resample(second, SAMPLES))
    nearest = np.concatenate([table.min(0), table.min(1)])
    ends = (table[0, 0] + table[-1, -1]) / 2
    return Distances(float(nearest.mean()), float(np.sqrt(np.mean(nearest**2))), float(ends))
