"""Contours as polylines of (x, y) points from the root to the tip, in JAX."""

import jax
import jax.numpy as jnp
from jaxtyping import Bool, Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.sampling import cubic
from tongue_jax.linear import solve_positive


def arc_lengths(contour: Float[Array, "points 2"]) -> Float[Array, " points"]:
    """The distance along the contour to each point."""
    steps = jnp.linalg.norm(jnp.diff(contour, axis=0), axis=1)
    return jnp.concatenate([jnp.zeros(1, steps.dtype), jnp.cumsum(steps)])


def even_positions(contour: Float[Array, "points 2"], count: int) -> Float[Array, " count"]:
    """The fractional point numbers that divide the contour into equal lengths."""
    arc = arc_lengths(contour)
    wanted = jnp.linspace(0, 1, count) * arc[-1]
    return jnp.clip((wanted[:, None] - arc[:-1]) / jnp.maximum(jnp.diff(arc), 1e-9), 0, 1).sum(1)


def points_at(
    contour: Float[Array, "points 2"], positions: Float[Array, " count"]
) -> Float[Array, "count 2"]:
    """The smooth curve through the contour's points, at fractional point numbers."""
    return jax.vmap(cubic, (1, None), 1)(contour, positions)


def spline_through(
    knots: Float[Array, "knots 2"], count: int
) -> tuple[Float[Array, "count 2"], Float[Array, " count"]]:
    """Evenly spaced points on the natural cubic spline through a few knots, and their fractional numbers.

    This is `splines.resample` for use under jit. Unlike `points_at`, it allows for unevenly spaced knots.
    """
    steps = jnp.diff(knots, axis=0)
    gaps = jnp.maximum(jnp.linalg.norm(steps, axis=1), 1e-3)
    system = jnp.diag(2 * (gaps[1:] + gaps[:-1])) + jnp.diag(gaps[1:-1], 1) + jnp.diag(gaps[1:-1], -1)
    turns = jnp.diff(steps / gaps[:, None], axis=0)
    bends = jnp.pad(solve_positive(system, turns), ((1, 1), (0, 0)))
    positions = even_positions(knots, count)
    index = jnp.minimum(positions.astype(jnp.int32), len(gaps) - 1)
    t = (positions - index)[:, None]
    bulge = gaps[index, None] ** 2 * t * (t - 1) * ((2 - t) * bends[index] + (1 + t) * bends[index + 1])
    return knots[index] + t * steps[index] + bulge, positions


def tangents(contour: Float[Array, "points 2"]) -> Float[Array, "points 2"]:
    """Unit vectors towards the tip."""
    padded = jnp.concatenate([contour[:1], contour, contour[-1:]])
    steps = padded[2:] - padded[:-2]
    return steps * jax.lax.rsqrt(jnp.sum(steps**2, axis=1, keepdims=True) + 1e-12)


def normals(contour: Float[Array, "points 2"]) -> Float[Array, "points 2"]:
    """Unit vectors out of the tongue, in an upright image (y down) with the tip on the right."""
    along = tangents(contour)
    return jnp.stack([along[:, 1], -along[:, 0]], axis=1)


def crosses_itself(contour: Float[Array, "points 2"]) -> Bool[Array, ""]:
    """Whether any two segments that are not neighbours intersect."""
    x, y = contour[:, 0], contour[:, 1]
    side = jnp.diff(x)[:, None] * (y - y[:-1, None]) - jnp.diff(y)[:, None] * (x - x[:-1, None])
    straddles = side[:, :-1] * side[:, 1:] < 0
    return jnp.any(jnp.triu(straddles & straddles.T, 2))
