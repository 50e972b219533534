"""Reading images and tables between their samples."""

import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Float

from tongue_jax.arrays import Array


def sample_image(
    image: Float[Array, "height width"], points: Float[Array, "*shape 2"]
) -> Float[Array, "*shape"]:
    """Bilinear values at (x, y) points; the nearest edge's value outside the image."""
    return map_coordinates(image, [points[..., 1], points[..., 0]], order=1, mode="nearest")


def cubic(values: Float[Array, " knots"], positions: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Catmull-Rom interpolation at fractional indices, constant beyond the ends."""
    # Straight continuations, so that the end segments need no rule of their own.
    padded = jnp.concatenate([2 * values[:1] - values[1:2], values, 2 * values[-1:] - values[-2:-1]])
    positions = jnp.clip(positions, 0, len(values) - 1)
    index = jnp.minimum(positions.astype(jnp.int32), len(values) - 2)
    t = positions - index
    a, b, c, d = (padded.at[index + shift].get(mode="promise_in_bounds") for shift in range(4))
    return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


def blur_matrix(size: int, sigma: Float[Array, ""] | float) -> Float[Array, "size size"]:
    """Gaussian smoothing as a matrix, which XLA applies far faster than a one-channel convolution."""
    index = jnp.arange(size)
    distance = (index[:, None] - index) / sigma
    # The cut-off keeps out subnormal numbers, which are very slow to multiply.
    weights = jnp.where(jnp.abs(distance) < 5, jnp.exp(-0.5 * distance**2), 0)
    return weights / weights.sum(1, keepdims=True)
