"""Writing video files, through PyAV."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8


@contextmanager
def video_writer(path: Path, frame_rate: float, *, rough: bool = False) -> Iterator[Callable]:
    """Yields a function that appends a grey or RGB frame to an H.264 file that any player opens.

    A `rough` one is for the eye alone, and is written three times as fast.
    """
    with av.open(f"file:{path}", "w", format="mp4") as container:
        rate = Fraction(frame_rate).limit_denominator(1001)
        options = {"preset": "superfast", "crf": "22"} if rough else {"preset": "veryfast", "crf": "18"}
        stream = container.add_stream("libx264", rate, options)
        numbers = itertools.count()

        def write(pixels: UInt8[np.ndarray, "height width ..."]) -> None:
            # H.264 in its common form needs even sides.
            even = np.ascontiguousarray(pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2])
            frame = av.VideoFrame.from_ndarray(even, format="rgb24" if pixels.ndim == 3 else "gray")
            frame.pts = next(numbers)
            if frame.pts == 0:
                stream.codec_context.height, stream.codec_context.width = even.shape[:2]
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
