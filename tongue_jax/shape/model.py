"""One speaker's shape model, however it was trained or adapted."""

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Float

from tongue_jax.shape.predictors import AnyPredictor
from tongue_jax.shape.prior import ShapePrior, principal_modes

MAX_EXAMPLES = 4000
# The squared Mahalanobis radius of the ellipse that holds 90% of a two-dimensional Gaussian.
REGION_90 = -2 * float(np.log(0.1))
LEAST_VARIANCE = 0.01**2


class ShapeModel(eqx.Module):
    """Predicts a contour from its landmarks, in the speaker's own coordinates, in mm.

    landmarks: the point numbers that are the predictor's inputs, ascending.
    errors: the covariance of each predicted point's error, when every landmark is present.
    prior: a Gaussian over the speaker's flattened contours.
    examples: landmarks seen in training, from which a missing landmark is predicted.
    """

    landmarks: tuple[int, ...] = eqx.field(static=True)
    predictor: AnyPredictor
    errors: Float[np.ndarray, "points 2 2"]
    prior: ShapePrior
    examples: Float[np.ndarray, "examples landmarks 2"]
    method: str = eqx.field(static=True)

    @property
    def points(self) -> int:
        return len(self.errors)

    @property
    def covariance(self) -> Float[np.ndarray, "size size"]:
        modes = np.asarray(self.prior.modes, float)
        return modes @ modes.T


def gaussian(mean: Float[np.ndarray, " size"], covariance: Float[np.ndarray, "size size"]) -> ShapePrior:
    return ShapePrior(mean, principal_modes(covariance, len(mean)))


def spread_rows(values: np.ndarray, count: int) -> np.ndarray:
    """At most `count` rows, evenly spread."""
    return values[np.linspace(0, len(values) - 1, min(count, len(values))).astype(int)]


def padded_size(rows: int) -> int:
    """One of a few sizes, so that a new number of rows seldom compiles a new program."""
    return max(32, 1 << (rows - 1).bit_length()) if rows <= 512 else -(-rows // 512) * 512


def gap_patterns(present: Bool[np.ndarray, "rows columns"]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is. Far quicker than `np.unique` along an axis."""
    keys = np.ascontiguousarray(np.packbits(present, axis=1))
    _, first, pattern = np.unique(
        keys.view(f"S{keys.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    return present[first], pattern


def examples_of(landmarks: Float[np.ndarray, "contours landmarks 2"]) -> np.ndarray:
    return spread_rows(landmarks[np.isfinite(landmarks).all((1, 2))], MAX_EXAMPLES)


def point_blocks(covariance: Float[np.ndarray, "size size"]) -> Float[np.ndarray, "points 2 2"]:
    """Each point's own 2 x 2 block of a flattened contour's covariance."""
    return np.einsum("papb->pab", covariance.reshape(len(covariance) // 2, 2, -1, 2))


def squared_radii(
    residuals: Float[np.ndarray, "*batch 2"], covariances: Float[np.ndarray, "... 2 2"]
) -> Float[np.ndarray, "*batch"]:
    """Squared Mahalanobis distances. A point is inside its 90% region when this is under `REGION_90`."""
    return np.einsum("...a,...ab,...b->...", residuals, np.linalg.inv(covariances), residuals)


def error_covariances(
    residuals: Float[np.ndarray, "contours points 2"], landmarks: tuple[int, ...] = ()
) -> Float[np.ndarray, "points 2 2"]:
    """Covariances whose 90% regions hold 90% of these held-out errors. NaN is missing.

    Each is shrunk towards the pooled variance by two contours' worth, for points that were seldom seen.
    Landmarks are predicted almost exactly, so they take no part in the pooling.
    """
    present = np.isfinite(residuals).all(2)
    free = ~np.isin(np.arange(residuals.shape[1]), landmarks)
    filled = np.nan_to_num(residuals)
    pooled = np.sum(filled[:, free] ** 2) / max(2 * present[:, free].sum(), 1)
    scatter = np.einsum("npa,npb->pab", filled, filled) + 2 * pooled * free[:, None, None] * np.eye(2)
    covariances = scatter / (present.sum(0) + 2)[:, None, None] + LEAST_VARIANCE * np.eye(2)
    radii = squared_radii(filled, covariances)[present & free]
    scale = np.quantile(radii, 0.9) / REGION_90 if len(radii) else 1.0
    return covariances * scale + LEAST_VARIANCE * np.eye(2)
