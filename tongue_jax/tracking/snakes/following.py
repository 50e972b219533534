"""A snake followed through frames, each starting from the one before."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import even_positions, points_at
from tongue_jax.linear import full_precision
from tongue_jax.tracking.estimate import Estimate, unless_empty
from tongue_jax.tracking.snakes import constrained, edgetrak
from tongue_jax.tracking.snakes.constrained import ConstrainedSnake
from tongue_jax.tracking.snakes.edgetrak import EdgeTrak
from tongue_jax.tracking.snakes.search import POINTS
from tongue_jax.tracking.speckle import speckle_filter
from tongue_jax.tracking.visibility import band_support

Snake = EdgeTrak | ConstrainedSnake
SNAKES: dict[str, Snake] = {"edgetrak": EdgeTrak(), "constrained-snake": ConstrainedSnake()}


class Memory(NamedTuple):
    """What a frame hands to the next. `contour` is NaN until the first seed."""

    contour: Float[Array, "*cells points 2"]
    beams: Float[Array, "*cells 2 2"]
    picture: Float[Array, "height width"]
    sensors: Float[Array, "sensors 2"]


def window_size(snake: Snake) -> tuple[int, int]:
    """The width and height of the picture that a snake works on."""
    rows = snake.rows if isinstance(snake, ConstrainedSnake) else 240
    return rows * 4 // 3, rows


def no_memory(snake: Snake, sensors: int) -> Memory:
    cells = np.shape(jax.tree.leaves(snake)[0])
    contour, beams, unseen = (
        np.full(shape, np.nan) for shape in ((*cells, POINTS, 2), (*cells, 2, 2), (sensors, 2))
    )
    return Memory(
        *(a.astype(np.float32) for a in (contour, beams, np.zeros(window_size(snake)[::-1]), unseen))
    )


@functools.partial(jax.jit, static_argnames=("mm_per_sample", "points"))
@full_precision
def follow(
    snake: Snake,
    memory: Memory,
    pictures: Float[Array, "frames height width"],
    seeds: Float[Array, "frames seed 2"],
    sensors: Float[Array, "frames sensors 2"],
    inside: Float[Array, "height width"],
    apex: Float[Array, "2"],
    mm_per_sample: float,
    points: int,
) -> tuple[Memory, Estimate]:
    """The snake starts afresh on each frame whose seed is not NaN.

    If the snake's settings are arrays, each of their cells is followed at once, sharing the work on the
    pictures, and the estimates have an axis for the cells after that of the frames.
    """
    each_cell = jax.vmap if memory.contour.ndim > 2 else lambda function: function
    masks = (
        each_cell(lambda one: edgetrak.edge_mask(one, inside))(snake) if isinstance(snake, EdgeTrak) else None
    )

    def step(memory: Memory, frame: tuple[Array, Array, Array]) -> tuple[Memory, Estimate]:
        picture, seed, placed = frame
        seeded, smooth = jnp.isfinite(seed[0, 0]), constrained.smoothed(picture, mm_per_sample)

        def move(
            snake: Snake, mask: Array | None, contour: Array, beams: Array
        ) -> tuple[Array, Array, Estimate]:
            started = seeded | jnp.isfinite(contour[0, 0])
            if isinstance(snake, EdgeTrak):
                assert mask is not None
                start = jnp.nan_to_num(jnp.where(seeded, seed, contour))
                contour = edgetrak.fit_frame(snake, picture, mask, start)
            else:
                both = jnp.stack([memory.picture, smooth]), jnp.stack([memory.sensors, placed])
                moved = constrained.carried(jnp.nan_to_num(contour), *both, snake.flow, mm_per_sample)
                beams = jnp.nan_to_num(jnp.where(seeded, constrained.beams_of(seed, apex), beams))
                edges = speckle_filter(picture, apex, mm_per_sample) * inside / 255
                start = jnp.where(seeded, seed, moved)
                contour = constrained.fit_frame(snake, edges, start, apex, beams, placed, mm_per_sample)
            estimate = unless_empty(_estimate(contour, picture, inside, points), started)
            return jnp.where(started, contour, jnp.nan), beams, estimate

        contour, beams, estimate = each_cell(move)(snake, masks, memory.contour, memory.beams)
        return Memory(contour, beams, smooth, placed), estimate

    return jax.lax.scan(step, memory, (pictures, seeds, sensors))


def _estimate(contour: Array, picture: Array, inside: Array, points: int) -> Estimate:
    """A snake has no posterior, and so no deviations."""
    contour = points_at(contour, even_positions(contour, points))
    visible = band_support(picture, inside, contour) > 1
    return Estimate(
        contour, jnp.full(points, jnp.nan), visible, visible.mean(), jnp.zeros((0, 2)), jnp.zeros(0)
    )
