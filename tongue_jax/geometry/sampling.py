"""Reading images and tables between their samples."""

import jax
import jax.numpy as jnp
from jaxtyping import Float

from tongue_jax.arrays import Array


def sample_image(
    image: Float[Array, "height width"], points: Float[Array, "*shape 2"]
) -> Float[Array, "*shape"]:
    """Bilinear values at (x, y) points; the nearest edge's value outside the image."""
    # With one flat index this takes half the time of `map_coordinates`.
    height, width = image.shape
    x, y = jnp.clip(points[..., 0], 0, width - 1), jnp.clip(points[..., 1], 0, height - 1)
    left, top = jnp.minimum(jnp.floor(x), width - 2), jnp.minimum(jnp.floor(y), height - 2)
    index, flat = (top * width + left).astype(jnp.uint32), jnp.ravel(image)
    a, b, c, d = (flat.at[index + shift].get(mode="promise_in_bounds") for shift in (0, 1, width, width + 1))
    upper, lower = a + (x - left) * (b - a), c + (x - left) * (d - c)
    return upper + (y - top) * (lower - upper)


def cubic(values: Float[Array, " knots"], positions: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Catmull-Rom interpolation at fractional indices, constant beyond the ends."""
    # Straight continuations, so that the end segments need no rule of their own.
    padded = jnp.concatenate([2 * values[:1] - values[1:2], values, 2 * values[-1:] - values[-2:-1]])
    positions = jnp.clip(positions, 0, len(values) - 1)
    index = jnp.minimum(positions.astype(jnp.uint32), len(values) - 2)
    t = positions - index
    a, b, c, d = (padded.at[index + shift].get(mode="promise_in_bounds") for shift in range(4))
    return _catmull_rom(a, b, c, d, t)


def cubic_run(values: Float[Array, " knots"], middle: Float[Array, ""], count: int) -> Float[Array, " count"]:
    """`cubic` at an odd `count` of positions one apart, which share their weights and so cost far less."""
    middle = jnp.clip(middle, 0, len(values) - 1)
    index = middle.astype(jnp.int32)
    run = jax.lax.dynamic_slice(
        jnp.pad(values, (count // 2 + 1, count // 2 + 2), "edge"), (index,), (count + 3,)
    )
    return _catmull_rom(run[:-3], run[1:-2], run[2:-1], run[3:], middle - index)


def _catmull_rom(a: Array, b: Array, c: Array, d: Array, t: Array) -> Array:
    return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


def blur_matrix(size: int, sigma: Float[Array, ""] | float) -> Float[Array, "size size"]:
    """Gaussian smoothing as a matrix, which XLA applies far faster than a one-channel convolution."""
    index = jnp.arange(size)
    distance = (index[:, None] - index) / sigma
    # The cut-off keeps out subnormal numbers, which are very slow to multiply.
    weights = jnp.where(jnp.abs(distance) < 5, jnp.exp(-0.5 * distance**2), 0)
    return weights / weights.sum(1, keepdims=True)
