"""Fitting the appearance model to frames."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import arc_lengths, normals
from tongue_jax.geometry.registration import rigid, transform
from tongue_jax.geometry.sampling import blur_matrix, cubic
from tongue_jax.linear import full_precision
from tongue_jax.shape.prior import ShapePrior
from tongue_jax.solvers import minimise
from tongue_jax.tracking.aam.model import Appearance, band_energy, objective
from tongue_jax.tracking.aam.search import global_start
from tongue_jax.tracking.estimate import Estimate, unless_empty
from tongue_jax.tracking.visibility import band_support

# In lengths of the tongue: error that the model's modes cannot express.
MODEL_ERROR = 0.008
# The pose's random walk, in grid units or radians over a second, and the seconds in which it returns to rest.
POSE_DRIFT, POSE_MEMORY = 0.08, 3.0


class Memory(NamedTuple):
    """What a frame hands to the next: its shape parameters, and the grid's shift and turn from rest."""

    parameters: Float[Array, " modes"]
    pose: Float[Array, "3"]
    fresh: Bool[Array, ""]


def no_memory(model: Appearance) -> Memory:
    return Memory(np.zeros(model.prior.modes.shape[1], np.float32), np.zeros(3, np.float32), np.array(True))


def fit_frame(
    model: Appearance,
    picture: Float[Array, "height width"],
    inside: Float[Array, "height width"],
    motion: Float[Array, "3 3"],
    memory: Memory,
    points: int,
    interval: Float[Array, ""] | float | None = None,
) -> tuple[Memory, Estimate]:
    """The MAP contour. Given the `interval` between frames in seconds, the pose is estimated with it."""
    placed, settings = model.placed, model.placed.settings
    pose = memory.pose
    if interval is not None:
        pose = pose * jnp.exp(-interval / POSE_MEMORY)
        motion = motion @ placed.pose @ rigid(pose) @ jnp.linalg.inv(placed.pose)
    profiles = placed.profiles(picture, motion)
    # The fan's border is an edge too, but it belongs to the probe and says nothing of the tongue.
    in_fan = placed.along(inside, motion, jnp.arange(placed.grid.lines, dtype=float))
    costs = model.band.costs(profiles) * (in_fan @ blur_matrix(settings.samples, settings.window / 3).T) ** 4
    start = jnp.zeros_like(memory.parameters) if settings.start == "mean" else global_start(model, costs)
    if settings.start == "previous":
        start = jnp.where(memory.fresh, start, memory.parameters)
    if interval is not None:
        drift = POSE_DRIFT * interval**0.5
        model, start = _with_pose_modes(model, start, drift), jnp.concatenate([start, jnp.zeros(3)])

    energy = objective(model, profiles, costs)
    found = minimise(
        energy, start, method=settings.solver, max_steps=settings.step_limit, tolerance=1e-4
    ).parameters
    contour, lines = placed.contour(model.prior.shape(found), motion, points)
    assert energy.curvature is not None
    along_lines = jnp.sqrt(model.prior.variances(energy.curvature(found))[:-2])
    rays = transform(motion @ placed.pose, placed.grid.points(lines, jnp.array([[0.0], [1.0]])))
    across = cubic(along_lines, lines) * jnp.sum((rays[1] - rays[0]) * normals(contour), 1)
    sd = jnp.hypot(across, MODEL_ERROR * arc_lengths(contour)[-1])
    visible = band_support(picture, inside, contour) > 1
    evidence = -band_energy(model, costs, found) / placed.grid.lines / model.typical_evidence
    quality = 1 - jnp.exp(-2 * jnp.maximum(evidence, 0) ** 2)
    estimate = Estimate(contour, sd, visible, quality, jnp.zeros((0, 2)), jnp.zeros(0))

    modes = len(memory.parameters)
    pose = pose if interval is None else pose + drift * found[modes:]
    return Memory(found[:modes], pose, ~jnp.any(visible)), unless_empty(estimate, jnp.any(visible))


def _with_pose_modes(
    model: Appearance, near: Float[Array, " modes"], drift: Float[Array, ""] | float
) -> Appearance:
    """To first order, a small move of the grid is three more modes of the shape (section 3.1.1)."""
    grid, distances = model.placed.grid, model.prior.shape(near)[:-2]
    lines = jnp.arange(grid.lines, dtype=distances.dtype)
    contour = grid.points(lines, distances)
    outwards = normals(contour)
    facing = jnp.sum(outwards * (grid.points(lines, distances + 1) - contour), 1, keepdims=True)
    moves = jax.jacfwd(lambda pose: transform(rigid(pose), contour))(jnp.zeros(3))
    modes = jnp.pad(drift * jnp.einsum("lx,lxp->lp", outwards, moves) / facing.clip(0.3), ((0, 2), (0, 0)))
    return dataclasses.replace(
        model, prior=ShapePrior(model.prior.mean, jnp.hstack([model.prior.modes, modes]))
    )


@functools.partial(jax.jit, static_argnames="points")
@full_precision
def fit_frames(
    model: Appearance,
    pictures: Float[Array, "frames height width"],
    inside: Float[Array, "height width"],
    motions: Float[Array, "frames 3 3"] | None,
    memory: Memory,
    points: int,
    interval: Float[Array, ""] | float | None = None,
) -> tuple[Memory, Estimate]:
    """`fit_frame` on all frames at once, or in turn where each needs the one before."""

    def step(memory: Memory, frame: tuple[Array, Array | None]) -> tuple[Memory, Estimate]:
        # Without motions, all frames share the work of placing the grid.
        motion = jnp.eye(3) if frame[1] is None else frame[1]
        return fit_frame(model, frame[0], inside, motion, memory, points, interval)

    if model.placed.settings.start == "previous" or interval is not None:
        return jax.lax.scan(step, memory, (pictures, motions))
    return memory, jax.vmap(step, (None, 0))(memory, (pictures, motions))[1]
