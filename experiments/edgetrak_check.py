"""EdgeTrak with its original settings, against the 7.55 px that SLURP's snake gives on Ultrax_TD_001.

Our snake averages each band over a square and respaces its points on a local spline. The literal one counts
the pixels in each band and uses MATLAB's spline. Seeds after the first move the clicks by a third of a pixel.
"""

import dataclasses
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from scipy.interpolate import CubicSpline

import tongue_jax as tj
from tongue_jax import lab
from tongue_jax.geometry.sampling import sample_image
from tongue_jax.geometry.splines import length
from tongue_jax.geometry.window import Window
from tongue_jax.lab.ultrasound import LABEL_FILE, Case
from tongue_jax.tracking.snakes import edgetrak
from tongue_jax.tracking.snakes.search import POINTS, cheapest_path
from tongue_jax.workflows.scene import survey

VIDEO, REFERENCE_PX, NOISE_PX = "Ultrax_TD_001", 7.55, 0.3
SNAKE, NEAR = edgetrak.EdgeTrak.original(), np.mgrid[-9:10, -9:10].reshape(2, -1).T


@jax.jit
def literal_pass(picture: jax.Array, gradient: jax.Array, contour: jax.Array) -> tuple[jax.Array, jax.Array]:
    def contrast(start: jax.Array, stop: jax.Array, upwards: jax.Array) -> jax.Array:
        pixels = jnp.round((start + stop).mean((-4, -3, -2), keepdims=True) / 2)[..., None, :] + NEAR
        side, offsets, upwards = (
            (stop - start)[..., None, :],
            pixels - start[..., None, :],
            upwards[..., None, :],
        )
        along, up = (
            area / jnp.cross(side, upwards)
            for area in (jnp.cross(offsets, upwards), jnp.cross(side, offsets))
        )
        signs = jnp.sign(up) * ((along >= 0) & (along <= 1) & (jnp.abs(up) <= 1))
        return 2 * jnp.sum(signs * sample_image(picture, pixels), -1) / (255 * jnp.abs(signs).sum(-1) + 1e-6)

    candidates, spacing = edgetrak.candidates_about(SNAKE, contour)
    path, energy = cheapest_path(edgetrak.energies(SNAKE, contrast, gradient, candidates, spacing))
    return candidates[np.arange(POINTS), path], energy


def literal_snake(case: Case, start: int, contour: np.ndarray) -> np.ndarray:
    window, found = Window.whole(240, 320), []
    mask, strength = (
        edgetrak.edge_mask(SNAKE, survey(case.recording).inside(window)),
        jax.jit(edgetrak.edge_strength),
    )
    for picture in case.recording.cutter(window)(
        [frame.pixels for frame in case.recording.frames_at(range(start, case.scored.max() + 1))]
    ):
        gradient, energies = 1 - strength(picture, SNAKE.sigma) * mask, [np.inf]
        while len(energies) < 2 or energies[-1] < energies[-2]:
            kept = np.flatnonzero(((contour >= 20) & (contour < (300, 220))).all(1))
            contour = contour[kept[0] : kept[-1] + 1]
            arc = np.cumsum(np.linalg.norm(np.diff(contour, axis=0, prepend=contour[:1]), axis=1) + 1e-6)
            contour, energy = jax.device_get(
                literal_pass(picture, gradient, CubicSpline(arc, contour)(np.linspace(0, arc[-1], POINTS)))
            )
            energies.append(energy)
        found.append(contour)
    return np.array(found)[case.scored - start]


def measure(data: lab.Data, *, snake: Literal["ours", "literal"] = "ours", seed: int = 0) -> list[dict]:
    case = next(
        case for case in lab.ultrasound.videos(lab.Data(data.folder)) if data.simulated or case.name == VIDEO
    )
    if not data.simulated:  # as the reference was scored: every label but the seed
        labels = tj.read_contours(
            data.path("dlc-speech") / "Ultrasound" / "labeled-data" / VIDEO / LABEL_FILE
        )
        case = dataclasses.replace(case, scored=labels.frames[1:], truths=labels.px[1:])
    (start, clicks), noise = lab.methods.first_label(case), NOISE_PX * (seed > 0)
    if snake == "literal":
        contours = literal_snake(
            case, start, clicks + np.random.default_rng(seed).normal(0, noise, clicks.shape)
        )
    else:
        contours = lab.methods.follow_snakes([SNAKE], case, seed_noise=noise, seed=seed)[0]
    shares = [length(contour) / length(truth) for contour, truth in zip(contours, case.truths, strict=True)]
    return [
        row | {"length_over_label": share}
        for row, share in zip(lab.comparison.scores(case, contours), shares, strict=True)
    ]


def summary(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by("snake", "seed", maintain_order=True).agg(
        pl.col("msd_px", "shared_px", "length_over_label").mean()
    )


def draw(table: pl.DataFrame) -> Figure:
    figure, (over_time, by_length) = lab.figures.panels(2)
    for rows, colour, marker in zip(table.partition_by("snake"), lab.figures.COLOURS, "os", strict=False):
        for run in rows.partition_by("seed"):
            over_time.plot(run["frame"], run["msd_px"], color=colour, linewidth=0.8)
        by_length.plot(
            *summary(rows).select("length_over_label", "msd_px"),
            marker,
            color=colour,
            label=f"{rows['snake'][0].capitalize()}, each seed",
        )
    by_length.axhline(REFERENCE_PX, color="black", linestyle=":", label="SLURP's snake")
    over_time.set(xlabel="Frame", ylabel="MSD (px)", ylim=(0, None))
    by_length.set(xlabel="Mean length over the label's", ylabel="Mean MSD (px)", ylim=(0, None))
    lab.figures.legend(figure)
    return figure


EXPERIMENT = lab.Experiment(
    measure,
    "msd_px",
    draw,
    [{"snake": ["ours", "literal"], "seed": range(16)}],
    needs=("dlc-speech",),
    summary=summary,
    has_folds=False,
)
if __name__ == "__main__":
    lab.main(EXPERIMENT)
