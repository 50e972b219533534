"""The ultrasound recordings as the benchmarks split them, and their scores."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from tongue_jax.errors import require
from tongue_jax.geometry.distances import contour_distances
from tongue_jax.geometry.registration import align_on_palate
from tongue_jax.geometry.splines import resample
from tongue_jax.io.contours import read_contours
from tongue_jax.io.images import Images, images_in
from tongue_jax.io.labels import LabelledFrames
from tongue_jax.io.recording import ArrayRecording, Recording
from tongue_jax.io.recordings import open_recording
from tongue_jax.lab.experiment import Data
from tongue_jax.simulation.speech import whole_tongues
from tongue_jax.simulation.ultrasound import Simulation, simulate
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.workflows.evaluate import FAILURE_MM, UNTRACKED_PX
from tongue_jax.workflows.labels import read_labels

TEST_FOLDER, LABEL_FILE = "UTI_Test_Set_COMBINED_ALL", "CollectedData_AW.csv"
VIDEOS = ("05TD1M001", "ArticulateAnonymized_11", *(f"Ultrax_TD_00{number}" for number in range(1, 5)))
# The published probe radius and depth, over the fan's outer radius in pixels.
ADULT, CHILD = 100 / 225.5, 90 / 173.2
MM_PER_PIXEL = dict.fromkeys(range(3, 13), ADULT) | dict.fromkeys((1, 2, *range(13, 19), 21, 22), CHILD)
OWN_ROWS = 20
# The rate of the recordings of Roussos et al.
PAPER_RATE = 66.0
# The mean over frames, from a table of recordings' means.
OVER_FRAMES = (pl.col("msd_px") * pl.col("frames")).sum() / pl.col("frames").sum()
# The scores of T1 and T2, from a table of frames.
POOLED = (
    pl.col("msd_px", "msd_mm").mean(),
    (pl.col("msd_mm") > FAILURE_MM).mean().alias("over_2_mm"),
    pl.col("msd_px").count().alias("frames"),
    pl.col("msd_mm").count().alias("frames_with_scale"),
)


@dataclass(frozen=True)
class Case:
    """A recording, labels of its speaker that a method may learn from, and the labels that score it.

    rows: the places in the label file of the `lessons`.
    scored: the frames of `recording` that `truths` belong to.
    made: the whole truth of a simulated recording.
    prior: whole tongues of the speaker in mm, where the lessons trace only what is visible.
    others: the labels of the hyoid, mandible and short tendon beside the `truths`, if known.
    """

    name: str
    recording: Recording
    lessons: LabelledFrames
    rows: Int[np.ndarray, " lessons"]
    scored: Int[np.ndarray, " scored"]
    truths: Float[np.ndarray, "scored points 2"]
    mm_per_pixel: float = np.nan
    made: Simulation | None = None
    prior: Float[np.ndarray, "shapes dense 2"] | None = None
    others: Float[np.ndarray, "scored 3 2"] | None = None

    def scores(self, contours: Float[np.ndarray, "scored tracked 2"]) -> list[dict[str, Any]]:
        """A row for each scored frame. A frame without a contour costs 20 px."""
        rows = []
        for frame, contour, truth in zip(self.scored, contours, self.truths, strict=True):
            msd, rms, ends = (
                contour_distances(contour, truth) if np.isfinite(contour).all() else [UNTRACKED_PX] * 3
            )
            errors = {"msd_px": msd, "rms_px": rms, "ends_px": ends, "msd_mm": msd * self.mm_per_pixel}
            rows.append({"recording": self.name, "frame": frame} | errors | self._by_part(frame, contour))
        return rows

    def _by_part(self, frame: np.integer, contour: np.ndarray) -> dict[str, float]:
        """How far the truth's visible and hidden points lie from the contour."""
        if self.made is None or np.isnan(contour).any():
            return {}
        distances, shown = (
            distances_to(self.made.contours[frame], contour) * self.mm_per_pixel,
            self.made.visible[frame],
        )
        return {
            name: distances[part].mean()
            for name, part in (("visible_mm", shown), ("hidden_mm", ~shown))
            if part.any()
        }


def label_files(data: Data, source: str = "dlc-speech") -> list[Path]:
    """One for each training speaker, in all folds."""
    folders = sorted((data.path(source) / "Ultrasound" / "labeled-data").iterdir())
    return [folder / LABEL_FILE for folder in folders if folder.name != TEST_FOLDER]


def other_speakers(data: Data, names: Sequence[str]) -> list[LabelledFrames]:
    """The labels of the training speakers other than those named. No fold sees the videos' labels."""
    without = (*names, *(() if data.fold is None else VIDEOS))
    return [
        _in_memory(file)
        for file in label_files(data)
        if file.parent.name not in without and len(_complete(file)[0])
    ]


@functools.cache
def _in_memory(file: Path) -> LabelledFrames:
    labels = _complete(file)[0]
    frames = np.stack([frame.pixels for frame in labels.recording.frames_at(labels.numbers.tolist())])
    return dataclasses.replace(labels, recording=ArrayRecording(frames), numbers=np.arange(len(frames)))


def stills(data: Data, *, own_labels: bool = False) -> Iterator[Case]:
    """T1's test recordings, or a fold's training speakers. All labels are scored, or else with `own_labels`
    those of T2: a test recording's first 20 rows are lessons, as are a training speaker's even rows."""
    if data.simulated:
        yield simulated_case(data.made_up(1)[0], lessons=OWN_ROWS, frames=16, frame_rate=6.0)
    elif data.fold is not None:
        # The videos' odd rows are the test data of the trackers' comparison.
        for file in data.share([file for file in label_files(data) if file.parent.name not in VIDEOS]):
            labels, rows = _complete(file)
            taught = (rows % 2 == 0) & own_labels
            if len(labels) >= OWN_ROWS // 2:
                yield _case(file.parent.name, labels.recording, labels, rows, taught, ~taught, labels.numbers)
    else:
        yield from _test_recordings(data, OWN_ROWS * own_labels)


def _test_recordings(data: Data, own_rows: int) -> Iterator[Case]:
    folder = data.path("dlc-speech") / "Ultrasound" / "labeled-data" / TEST_FOLDER
    every_name, (labels, places) = (
        read_contours(folder / LABEL_FILE).columns["image"],
        _complete(folder / LABEL_FILE),
    )
    owners = np.array([image.split("-")[0] for image in every_name])
    for name in np.unique(owners).tolist():
        mine = owners[places] == name
        files = [file for file in images_in(folder) if file.name.startswith(name)]
        numbers = np.array([files.index(folder / image) for image in every_name[places[mine]]])
        order = np.argsort(numbers)
        rows = np.searchsorted(np.flatnonzero(owners == name), places[mine])[order]
        own = labels.select(np.flatnonzero(mine)[order])
        own = dataclasses.replace(own, recording=Images(folder, files), numbers=numbers[order])
        case = _case(name, own.recording, own, rows, rows < own_rows, rows >= own_rows, own.numbers)
        yield dataclasses.replace(case, mm_per_pixel=MM_PER_PIXEL.get(int(name[-3:]), np.nan))


def videos(data: Data) -> Iterator[Case]:
    """T3's six videos: even rows of their labels are lessons and odd rows are scored. A fold has two of the
    videos, and splits their even rows alike."""
    if data.simulated:
        yield simulated_case(data.made_up(1)[0], lessons=OWN_ROWS, frames=32)
        return
    period = 2 if data.fold is None else 4
    for file in data.share([file for file in label_files(data) if file.parent.name in VIDEOS]):
        labels, rows = _complete(file)
        taught, scored = rows % period == 0, rows % period == period // 2
        yield _case(file.parent.name, _video_of(file), labels, rows, taught, scored, labels.frames)


def tuning_cases(data: Data, source: str) -> Iterator[Case]:
    """`cases` for methods that learn nothing, so that a fold scores all of their even rows but the seed."""
    for case in cases(data, source):
        if data.fold is not None and case.made is None:
            frames = np.concatenate([case.scored, case.lessons.frames[1:]])
            truths = np.concatenate([case.truths, case.lessons.contours[1:]])
            case = dataclasses.replace(
                case, scored=np.sort(frames), truths=truths[np.argsort(frames)], others=None
            )
        yield case


def unseen_videos(data: Data) -> Iterator[Case]:
    """Videos that the bundled tracker has not seen, with all labels scored. Folds have `videos`."""
    if data.simulated or data.fold is not None:
        yield from videos(data)
        return
    for file in label_files(data, "dlc-speech-clips"):
        labels, rows = _complete(file)
        yield _case(file.parent.name, _video_of(file), labels, rows, rows < 0, rows >= 0, labels.frames)


def _video_of(label_file: Path) -> Recording:
    return open_recording(label_file.parents[2] / "videos" / f"{label_file.parent.name}.avi")


@functools.cache
def _complete(file: Path) -> tuple[LabelledFrames, Int[np.ndarray, " labels"]]:
    """The labels without a stray click or a missing landmark, and their places in the file."""
    labels, names = read_labels(file), read_contours(file).columns["image"].tolist()
    labels = labels.select(np.flatnonzero(np.isfinite(labels.contours).all((1, 2))))
    assert isinstance(labels.recording, Images)
    return labels, np.array(
        [names.index(labels.recording.files[number].name) for number in labels.numbers], int
    )


def _case(
    name: str,
    recording: Recording,
    labels: LabelledFrames,
    rows: np.ndarray,
    taught: np.ndarray,
    scored: np.ndarray,
    frames: np.ndarray,
) -> Case:
    lessons, truth = labels.select(np.flatnonzero(taught)), labels.select(np.flatnonzero(scored))
    return Case(name, recording, lessons, rows[taught], frames[scored], truth.contours, others=truth.others)


@functools.lru_cache(16)
def speech(frames: int, seed: int, speaker: int, frame_rate: float, moving_probe: bool = False) -> Simulation:
    """`simulate`, remembered, since many cells track the same frames."""
    return simulate(frames, seed=seed, speaker=speaker, frame_rate=frame_rate, moving_probe=moving_probe)


def labelled(made: Simulation, *, only_visible: bool = False) -> LabelledFrames:
    """The truth as labels: the 14 landmarks, or traces of what the image shows."""
    numbers, recording = np.arange(len(made.frames)), ArrayRecording(made.frames, made.frame_rate)
    if only_visible:
        return LabelledFrames(
            recording, numbers, numbers, np.where(made.visible[..., None], made.contours, np.nan)
        )
    return LabelledFrames(recording, numbers, numbers, made.landmarks[:, :TONGUE], made.landmarks[:, TONGUE:])


def simulated_case(
    speaker: int,
    *,
    lessons: int = 400,
    frames: int = 200,
    frame_rate: float = PAPER_RATE,
    seed: int = 0,
    moving_probe: bool = False,
    only_visible: bool = False,
) -> Case:
    """Lessons spread over 20 s of made-up speech, and another utterance, scored from its second frame."""
    taught = labelled(speech(lessons, 2 * seed + 1, speaker, lessons / 20), only_visible=only_visible)
    made = speech(frames, 2 * seed + 2, speaker, frame_rate, moving_probe)
    recording, scored = ArrayRecording(made.frames, frame_rate), np.arange(1, frames)
    return Case(
        f"speaker {speaker}",
        recording,
        taught,
        taught.numbers,
        scored,
        made.contours[1:],
        made.mm_per_pixel,
        made,
    )


def paper_case(data: Data, number: int = 0, **changes: Any) -> Case:
    """As in Roussos et al.: 700 whole shapes, 400 frames traced where the tongue shows, and 200 to track
    under a moving probe. A quick run has fewer."""
    speaker = data.made_up(number + 1)[-1]
    sizes: dict[str, Any] = {"lessons": OWN_ROWS, "frames": 32} if data.simulated else {}
    case = simulated_case(speaker, **({"moving_probe": True, "only_visible": True} | sizes | changes))
    return dataclasses.replace(case, prior=whole_tongues(700, 25.0, speaker, 0))


def cases(data: Data, source: str) -> Iterable[Case]:
    """The six "real" videos, or three "simulated" speakers at the paper's sizes."""
    require(source in ("real", "simulated"), f"The source is {source!r}. Choose real or simulated.")
    return (
        videos(data) if source == "real" else (paper_case(data, n) for n in range(1 if data.simulated else 3))
    )


@functools.cache
def mri_tongues(data: Data) -> Float[np.ndarray, "frames points 2"]:
    """One speaker's MRI tracings in mm, aligned on the palate."""
    files = sorted(data.path("usc-timit-mri").rglob("*.pts"))
    # Rows and columns of a face that looks left, in units of 0.735 mm, to x towards the lips and y up.
    tracings = -0.735 * np.stack([np.loadtxt(file, skiprows=3, max_rows=180) for file in files])[..., ::-1]
    return align_on_palate(tracings[:, 13:29], tracings[:, 125:135])[0]


def distances_to(
    points: Float[np.ndarray, "points 2"], contour: Float[np.ndarray, "others 2"]
) -> Float[np.ndarray, " points"]:
    """From each point to the spline through a contour."""
    return np.linalg.norm(points[:, None] - resample(contour, 400), axis=2).min(1)
