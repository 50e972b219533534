"""What every reader of recordings returns."""

import abc
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from tongue_jax.arrays import spread_rows
from tongue_jax.errors import InputError, require
from tongue_jax.geometry.fan import Fan
from tongue_jax.geometry.window import Window, window_cutter
from tongue_jax.io.side_files import SOUND, beside, recording_name

MAX_SIDE = 4096
MIN_SIDE = 32


class NothingToTrack(InputError):
    """The file is undamaged, but holds nothing wanted. Among other recordings, it is passed over."""


class Frame(NamedTuple):
    """`pixels` are as the file stores them: only the recording's `cutter` knows what they mean."""

    pixels: UInt8[np.ndarray, "rows columns"]
    time: float = float("nan")
    image: str = ""


class Recording(abc.ABC):
    """Frames that are read on demand, and never all held.

    Trackers work in square pixels: `width`, `fan` and windows are measured in them. `stored` converts to
    the file's own pixels, which are `pixel_aspect` times as wide as they are high.
    """

    path: Path
    height: int
    width: int
    frame_count: int  # for video, the header's claim
    frame_rate: float | None = None
    mm_per_pixel: float | None = None
    fan: Fan | None = None
    pixel_aspect: float = 1.0
    black_and_white: tuple[float, float] = (0.0, 255.0)
    why_no_scale: str | None = None
    notes: tuple[str, ...] = ()

    @abc.abstractmethod
    def frames(self) -> Iterator[Frame]: ...

    @property
    def name(self) -> str:
        return recording_name(self.path)

    @property
    def audio(self) -> Path | None:
        """The file that holds the recording's sound, on whose clock the frames' times are."""
        return self.beside(SOUND)

    def beside(self, endings: tuple[str, ...]) -> Path | None:
        return beside(self.path, endings)

    def times(self) -> Float[np.ndarray, " frames"]:
        """Every frame's time, so their true number too. NaN where the file has none."""
        return np.array([frame.time for frame in self.frames()])

    def scale_at(self, point: Float[np.ndarray, "2"]) -> float | None:
        """The mm a pixel at a place in the picture, whose parts may differ."""
        return self.mm_per_pixel

    def held(self) -> AbstractContextManager:
        """Within this, a short recording may keep its frames, which tracking reads more than once."""
        return nullcontext()

    def series(self) -> list["Recording"]:
        """The consecutive parts that come from different sources, in a collection of stills."""
        return [self]

    def frames_at(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """The frames with these numbers, which ascend and lie in the recording."""
        frames = enumerate(self.frames())
        for number in numbers:
            frame = next((frame for index, frame in frames if index == number), None)
            self._require_frame(number, number + 1 if frame else 0)
            yield frame  # type: ignore[misc]

    def runs(self) -> list[range]:
        """All frames, in runs that several threads can decode side by side, if that gains anything."""
        return []

    def frames_in(self, runs: list[range]) -> Iterator[Frame]:
        """The frames of some of the `runs`. They end early wherever they might differ from `frames`."""
        return self.frames_at([number for run in runs for number in run])

    def sample(self, count: int) -> Iterator[Frame]:
        """Up to `count` frames, spread over the recording."""
        return self.frames_at(spread_rows(np.arange(self.frame_count), count).tolist())

    def cutter(self, window: Window) -> Callable:
        """A function from a list of frames' pixels to their windows, in grey levels from 0 to 255."""
        stored = dataclasses.replace(
            window, centre_x=window.centre_x / self.pixel_aspect, step_x=window.step_x / self.pixel_aspect
        )
        return window_cutter(stored, self.height, round(self.width / self.pixel_aspect), self.black_and_white)

    def stored(self, points: Float[np.ndarray, "*shape 2"]) -> Float[np.ndarray, "*shape 2"]:
        return points / np.array([self.pixel_aspect, 1], points.dtype)

    def square(self, points: Float[np.ndarray, "*shape 2"]) -> Float[np.ndarray, "*shape 2"]:
        return points * np.array([self.pixel_aspect, 1], points.dtype)

    def _require_frame(self, number: int, count: int) -> None:
        require(
            0 <= number < count, f"{self.path} has no frame {number}. Check that the labels belong to it."
        )


def require_frame_size(path: Path, height: int, width: int) -> None:
    require(
        min(height, width) >= MIN_SIDE and max(height, width) <= MAX_SIDE,
        f"{path} has frames of {width} x {height} pixels, outside the limits of {MIN_SIDE} to {MAX_SIDE} "
        "a side. Export it at another size.",
    )


class ArrayRecording(Recording):
    """Frames in memory: (frames, height, width) grey levels or (frames, height, width, 3) colours."""

    def __init__(self, frames: np.ndarray, frame_rate: float | None = None) -> None:
        colour = frames.ndim == 4 and frames.shape[3] in (1, 3, 4)
        require(
            (frames.ndim == 3 or colour) and len(frames) and frames.dtype.kind in "uif",
            f"An array of {frames.dtype} with shape {frames.shape} is not a recording. Give numbers with "
            "shape (frames, height, width); for one frame, use frame[None].",
        )
        self.path, self.array, self.frame_rate = Path("array"), frames, frame_rate
        self.frame_count, self.height, self.width = frames.shape[:3]
        require_frame_size(self.path, self.height, self.width)

    def beside(self, endings: tuple[str, ...]) -> None:
        return None

    def frames(self) -> Iterator[Frame]:
        return self.frames_at(range(self.frame_count))

    def frames_at(self, numbers: Sequence[int]) -> Iterator[Frame]:
        for number in numbers:
            yield Frame(grey_bytes(self.array[number]), number / (self.frame_rate or np.nan))


def grey_bytes(image: np.ndarray) -> UInt8[np.ndarray, "height width"]:
    """Colours are averaged. Any type but bytes is stretched to their range: trackers ignore gain."""
    grey = image[..., :3].mean(2, dtype=np.float32) if image.ndim == 3 else image
    if image.dtype != np.uint8:
        require(np.isfinite(grey).all(), "A frame holds NaN or infinity. Replace those values with 0.")
        grey = grey - float(grey.min())
        grey = np.round(grey * (255 / (grey.max() or 1)))
    return grey.astype(np.uint8, copy=False)
