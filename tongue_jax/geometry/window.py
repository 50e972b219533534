"""The part of a frame that a tracker looks at, resampled so that every recording has the same shape."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

# A sample reads few pixels, so products are taken in blocks of this many rows or columns.
BLOCK_ROWS, BLOCK_COLUMNS = 8, 16
# Frames are cut together while their crops stay in the processor's cache.
CACHED_PIXELS = 250_000
ALIGNMENT = 64


@dataclass(frozen=True)
class Window:
    """`width` x `height` samples about a centre, `step` pixels apart. A negative step flips that axis."""

    centre_x: float
    centre_y: float
    step_x: float
    step_y: float
    width: int
    height: int

    @classmethod
    def whole(cls, height: int, width: int, step: float = 1.0) -> "Window":
        """A whole frame, at one sample every `step` pixels."""
        columns, rows = max(round(width / step), 1), max(round(height / step), 1)
        return cls((width - 1) / 2, (height - 1) / 2, step, step, columns, rows)

    @classmethod
    def around(cls, points: Float[np.ndarray, "points 2"], width: int, height: int) -> "Window":
        """The smallest window of this many samples, evenly spaced both ways, that holds the points."""
        low, high = points.min(0), points.max(0)
        step = float(np.max((high - low) / (width - 1, height - 1)))
        centre_x, centre_y = ((low + high) / 2).tolist()
        return cls(centre_x, centre_y, step, step, width, height)

    @property
    def to_frame(self) -> Float[np.ndarray, "3 3"]:
        """The map from (column, row) in the window to (x, y) in the frame."""
        left = self.centre_x - self.step_x * (self.width - 1) / 2
        top = self.centre_y - self.step_y * (self.height - 1) / 2
        return np.array([[self.step_x, 0, left], [0, self.step_y, top], [0, 0, 1.0]])

    def axes(self) -> tuple[Float[np.ndarray, " width"], Float[np.ndarray, " height"]]:
        """The frame's x for each column, and its y for each row."""
        left, top = self.to_frame[:2, 2]
        return left + self.step_x * np.arange(self.width), top + self.step_y * np.arange(self.height)

    def points(self) -> Float[np.ndarray, "height width 2"]:
        return np.stack(np.meshgrid(*self.axes()), axis=-1)


def window_cutter(
    window: Window, height: int, width: int, black_and_white: tuple[float, float] = (0.0, 255.0)
) -> Callable:
    """A function from a sequence of frames to their windows, antialiased, and 0 outside the frame.

    The levels `black_and_white` become 0 and 255. Each recording has its own window, so none is compiled.
    """
    if window == Window.whole(height, width):
        return lambda frames: _levelled(np.array(frames, np.float32), *black_and_white)
    columns, rows = window.axes()
    left, right, across = _tent_weights(columns, abs(window.step_x), width)
    top, bottom, down = _tent_weights(rows, abs(window.step_y), height)
    row_blocks, column_blocks = list(_blocks(down, BLOCK_ROWS)), list(_blocks(across, BLOCK_COLUMNS))
    across, together = across.T.copy(), max(CACHED_PIXELS // ((bottom - top) * (right - left)), 1)

    def cut(frames: Sequence[np.ndarray] | np.ndarray) -> Float[np.ndarray, "frames height width"]:
        windows = _aligned((len(frames), window.height, window.width))
        for start in range(0, len(frames), together):
            some = slice(start, start + together)
            crops = np.array([frame[top:bottom, left:right] for frame in frames[some]], np.float32)
            mixed = np.empty((len(crops), window.height, right - left), np.float32)
            for samples, pixels in row_blocks:
                np.matmul(down[samples, pixels], crops[:, pixels], mixed[:, samples])
            for samples, pixels in column_blocks:
                np.matmul(mixed[..., pixels], across[pixels, samples], windows[some, :, samples])
        return _levelled(windows, *black_and_white)

    return cut


def _aligned(shape: tuple[int, ...]) -> Float[np.ndarray, "*shape"]:
    """JAX reads this in place. Others it copies and then works on in one thread, shared by all callers."""
    size = math.prod(shape)
    spare = np.empty(size + ALIGNMENT, np.float32)
    return spare[-spare.ctypes.data % ALIGNMENT // spare.itemsize :][:size].reshape(shape)


def _blocks(weights: Float[np.ndarray, "samples pixels"], size: int) -> Iterator[tuple[slice, slice]]:
    """Runs of samples, each with the pixels that it reads."""
    starts = np.arange(0, len(weights), size)
    read = np.maximum.reduceat(weights, starts) > 0
    firsts, ends = read.argmax(1), weights.shape[1] - read[:, ::-1].argmax(1)
    for start, first, end in zip(starts.tolist(), firsts.tolist(), ends.tolist(), strict=True):
        yield slice(start, start + size), slice(first, end)


def _levelled(
    pictures: Float[np.ndarray, "*shape"], black: float, white: float
) -> Float[np.ndarray, "*shape"]:
    if (black, white) == (0, 255):
        return pictures
    pictures -= black
    pictures *= 255 / (white - black)
    return pictures.clip(0, np.inf, pictures)  # with both bounds, it is three times as fast as `maximum`


def _tent_weights(
    centres: Float[np.ndarray, " samples"], step: float, size: int
) -> tuple[int, int, Float[np.ndarray, "samples pixels"]]:
    """The range of pixels that some sample reads, and each sample's weights over it."""
    reach = max(step, 1.0)
    start, stop = np.clip([centres.min() - reach, centres.max() + reach + 1], 0, size).astype(int)
    span = max(stop - start, 1)
    start = min(start, size - span)
    offsets = np.arange(span, dtype=np.float32) - (centres - start).astype(np.float32)[:, None]
    weights = np.maximum(1 - np.abs(offsets) / reach, 0)
    weights /= np.maximum(weights.sum(1, keepdims=True), reach / 2)
    return int(start), int(start + span), weights.astype(np.float32, copy=False)
