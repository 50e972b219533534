"""Training the appearance model on labelled frames (Roussos et al., sections 3.2 and 3.3)."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array, in_batches
from tongue_jax.errors import require
from tongue_jax.geometry.fan import Fan
from tongue_jax.geometry.grid import Grid, fit_pose
from tongue_jax.geometry.registration import scale_of, transform
from tongue_jax.geometry.splines import length, resample
from tongue_jax.geometry.window import Window
from tongue_jax.linear import full_precision
from tongue_jax.shape.prior import ShapePrior
from tongue_jax.tracking.aam.band import BandModel, fit_band, sliding_windows
from tongue_jax.tracking.aam.borrowing import Speaker, borrow
from tongue_jax.tracking.aam.model import Appearance, AppearanceModel
from tongue_jax.tracking.aam.profiles import PlacedGrid
from tongue_jax.tracking.aam.search import FINALISTS
from tongue_jax.tracking.aam.settings import AamSettings
from tongue_jax.tracking.aam.shapes import (
    DENSE,
    LABEL_NOISE,
    laid_over,
    moved_to_labels,
    shape_prior,
    shape_vectors,
)
from tongue_jax.tracking.aam.texture import fit_texture
from tongue_jax.tracking.visibility import band_support

LEAST_LABELS, LEAST_WITH_OTHERS = 5, 3
# All other speakers together count for this many of a speaker's own frames in the model of the band.
OTHERS_FRAMES = 20
MOST_REPEATED = 20_000
CANDIDATES = 512
BACKGROUND_FRAMES = 64


def train_appearance_model(
    contours: list[Float[np.ndarray, "_ 2"]],
    cut: Callable,
    fan: Fan,
    frame_size: tuple[int, int],
    settings: AamSettings,
    *,
    motions: Float[np.ndarray, "frames 3 3"] | None = None,
    whole_tongues: Float[np.ndarray, "shapes points 2"] | None = None,
    mm_per_pixel: float | None = None,
    others: Sequence[Speaker] = (),
) -> AppearanceModel:
    """From contours in the frames' pixels, which may be partly traced, and `cut(window)`: their pictures.

    `motions` take the head from rest to its place in each frame. `whole_tongues` (mm, y up) replace the
    labels as the data of the shape prior. `others` lend their movements and the look of their bright band.
    """
    require(
        len(contours) >= (LEAST_WITH_OTHERS if others else LEAST_LABELS),
        f"The labels hold {len(contours)} usable frames, and an appearance model needs at least "
        f"{LEAST_LABELS}. Label more: 20 varied frames work well.",
    )
    motions = np.tile(np.eye(3), (len(contours), 1, 1)) if motions is None else motions
    resting = [np.asarray(transform(np.linalg.inv(m), c)) for m, c in zip(motions, contours, strict=True)]
    dense = np.stack([resample(contour, DENSE) for contour in resting])
    require(
        np.mean([length(contour) for contour in dense]) > 16,
        "The labelled contours are only a few pixels long. Give them in the pixels of their frames.",
    )
    flips = np.array([np.sign(np.mean(dense[:, -1, 0] - dense[:, 0, 0])) or 1, 1 if fan.upright else -1])
    # In these coordinates every tongue is upright with its tip on the right.
    resting, dense = [contour * flips for contour in resting], dense * flips
    if whole_tongues is not None:
        whole = np.stack([resample(contour, DENSE) for contour in whole_tongues])
        dense = laid_over(whole, dense.mean(0), None if mm_per_pixel is None else 1 / mm_per_pixel)

    parallel = settings.parallel_lines
    grid = Grid(parallel, settings.lines - 2 * parallel, parallel, settings.span)
    pose = fit_pose(grid, dense)
    tongue = float(np.mean([length(contour) for contour in dense])) / scale_of(pose)
    shapes = shape_vectors(grid, pose, resting)
    window = _window(dense.mean(0) * flips, tongue * scale_of(pose), flips, settings)
    to_window = np.linalg.inv(window.to_frame)
    in_window = to_window @ np.diag([*flips, 1]) @ pose
    lent = [
        borrow(other, np.asarray(transform(to_window, dense.mean(0) * flips)), window) for other in others
    ]
    lent_shapes = [shape_vectors(grid, in_window, each.contours) for each in lent]
    if whole_tongues is None:
        prior = shape_prior(grid, shapes, tongue, settings, lent_shapes)
    else:
        prior = shape_prior(grid, shape_vectors(grid, pose, dense), tongue, settings)
        prior, shapes[:, -2:] = moved_to_labels(prior, grid, shapes, tongue), np.nan

    step = 2 * settings.reach * tongue / settings.samples
    arrays = (in_window, prior.mean[:-2], step, transform(to_window, fan.apex))
    placed = PlacedGrid(grid, settings, *(np.asarray(array, np.float32) for array in arrays))
    profiles, textures, support = observe(
        placed, prior, cut(window), to_window @ motions @ window.to_frame, shapes
    )
    shown = np.mean(np.isfinite(shapes[:, :-2]) & (support > 1), axis=0)
    require(
        (shown > settings.active_share).any(),
        "No bright band follows the labels in their frames. Check that they belong to this recording.",
    )
    active = np.repeat(shown > settings.active_share, settings.window)
    texture = fit_texture(textures.reshape(len(shapes), -1), active, settings.texture_modes)
    lent, lent_shapes = (lent, lent_shapes) if settings.band_weight else ([], [])
    seen = [
        observe(placed, prior, each.pictures, each.motions, own)[:2]
        for each, own in zip(lent, lent_shapes, strict=True)
    ]
    repeats = max(min(sum(map(len, lent_shapes)) // OTHERS_FRAMES, MOST_REPEATED // len(shapes)), 1)
    pooled = [np.concatenate(parts) for parts in zip(*[(profiles, textures)] * repeats, *seen, strict=True)]
    spread = np.linspace(0, len(pooled[0]) - 1, BACKGROUND_FRAMES).astype(int)
    anywhere = np.asarray(sliding_windows(pooled[0][spread], settings.window)).transpose(0, 3, 1, 2)
    band = fit_band(pooled[1], anywhere.reshape(-1, grid.lines, settings.window))
    ratios = in_batches(lambda batch: _log_ratios(band, batch), textures)
    typical = np.asarray(max(ratios.mean(), 0.1), np.float32)
    appearance = Appearance(placed, prior, texture, band, _candidates(prior), typical)
    return AppearanceModel(appearance, window, frame_size)


def _window(
    mean: Float[np.ndarray, "points 2"], tongue: float, flips: np.ndarray, settings: AamSettings
) -> Window:
    centre_x, centre_y = ((mean.min(0) + mean.max(0)) / 2).tolist()
    step_x, step_y = (flips * tongue / settings.resolution).tolist()
    width, height = (round((share + 2 * settings.reach) * settings.resolution) for share in (0.9, 0.55))
    return Window(centre_x, centre_y, step_x, step_y, width, height)


def observe(
    placed: PlacedGrid,
    prior: ShapePrior,
    pictures: Float[np.ndarray, "frames height width"],
    motions: Float[np.ndarray, "frames 3 3"],
    shapes: Float[np.ndarray, "frames size"],
) -> tuple[
    Float[np.ndarray, "frames lines samples"],
    Float[np.ndarray, "frames lines window"],
    Float[np.ndarray, "frames lines"],
]:
    """Each frame's profiles, the texture about its completed shape, and the band's support on each line."""
    tongue = placed.step * placed.settings.samples / (2 * placed.settings.reach)
    noise, *frames = (
        np.asarray(array, np.float32) for array in (LABEL_NOISE * tongue, pictures, motions, shapes)
    )
    return in_batches(lambda *batch: _observe(placed, prior, noise, *batch), *frames)


@jax.jit
@full_precision
def _observe(
    placed: PlacedGrid, prior: ShapePrior, noise: Array, pictures: Array, motions: Array, shapes: Array
) -> tuple[Array, Array, Array]:
    def one(picture: Array, motion: Array, shape: Array) -> tuple[Array, Array, Array]:
        shape = prior.complete(shape, noise**-2)
        profiles = placed.profiles(picture, motion)
        crossings = placed.grid.points(jnp.arange(placed.grid.lines, dtype=float), shape[:-2])
        support = band_support(picture, jnp.ones_like(picture), transform(motion @ placed.pose, crossings))
        return profiles, placed.windows(profiles, shape), support

    return jax.vmap(one)(pictures, motions, shapes)


@jax.jit
@full_precision
def _log_ratios(
    model: BandModel, textures: Float[Array, "frames lines window"]
) -> Float[Array, "frames lines"]:
    by_line = textures.transpose(1, 2, 0)
    return (model.background.cost(by_line) - model.band.cost(by_line)).T


def _candidates(prior: ShapePrior) -> Float[np.ndarray, "candidates modes"]:
    """Draws from the prior's leading modes, in groups of like shapes: the search keeps the best of each."""
    random = np.random.default_rng(0)
    modes = prior.modes.shape[1]
    draws = random.normal(size=(CANDIDATES, modes)) * (np.arange(modes) < 6)
    for level in range(FINALISTS.bit_length() - 1):
        groups = draws.reshape(2**level, -1, modes)
        order = np.argsort(groups[..., level % modes], axis=1)
        draws = np.take_along_axis(groups, order[..., None], 1).reshape(CANDIDATES, modes)
    return draws.astype(np.float32)
