"""Getting a recording's frames decoded and measured, in order, with every core at work."""

import itertools
import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int, Shaped

from tongue_jax.arrays import BATCH, batched
from tongue_jax.io.recording import Frame, Recording
from tongue_jax.threads import cores, map_in_lanes, map_in_threads, worker_count
from tongue_jax.workflows.trackers import Tracker

# Frames are handed to a worker in groups of about this many pixels.
GROUP_PIXELS = 5_000_000
# In frames. Workers would save it little time, and would crowd the other recordings of a corpus.
SHORT_RECORDING = 512


class Measured(NamedTuple):
    frames: Int[np.ndarray, " frames"]
    times: Float[np.ndarray, " frames"]
    images: Shaped[np.ndarray, " frames"]
    values: Any

    def rows(self, chosen: np.ndarray | slice) -> "Measured":
        return jax.tree.map(lambda array: array[chosen], self)


def measured_groups(
    recording: Recording,
    tracker: Tracker,
    needed: Int[np.ndarray, " frames"] | None,
    first: int,
    clock: Callable,
    watch: Callable | None,
) -> Generator[Measured, None, None]:
    """The `needed` frames, or all, numbered from `first`. Any thread may call `watch(number, frame)`."""
    cut = recording.cutter(tracker.window)

    def measure(group: list[tuple[int, Frame]]) -> Measured:
        numbers = first + np.array([number for number, _ in group])
        pixels, times, images = zip(*(frame for _, frame in group), strict=True)
        if watch:
            for number, frame in group:
                watch(first + number, frame)
        values = tracker.measure(cut(list(pixels)), numbers)
        return Measured(numbers, clock(numbers, np.array(times)), np.array(images), values)

    size = BATCH * int(np.clip(GROUP_PIXELS // (BATCH * recording.height * recording.width), 1, 4))
    short, done = 0 < recording.frame_count <= SHORT_RECORDING, 0
    if needed is None and not (short or tracker.in_order) and cores() > 1 and (runs := recording.runs()):
        for group in _side_by_side(measure, recording, runs, size):
            done += len(group.frames)
            yield group
        if done == runs[-1].stop:
            return
    if needed is None:
        frames: Iterator = itertools.islice(enumerate(recording.frames()), done, None)
    else:
        frames = zip(needed.tolist(), recording.frames_at(needed.tolist()), strict=True)
    groups = batched(frames, size)
    yield from (
        map(measure, groups) if short else map_in_threads(measure, groups, tracker.in_order, tracker.quick)
    )


def _side_by_side(
    measure: Callable, recording: Recording, runs: list[range], size: int
) -> Iterator[Measured]:
    """Each lane decodes and measures runs of its own. This ends early where a lane's reader gives up."""
    lanes = worker_count()
    readers = [recording.frames_in(runs[lane::lanes]) for lane in range(lanes)]

    def read(lane: int, numbers: range) -> Measured | None:
        group = list(zip(numbers, readers[lane], strict=False))
        return measure(group) if len(group) == len(numbers) else None

    groups = (
        (turn % lanes, run[start : start + size])
        for turn, run in enumerate(runs)
        for start in range(0, len(run), size)
    )
    ahead = 2 * lanes * math.ceil(max(map(len, runs)) / size)
    with closing(map_in_lanes(read, groups, lanes, ahead)) as results:
        yield from itertools.takewhile(bool, results)
