"""The one streaming loop: frames in, stretches of contours out, in memory that does not grow."""

import dataclasses
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import jax
import numpy as np
from jaxtyping import Int

from tongue_jax.geometry.registration import transform
from tongue_jax.io.recording import Recording
from tongue_jax.workflows.annotation import Annotation
from tongue_jax.workflows.clock import frame_clock
from tongue_jax.workflows.measuring import Measured, measured_groups
from tongue_jax.workflows.options import TrackOptions
from tongue_jax.workflows.result import Tracking
from tongue_jax.workflows.scene import Scene
from tongue_jax.workflows.trackers import Model, Tracker, set_up

# Frames are written in stretches, and concluded in parts that waste little padding on a short recording.
STRETCH, CONCLUDED = 1024, 256


def stream(
    recording: Recording,
    model: Model,
    options: TrackOptions,
    annotation: Annotation,
    watch: Callable | None = None,
    progress: Callable | None = None,
) -> Generator[tuple[Scene, Tracking], None, None]:
    """Track the frames that the annotation chooses. Stills from several sources get a set-up for each.

    Workers decode and measure, and show each frame to `watch(number, frame)`. The caller's thread concludes.
    """

    def reported(group: Measured) -> Measured:
        if progress:
            progress(int(group.frames[0]), recording.frame_count)
        return group

    clock, chosen, first = frame_clock(recording, options), annotation.chosen, 0
    series = recording.series() if options.stills else [recording]
    for part in series:
        end = first + part.frame_count if len(series) > 1 else annotation.frame_count
        own = None if chosen is None else chosen[(chosen >= first) & (chosen < end)] - first
        if own is None or len(own):
            tracker = set_up(model, part, options)
            needed = None if own is None else _needed(tracker, own, end - first)
            with closing(measured_groups(part, tracker, needed, first, clock, watch)) as groups:
                for stretch in _tracked(part, map(reported, groups), tracker, linked=not options.stills):
                    kept = stretch if chosen is None else stretch.rows(np.isin(stretch.frames, chosen))
                    if len(kept):
                        yield tracker.scene, dataclasses.replace(kept, labels=annotation.of(kept.frames))
        first = end


def _needed(tracker: Tracker, chosen: Int[np.ndarray, " frames"], count: int) -> Int[np.ndarray, " needed"]:
    """The chosen frames and all that their contours depend on, so that those are as in a run over all."""
    reach = np.arange(-tracker.context, tracker.context + 1)
    needed = np.unique((chosen[:, None] + reach).clip(0, count - 1))
    return np.arange(needed[-1] + 1) if tracker.in_order else needed


def _tracked(
    recording: Recording, groups: Iterator[Measured], tracker: Tracker, *, linked: bool
) -> Iterator[Tracking]:
    for stretch, first, count in _stretches(groups, tracker.context):
        starts = range(first, first + count, CONCLUDED)
        sizes = (min(CONCLUDED, first + count - start) for start in starts)
        yield Tracking.joined(
            [
                concluded(recording, tracker, stretch, *rows, CONCLUDED, linked=linked)
                for rows in zip(starts, sizes, strict=True)
            ]
        )


def concluded(
    recording: Recording, tracker: Tracker, held: Measured, first: int, count: int, size: int, *, linked: bool
) -> Tracking:
    """The result for `count` rows from `first`, padded to `size` so that nothing new is compiled."""
    rows = np.arange(first - tracker.context, first + size + tracker.context)
    real = rows.clip(0, len(held.frames) - 1)
    padded, own = held.rows(real), held.rows(slice(first, first + count))
    estimate = tracker.conclude(padded.values, np.where((rows == real) & linked, padded.times, np.nan))
    contours, sd, visible, quality, landmarks, landmark_sd = (np.asarray(part)[:count] for part in estimate)
    to_frame, step = tracker.window.to_frame.astype(np.float32), abs(tracker.window.step_y)
    contours, landmarks = (
        recording.stored(np.asarray(transform(to_frame, p))) for p in (contours, landmarks)
    )
    to_mm = (tracker.setup.to_mm @ np.diag([recording.pixel_aspect, 1, 1])).astype(np.float32)
    to_mm = np.broadcast_to(to_mm, (count, 3, 3))
    found = (contours, sd * step, visible, quality, landmarks, landmark_sd * step)
    return Tracking(recording.name, tracker.setup, own.frames, own.times, own.images, *found, to_mm)


def _stretches(groups: Iterator[Measured], context: int) -> Iterator[tuple[Measured, int, int]]:
    """Rows, with the first and the number of those that are due. The others are their context."""
    parts: list[Measured] = []
    first = 0
    for group in groups:
        parts.append(group)
        if sum(len(part.frames) for part in parts) >= first + STRETCH + context:
            held = _joined(parts)
            yield held, first, STRETCH
            parts, first = [held.rows(slice(first + STRETCH - context, None))], context
    held = _joined(parts)
    for start in range(first, len(held.frames), STRETCH):
        yield held, start, min(STRETCH, len(held.frames) - start)


def _joined(parts: list[Measured]) -> Measured:
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)
