"""The whole product on a simulated recording."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tongue_jax.errors import require
from tongue_jax.io.files import whole_file
from tongue_jax.io.table import long_table, write_rows
from tongue_jax.io.video_writer import video_writer
from tongue_jax.simulation.ultrasound import Simulation, simulate
from tongue_jax.workflows.evaluate import Evaluation, evaluate
from tongue_jax.workflows.outputs import Report, track_to_folder
from tongue_jax.workflows.train_aam import train_aam

LABELLED_FRAMES = 20


class Outcome(NamedTuple):
    report: Report
    evaluation: Evaluation


def write_simulation(made: Simulation, video: Path, table: Path, frames: slice = slice(None)) -> None:
    """The frames as a video, and the true contours of the chosen `frames` as a contour table."""
    with whole_file(video) as draft, video_writer(draft, made.frame_rate) as write:
        for frame in made.frames:
            write(frame)
    numbers, contours = np.arange(len(made.frames))[frames], made.contours[frames]
    per_point = {"x_px": contours[..., 0], "y_px": contours[..., 1], "visible": made.visible[frames]}
    with whole_file(table) as draft, draft.open("wb") as file:
        write_rows(
            file, long_table({"recording": np.full(len(numbers), video.stem), "frame": numbers}, per_point)
        )


def demo(out: Path | str, *, frames: int = 240, overwrite: bool = False) -> dict[str, Outcome]:
    """Track made-up speech with the bundled model, and with an appearance model of another utterance."""
    out = Path(out)
    require(not out.is_file(), f"{out} is a file. Name a folder for the demo.")
    require(
        overwrite or not (out.exists() and any(out.iterdir())),
        f"{out} is not empty. Choose another folder with --out, or pass --overwrite.",
    )
    made, video, truth = simulate(frames, seed=1), out / "simulated.mp4", out / "truth.csv"
    write_simulation(made, video, truth)
    with tempfile.TemporaryDirectory() as folder:
        labels = Path(folder, "labelled.csv")
        write_simulation(
            simulate(LABELLED_FRAMES, seed=2, frame_rate=6.0), labels.with_suffix(".mp4"), labels
        )
        appearance = train_aam(labels)
    outcomes = {}
    for name, model, results in (("bundled model", None, out), ("appearance model", appearance, out / "aam")):
        options = {"overlay": True, "overwrite": overwrite, "mm_per_pixel": made.mm_per_pixel}
        report = track_to_folder(video, results, model, **options)  # type: ignore[arg-type]
        outcomes[name] = Outcome(report, evaluate(report.table, truth))
    return outcomes
