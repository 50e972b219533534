"""Reading video files, through PyAV."""

import functools
import heapq
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from jaxtyping import Float, UInt8

from tongue_jax.arrays import spread_rows
from tongue_jax.errors import InputError, require
from tongue_jax.io.recording import Frame, Recording, require_frame_size
from tongue_jax.io.video_index import VideoIndex, index_video
from tongue_jax.io.video_seeking import REORDERING, Key, frames_from, keys_near, video_frames, video_packets

# Formats whose first plane is 8-bit luma, which can be read in place.
LUMA_FIRST = ("yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p", "nv12")
# FFmpeg would draw these text files as video, or follow them to other files.
NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash"}
FULL_RANGE = 2
MAX_SAMPLE_STRIDE = 16
THREADED_PIXELS = 500_000
# Sampling would decode most of a clip this short, so it is decoded once and held.
HELD_FRAMES, HELD_PIXELS = 768, 2**27
UNKNOWN_SIZE = 2**32 - 1


class _Picture(NamedTuple):
    pixels: UInt8[np.ndarray, "rows columns"]
    stamp: int | None


class Video(Recording):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._held: list[_Picture] = []
        with self._open() as container:
            stream = container.streams.video[0]
            first = next(video_frames(container), None)
            if first is None:
                raise InputError(f"{path} has no frames that can be read. Export or copy it again.")
            self._format, self._size = first.format.name, (first.height, first.width)
            self._turns = round(first.rotation / 90) % 4
            self.height, width = self._luma(first).shape
            aspect = float(stream.sample_aspect_ratio or 1)
            self.pixel_aspect = 1 / aspect if self._turns % 2 else aspect
            self.width = round(width * self.pixel_aspect)
            require_frame_size(path, self.height, self.width)
            if self._format in LUMA_FIRST and "yuvj" not in self._format and first.color_range != FULL_RANGE:
                self.black_and_white = (16.0, 235.0)
            self.frame_rate = float(stream.average_rate or stream.guessed_rate or 0) or None
            self._tick = float(stream.time_base or 0)
            self._duration = _claimed_duration(container)
            self.frame_count = stream.frames or round(self._duration * (self.frame_rate or 0))
            if container.format.name == "avi":
                self._check_avi(stream)
            audio = next(iter(container.streams.audio), None)
            self._audio_start = float((audio.start_time or 0) * (audio.time_base or 0)) if audio else None

    @property
    def audio(self) -> Path | None:
        return super().audio or (None if self._audio_start is None else self.path)

    def times(self) -> Float[np.ndarray, " frames"]:
        if self._index is None:
            return super().times()
        seconds = self._index.stamps * self._tick
        self._require_whole(seconds[-1] - seconds[0])
        return seconds - (seconds[0] if self._audio_start is None else self._audio_start)

    @contextmanager
    def held(self) -> Iterator[None]:
        most = min(HELD_FRAMES, HELD_PIXELS // (self.height * self.width))
        if self.frame_count <= most:
            # Copies let the decoder reuse its buffers, which stay in the processor's cache.
            frames = [
                _Picture(luma.copy(), stamp) for luma, stamp in itertools.islice(self._decoded(), most + 1)
            ]
            self._held = frames if len(frames) <= most else []
        try:
            yield
        finally:
            self._held = []

    def frames(self) -> Iterator[Frame]:
        first = latest = np.nan
        for pixels, latest in self._timed():
            first = latest if np.isnan(first) else first
            yield Frame(pixels, latest - (first if self._audio_start is None else self._audio_start))
        self._require_whole(latest - first)

    def frames_at(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """Each is decoded from the key frame before it, or onwards from the last one if that is nearer."""
        index = None if self._held else self._index
        if index is None:
            yield from super().frames_at(numbers)
            return
        times, reached = self.times(), -1
        with self._open(threads=True) as container:
            frames: Iterator[tuple[int, av.VideoFrame]] = enumerate(video_frames(container))
            for done, number in enumerate(numbers):
                self._require_frame(number, len(times))
                key = index.key_before(number)
                if key >= 0 and index.keys[key] > reached + 1:
                    frames = index.frames_from(container, key)
                reached, frame = next(((at, frame) for at, frame in frames if at >= number), (-1, None))
                if frame is None or reached != number:  # the container seeks badly
                    yield from super().frames_at(numbers[done:])
                    return
                yield Frame(self._luma(frame), float(times[number]))

    def runs(self) -> list[range]:
        """FFmpeg has threads for large frames. A barely compressed file is not worth reading twice."""
        pixels = self._size[0] * self._size[1]
        compressed = self.path.stat().st_size < self.frame_count * pixels / 2
        index = self._index if compressed and pixels <= THREADED_PIXELS and not self._held else None
        return index.runs() if index else []

    def frames_in(self, runs: list[range]) -> Iterator[Frame]:
        times = self.times()
        # A fault may come of seeking alone. Reading in order then finds whether the file is damaged.
        with self._open() as container, suppress(av.FFmpegError):
            for number, frame in self._index.frames_in(container, runs) if self._index else ():
                yield Frame(self._luma(frame), float(times[number]))

    @functools.cached_property
    def _index(self) -> VideoIndex | None:
        with self._open() as container:
            return index_video(container)

    def _check_avi(self, stream: av.VideoStream) -> None:
        """Its header often overstates the length. The sizes of its parts tell that from a file cut short."""
        size, end = self.path.stat().st_size, 0
        with self.path.open("rb") as file:
            while (part := file.read(8)).startswith(b"RIFF"):
                length = int.from_bytes(part[4:], "little")
                if length in (0, UNKNOWN_SIZE):  # written as a stream
                    return
                end = file.tell() + length
                file.seek(end + length % 2)
        require(end <= size, f"{self.path} is cut off: it has {size:,} of {end:,} bytes. Copy it again.")
        entries = stream.index_entries
        if len(entries) and entries[len(entries) - 1].pos > size / 2:
            self.frame_count = len(entries)
            self._duration = min(self._duration, (entries[len(entries) - 1].timestamp + 1) * self._tick)

    def _require_whole(self, span: float) -> None:
        reached = span + 2 / (self.frame_rate or np.inf)
        require(
            not reached < 0.9 * self._duration - 0.25,
            f"{self.path} is cut off: it ends after {reached:.1f} of {self._duration:.1f} s. Copy it again.",
        )

    def sample(self, count: int) -> Iterator[Frame]:
        """Short runs from key frames throughout the file, so that the cost does not grow with its length."""
        keys = self._spread_keys(count)
        while not all((runs := self._sample_runs(keys, count))[1:]):
            keys = list(itertools.compress(keys, runs[1:]))
        pictures = [picture for run in runs for picture in run]
        return (Frame(pictures[place].pixels) for place in spread_rows(np.arange(len(pictures)), count))

    def _spread_keys(self, count: int) -> list[Key]:
        if not (self._duration and self._tick and self.frame_count > count):
            return []
        with self._open() as container:
            start, shares = container.streams.video[0].start_time or 0, np.arange(1, count) / count
            return keys_near(
                container, [start + int(share * self._duration / self._tick) for share in shares]
            )

    def _sample_runs(self, keys: list[Key], count: int) -> list[list[_Picture]]:
        """One from the start of the file, then one from each key. That of a false key is empty."""
        each = -(-count // (len(keys) + 1))
        stride = max(self.frame_count // (each * (len(keys) + 1)), 1)
        # Without keys it is read throughout, as the probe may not yet be in place at the start.
        stride = min(stride, MAX_SAMPLE_STRIDE) if keys else stride
        places = {frame.stamp: place for place, frame in enumerate(self._held)}
        if self._held and all(key.stamp in places for key in keys):
            return [self._held[start::stride][:each] for start in (0, *(places[key.stamp] for key in keys))]
        with self._open(threads=each > 1) as container:
            readers = itertools.chain(
                [video_frames(container)], (frames_from(container, key) for key in keys)
            )
            return [
                list(map(self._picture, itertools.islice(frames, 0, (each - 1) * stride + 1, stride)))
                for frames in readers
            ]

    def _decoded(self) -> Iterator[_Picture]:
        with self._open(threads=True) as container:
            for packet in video_packets(container):
                if packet.is_corrupt:
                    raise InputError(f"{self.path} is cut off or damaged. Export or copy it again.")
                yield from map(self._picture, packet.decode())  # type: ignore[arg-type]

    def _timed(self) -> Iterator[tuple[np.ndarray, float]]:
        waiting: deque[np.ndarray] = deque()
        times: list[float] = []
        for pixels, stamp in self._held or self._decoded():
            waiting.append(pixels)
            following = max(times) + 1 / (self.frame_rate or np.nan) if stamp is None and times else 0.0
            heapq.heappush(times, following if stamp is None else stamp * self._tick)
            if len(waiting) > REORDERING:
                yield waiting.popleft(), heapq.heappop(times)
        yield from zip(waiting, sorted(times), strict=True)

    def _picture(self, frame: av.VideoFrame) -> _Picture:
        return _Picture(self._luma(frame), frame.pts)

    def _luma(self, frame: av.VideoFrame) -> UInt8[np.ndarray, "rows columns"]:
        if (frame.height, frame.width) != self._size:
            raise InputError(f"{self.path} changes its frame size midway. Split it there.")
        if self._format in LUMA_FIRST:
            plane = frame.planes[0]
            luma = np.ndarray(self._size, np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore[arg-type]
        else:
            luma = frame.to_ndarray(format="gray")
        return np.rot90(luma, self._turns) if self._turns else luma

    @contextmanager
    def _open(self, threads: bool = False) -> Iterator[av.container.InputContainer]:
        remedy = "Give a video, a .ult file, DICOM or a folder of images; if it is one, copy it again."
        try:
            with av.open(f"file:{self.path}", options={"protocol_whitelist": "file"}) as container:
                playable = container.streams.video and container.format.name not in NOT_VIDEO
                require(playable, f"{self.path} holds no video. {remedy}")
                codec = container.streams.video[0].codec_context
                require(codec, f"{self.path} has a codec that FFmpeg cannot decode. Export it as H.264.")
                require_frame_size(self.path, codec.height, codec.width)
                # Threads cost more than they save on small frames.
                large = codec.height * codec.width > THREADED_PIXELS
                codec.thread_type = "AUTO" if threads and large else "NONE"
                yield container
        except av.FFmpegError as error:
            raise InputError(f"{self.path} is cut off, damaged or not a video. {remedy}") from error


def _claimed_duration(container: av.container.InputContainer) -> float:
    """In seconds; 0 where the file does not say. The container's own figure may be that of a longer sound."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if tag := stream.metadata.get("DURATION"):
        return sum(float(part) * 60**power for power, part in enumerate(reversed(tag.split(":"))))
    return 0.0 if container.streams.audio else (container.duration or 0) / av.time_base
