"""Tracking in Python: a whole recording into memory, or one frame at a time."""

from pathlib import Path
from typing import Any

import numpy as np

from tongue_jax.errors import require
from tongue_jax.io.recording import ArrayRecording, Recording, grey_bytes
from tongue_jax.io.recordings import open_recording
from tongue_jax.workflows.annotation import annotate
from tongue_jax.workflows.measuring import Measured
from tongue_jax.workflows.options import TrackOptions
from tongue_jax.workflows.result import Tracking
from tongue_jax.workflows.streaming import concluded, stream
from tongue_jax.workflows.trackers import Model, set_up, tracking_model


def track(
    source: Path | str | np.ndarray | Recording, model: Model | Path | str | None = None, **options: Any
) -> Tracking:
    """Track a video, an AAA `.ult` file, a DICOM clip, a folder of images or an array of frames.

    Without a `model`, the bundled one is used. `options` are those of `TrackOptions`.
    """
    chosen = TrackOptions(**options)
    if isinstance(source, np.ndarray):
        source = ArrayRecording(source, chosen.frame_rate)
    recording = source if isinstance(source, Recording) else open_recording(source)
    with recording.held():
        parts = stream(recording, tracking_model(model), chosen, annotate(recording, chosen))
        return Tracking.joined([part for _, part in parts])


class LiveTracker:
    """Tracks each frame as it arrives, and so does not smooth over time.

    `first_frames` (frames, height, width) show the speaker's tongue, at best for a second or so of speech.
    The fan and the tongue's place are found in them.
    """

    def __init__(
        self, first_frames: np.ndarray, model: Model | Path | str | None = None, **options: Any
    ) -> None:
        self._options = TrackOptions(**options)
        self._recording = ArrayRecording(first_frames, self._options.frame_rate)
        self._tracker = set_up(tracking_model(model), self._recording, self._options)
        self._tracker.batch = 1
        self._cut = self._recording.cutter(self._tracker.window)
        self._count = 0

    def track(self, frame: np.ndarray) -> Tracking:
        """A `Tracking` of this one frame."""
        expected = self._recording.array.shape[1:]
        require(frame.shape == expected, f"The frame has shape {frame.shape}, but the first had {expected}.")
        number = np.array([self._count])
        self._count += 1
        values = self._tracker.measure(self._cut([grey_bytes(frame)]), number)
        measured = Measured(number, number / (self._options.frame_rate or np.nan), np.array([""]), values)
        return concluded(self._recording, self._tracker, measured, 0, 1, 1, linked=False)
