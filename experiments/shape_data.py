"""The data, splits and scores that the shape experiments share."""

import argparse
import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from common import data_folder

from tongue_jax.geometry.splines import resample, unbroken_runs
from tongue_jax.io.contours import read_contours
from tongue_jax.io.labels import usable
from tongue_jax.shape.model import REGION_90, ShapeModel, squared_radii
from tongue_jax.shape.population import Population, fit_population
from tongue_jax.shape.reconstruction import Reconstruction
from tongue_jax.shape.training import train_shape_model
from tongue_jax.workflows.compilation import enable_compilation_cache

LANDMARKS = (5, 15, 22)
POINTS = 24
SPEAKERS = [
    "it01",
    "it02",
    "it03",
    "it04",
    "it05",
    "it07",
    "it09",
    "it11",
    "it12",
    "it13",
    "it14",
    "pl02",
    "pl03",
    "pl07",
]
# Their contours have many gaps. No prior is trained on them and no setting is chosen with them.
UNSEEN_SPEAKERS = ("pl04", "pl05", "pl06")
RUNS = {"back": range(0, 8), "middle": range(8, 16), "front": range(16, 24)}
DLC_WEIGHT = 0.5


class Split(NamedTuple):
    pool: np.ndarray
    test: np.ndarray


def options(description: str | None, out: Path = Path(__file__).parents[1] / "results") -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=out)
    parser.add_argument(
        "--quick", action="store_true", help="fewer speakers and draws; not the published figures"
    )
    enable_compilation_cache()
    return parser.parse_args()


def qin() -> Split:
    contours = read_contours(data_folder() / "qin-2010/dat/tongue.mat").points("mm")
    return Split(contours[:4000], contours[4000:])


def coretta_file(speaker: str, kind: str = "tongue-cart") -> Path:
    return data_folder() / f"coretta-2018/data-raw/datasets/ultrasound/{speaker}-{kind}.tsv"


@functools.cache
def coretta(speaker: str, kind: str = "tongue-cart") -> tuple[np.ndarray, np.ndarray]:
    """Each contour's longest unbroken run, resampled, and the number of its recording."""
    found = read_contours(coretta_file(speaker, kind))
    contours, dates = [], []
    for contour, date in zip(found.points("mm"), found.columns["recording"], strict=True):
        run = max((contour[run] for run in unbroken_runs(contour)), key=len, default=[])
        if len(run) >= 15:
            contours.append(resample(run, POINTS))
            dates.append(date)
    return np.array(contours), np.unique(dates, return_inverse=True)[1]


def split(speaker: str, fold: int | None = None) -> Split:
    """Recordings 2, 5, 8, ... are the test set. With a `fold`, a quarter of the others take their place."""
    contours, recording = coretta(speaker)
    test = recording % 3 == 2
    if fold is None:
        return Split(contours[~test], contours[test])
    validation = np.isin(recording % 12, [(0, 7), (1, 6), (3, 10), (4, 9)][fold % 4])
    return Split(contours[~test & ~validation], contours[validation])


@functools.cache
def dlc_speakers() -> list[np.ndarray]:
    """The complete labels of each training folder, with y up. The population is indifferent to their unit."""
    groups = []
    for file in sorted((data_folder() / "dlc-speech/Ultrasound/labeled-data").glob("*/CollectedData*.csv")):
        if "Test_Set" not in file.parent.name:
            labels = read_contours(file)
            whole = labels.points("px")[usable(labels) & np.isfinite(labels.points("px")).all((1, 2))]
            if len(whole) >= 5:
                groups.append(np.array([resample(contour, POINTS) for contour in whole]) * [1, -1])
    return groups


@functools.cache
def population_without(left_out: str | None = None, dlc_weight: float = DLC_WEIGHT) -> Population:
    """A speaker's two files count as two groups, since the probe's pose differs between them."""
    kinds = ("tongue-cart", "vowel-series")
    groups = [coretta(speaker, kind)[0] for speaker in SPEAKERS if speaker != left_out for kind in kinds]
    extra = dlc_speakers() if dlc_weight else []
    return fit_population(groups + extra, [1.0] * len(groups) + [dlc_weight] * len(extra))


def draw(
    pool: np.ndarray, count: int, missing: float | str, seed: Any, spare: tuple = LANDMARKS
) -> np.ndarray:
    """`count` contours, with a share of their points removed at random, or the run of that name.

    With "runs", each contour loses one of the three.
    """
    rng = np.random.default_rng(seed)
    contours = pool[rng.choice(len(pool), count, replace=False)]
    if missing == "runs":
        removed = np.arange(POINTS) // 8 == rng.integers(0, 3, (count, 1))
    elif isinstance(missing, str):
        removed = np.tile(np.isin(np.arange(POINTS), RUNS[missing]), (count, 1))
    else:
        removed = rng.random(contours.shape[:2]) < missing
    removed[:, list(spare)] = False
    return np.where(removed[..., None], np.nan, contours)


@functools.cache
def reference_model(landmarks: tuple[int, ...] = LANDMARKS, ridge: float = 1e-4) -> ShapeModel:
    """Qin's speaker, with the authors' settings."""
    return train_shape_model(qin().pool, landmarks, centres=500, width=55.0, ridge=ridge)


def write_table(path: Path, contours: np.ndarray, points: Any = range(POINTS)) -> None:
    """The plainest contour table: four columns, and no row for a missing point."""
    frame, point = np.nonzero(np.isfinite(contours[..., 0]) & np.isin(np.arange(POINTS), points))
    x, y = contours[frame, point].T
    pl.DataFrame({"frame": frame, "point": point, "x_mm": x, "y_mm": y}).write_csv(path, float_precision=4)


def mean_error(contours: np.ndarray, truth: np.ndarray) -> float:
    return float(np.linalg.norm(contours - truth, axis=-1).mean())


def coverage(found: Reconstruction, truth: np.ndarray, given: Any = LANDMARKS) -> tuple[float, float]:
    """The share of predicted points inside their 90% ellipse, and inside 1.645 sd across the contour."""
    errors = truth - found.contours
    along = np.gradient(found.contours, axis=1)
    across = (errors[..., 0] * along[..., 1] - errors[..., 1] * along[..., 0]) / np.linalg.norm(along, axis=2)
    inside = squared_radii(errors, found.covariances) < REGION_90, np.abs(across) < 1.645 * found.sd
    region, band = (float(np.delete(flags, list(given), axis=1).mean()) for flags in inside)
    return region, band
