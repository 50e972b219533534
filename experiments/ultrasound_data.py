"""The public ultrasound recordings as the tracking experiments split them."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import data_folder

import tongue_jax as tj
from tongue_jax.geometry.distances import contour_distances
from tongue_jax.io.images import Images, images_in
from tongue_jax.io.labels import LabelledFrames
from tongue_jax.workflows.evaluate import UNTRACKED_PX

TEST_FOLDER, LABEL_FILE = "UTI_Test_Set_COMBINED_ALL", "CollectedData_AW.csv"
# The published probe radius and depth, over the fan's outer radius in pixels.
ADULT, CHILD = 100 / 225.5, 90 / 173.2
MM_PER_PIXEL = dict.fromkeys(range(3, 13), ADULT) | dict.fromkeys((1, 2, *range(13, 19), 21, 22), CHILD)


class TestRecording(NamedTuple):
    """`images` are all of its frames. `labels` are the complete ones; `rows` is their place in the file."""

    name: str
    images: Images
    labels: LabelledFrames
    rows: np.ndarray
    mm_per_pixel: float


def ultrasound(source: str = "dlc-speech") -> Path:
    return data_folder() / source / "Ultrasound"


def training_label_files() -> list[Path]:
    folders = sorted((ultrasound() / "labeled-data").iterdir())
    return [folder / LABEL_FILE for folder in folders if folder.name != TEST_FOLDER]


def complete(labels: LabelledFrames) -> np.ndarray:
    return np.isfinite(labels.contours).all((1, 2))


def test_recordings() -> Iterator[TestRecording]:
    folder = ultrasound() / "labeled-data" / TEST_FOLDER
    every_name = tj.read_contours(folder / LABEL_FILE).columns["image"]
    labels = tj.read_labels(folder / LABEL_FILE)
    files = np.array(labels.recording.files)
    for name in sorted({image.split("-")[0] for image in every_name}):
        own = labels.select(np.flatnonzero([file.name.startswith(name) for file in files] & complete(labels)))
        in_file = [image for image in every_name if image.startswith(name)]
        rows = np.array([in_file.index(file.name) for file in files[own.numbers]])
        frames = Images(folder, list(files[own.numbers]))
        own = LabelledFrames(frames, np.arange(len(own)), own.frames, own.contours, own.others)
        images = Images(folder, [file for file in images_in(folder) if file.name.startswith(name)])
        yield TestRecording(name, images, own, rows, MM_PER_PIXEL.get(int(name[-3:]), np.nan))


def rows_of(tracking: tj.Tracking, labels: LabelledFrames) -> np.ndarray:
    """Where the labelled frames are in a tracked folder or video."""
    if not tracking.images[0]:
        return labels.frames
    return np.array([list(tracking.images).index(labels.recording.files[n].name) for n in labels.numbers])


def msd(contours: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """In pixels, for each frame."""
    pairs = zip(contours, truths, strict=True)
    return np.array([contour_distances(c, t).msd if np.isfinite(c).all() else UNTRACKED_PX for c, t in pairs])


def pooled(errors_px: list[np.ndarray], scales: list[float]) -> dict[str, float]:
    px = np.concatenate(errors_px)
    mm = np.concatenate([errors * scale for errors, scale in zip(errors_px, scales, strict=True)])
    mm = mm[np.isfinite(mm)]
    return {
        "msd_px": px.mean(),
        "frames": len(px),
        "msd_mm": mm.mean(),
        "over_2_mm": np.mean(mm > 2),
        "frames_with_scale": len(mm),
    }


def parser(description: str | None) -> argparse.ArgumentParser:
    tj.enable_compilation_cache()
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "results")
    options.add_argument("--model", type=Path, help="a network, in place of the bundled one")
    return options
