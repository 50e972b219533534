"""The appearance model on simulated speech, where the truth is known for hidden parts and probe motion."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import save
from scipy.spatial.distance import cdist
from ultrasound_data import msd, parser

import tongue_jax as tj
from tongue_jax.io.labels import LabelledFrames
from tongue_jax.io.recording import ArrayRecording
from tongue_jax.simulation.ultrasound import Simulation

SPEAKERS = range(10, 14)


def labelled(made: Simulation) -> LabelledFrames:
    numbers = np.arange(len(made.frames))
    return LabelledFrames(ArrayRecording(made.frames), numbers, numbers, made.contours)


def scores(made: Simulation, model: object, **options: object) -> dict[str, float]:
    tracking = tj.track(made.frames, model, frame_rate=made.frame_rate, **options)
    distances = np.stack([cdist(*pair) for pair in zip(tracking.contours, made.contours, strict=True)])
    truly_visible = np.take_along_axis(made.visible, np.nan_to_num(distances).argmin(2), 1)
    return {
        "msd_mm": msd(tracking.contours, made.contours).mean() * made.mm_per_pixel,
        "visible_right": np.mean(tracking.visible == truly_visible),
    }


def pose_table(made: Simulation, path: Path) -> str:
    x, y, angle = (
        made.motion[:, 0, 2],
        made.motion[:, 1, 2],
        np.arctan2(made.motion[:, 1, 0], made.motion[:, 0, 0]),
    )
    pl.DataFrame({"frame": range(len(x)), "x": x, "y": y, "angle": np.degrees(angle)}).write_csv(path)
    return str(path)


options = parser(__doc__).parse_args()
runs = []
for speaker in SPEAKERS:
    lessons = labelled(tj.simulate(400, seed=1, speaker=speaker, frame_rate=20.0))
    still, moving = (tj.simulate(200, seed=2, speaker=speaker, moving_probe=moves) for moves in (False, True))
    model, paper = tj.train_aam(lessons), tj.train_aam(lessons, tj.AamSettings.paper())
    unfiltered = dataclasses.replace(tj.AamSettings.paper(), speckle_filter=False)
    with tempfile.TemporaryDirectory() as folder:
        poses = pose_table(moving, Path(folder, "poses.csv"))
        given = dataclasses.replace(model, rest=np.eye(3))
        runs.append(
            {
                "default, 400 labels": scores(still, model),
                "default, 20 labels": scores(still, tj.train_aam(lessons.select(slice(None, None, 20)))),
                "paper": scores(still, paper),
                "paper, no speckle filter": scores(still, tj.train_aam(lessons, unfiltered)),
                "paper, global start": scores(still, paper, start="global"),
                "moving probe, pose fixed": scores(moving, model),
                "moving probe, pose given": scores(moving, given, pose=poses),
                "moving probe, pose estimated": scores(moving, model, pose="estimate"),
                "bundled network": scores(still, options.model),
            }
        )
means = {name: {key: np.mean([run[name][key] for run in runs]) for key in runs[0][name]} for name in runs[0]}
save(means, options.out / "aam_simulation.json")
