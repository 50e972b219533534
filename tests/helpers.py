import numpy as np
import pytest
from PIL import Image

from tongue_jax.cli import main
from tongue_jax.geometry.distances import contour_distances
from tongue_jax.io.labels import LabelledFrames
from tongue_jax.io.recording import ArrayRecording
from tongue_jax.tracking.landmarks import LANDMARKS


def labelled(made, contours=None):
    numbers = np.arange(len(made.frames))
    return LabelledFrames(
        ArrayRecording(made.frames), numbers, numbers, made.contours if contours is None else contours
    )


def mean_msd(contours, truths):
    return np.mean([contour_distances(*pair).msd for pair in zip(contours, truths, strict=True)])


def run(*arguments):
    main([str(argument) for argument in arguments])


def refusal(*arguments):
    """The one message with which a command fails."""
    with pytest.raises(SystemExit) as stop:
        run(*arguments)
    assert isinstance(stop.value.code, str)
    assert "\n" not in stop.value.code
    return stop.value.code


def write_deeplabcut(folder, frames, landmarks):
    """Images with a DeepLabCut label file beside them."""
    folder.mkdir(parents=True)
    rows = [
        ["scorer"] + ["simulation"] * 28,
        ["bodyparts", *np.repeat(LANDMARKS, 2)],
        ["coords"] + ["x", "y"] * 14,
    ]
    for number, (frame, points) in enumerate(zip(frames, landmarks, strict=True)):
        Image.fromarray(frame).save(folder / f"img{number}.png")
        cells = ["" if np.isnan(value) else f"{value:.3f}" for value in points.ravel()]
        rows.append([f"labeled-data\\{folder.name}\\img{number}.png", *cells])
    path = folder / "CollectedData.csv"
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    return path
