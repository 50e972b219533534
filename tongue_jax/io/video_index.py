"""Going straight to a video's frame by its number, which containers know nothing of."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import av
import numpy as np
from jaxtyping import Int

# AVI stores time stamps in decoding order. No codec reorders frames over a longer stretch than this.
REORDERING = 8
TRIED_PACKETS = 24
# MPEG-4 marks a repeated frame with a packet this small, which may decode to nothing.
PLACEHOLDER_BYTES = 8
# In frames. Each run costs a seek, and the results of later runs wait for it.
RUN, LONGEST_RUN = 384, 4096


@dataclass(frozen=True)
class VideoIndex:
    """A packet's place counts it in decoding order.

    `stamps` ascend, so they are the frames' own; `places` are those of the packets that carry them.
    `keys` are the places of key frames, and `targets` the stamps to seek for them.
    """

    stamps: Int[np.ndarray, " frames"]
    places: Int[np.ndarray, " frames"]
    keys: Int[np.ndarray, " keys"]
    targets: Int[np.ndarray, " keys"]

    def key_before(self, number: int) -> int:
        """The key frame to decode from, or -1 for the start. One may be shown a little after its place."""
        key = int(np.searchsorted(self.keys, number - REORDERING, "right")) - 1
        return key if key >= 0 and self.keys[key] else -1

    def frames_from(
        self, container: av.container.InputContainer, key: int
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """The frames from a key frame on, with their numbers. None if the container cannot find it."""
        stream, place = container.streams.video[0], int(self.keys[key])
        if not stream.codec_context.is_open:
            # The first packet names the encoder, whose known faults the decoder makes up for from then on.
            next(video_frames(container), None)
        container.seek(int(self.targets[key]), stream=stream)
        packets = itertools.dropwhile(
            lambda packet: self._place(packet.pts) != place, video_packets(container)
        )
        frames: Iterator = (frame for packet in packets for frame in packet.decode())
        first = next(
            (f for f in itertools.islice(frames, REORDERING + 1) if self._place(f.pts) == place), None
        )
        # A container may mark any frame as a key, and a damaged one is patched from the frame before.
        if first is None or not first.key_frame or first.is_corrupt:
            return iter(())
        head = list(itertools.islice(frames, REORDERING))
        # The packets between the key frame's and the next to be shown hold frames that are shown before it.
        following = min((self._place(frame.pts) for frame in head), default=len(self.stamps))
        return enumerate(itertools.chain([first], head, frames), following - 1)

    def runs(self) -> list[range]:
        """Each but the first starts at a key frame. There are none if those are too far apart."""
        shown = np.flatnonzero(np.isin(self.places, self.keys))
        starts = shown[np.unique(shown // RUN, return_index=True)[1]]
        bounds = [0, *starts[starts >= RUN].tolist(), len(self.stamps)]
        runs = list(itertools.starmap(range, itertools.pairwise(bounds)))
        return runs if len(runs) > 1 and max(map(len, runs)) <= LONGEST_RUN else []

    def frames_in(
        self, container: av.container.InputContainer, runs: list[range]
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """Ends at a frame whose stamp is not that of its number, as after one that decoded to nothing."""
        for run in runs:
            key = int(np.searchsorted(self.keys, self.places[run.start]))
            frames = self.frames_from(container, key) if run.start else enumerate(video_frames(container))
            for number in run:
                reached, frame = next(frames, (None, None))
                if frame is None or reached != number or frame.pts != self.stamps[number]:
                    return
                yield number, frame

    def _place(self, stamp: int | None) -> int:
        if stamp is None:
            return -1
        at = min(int(np.searchsorted(self.stamps, stamp)), len(self.stamps) - 1)
        return int(self.places[at]) if self.stamps[at] == stamp else -1


def video_packets(container: av.container.InputContainer) -> Iterator[av.Packet]:
    own_stamps = container.format.name != "avi"
    # Dropped midway, PyAV's generators leak a little memory, which keeps much more from being reused.
    with closing(container.demux(video=0)) as packets:  # type: ignore[type-var]
        for packet in packets:
            if not own_stamps:
                # AVI has one time a packet. FFmpeg's guess at another can be the next frame's, which is late.
                packet.pts = packet.dts
            yield packet


def video_frames(container: av.container.InputContainer) -> Iterator[av.VideoFrame]:
    for packet in video_packets(container):
        yield from packet.decode()  # type: ignore[misc]


def index_video(container: av.container.InputContainer) -> VideoIndex | None:
    """None unless every packet is one frame with a stamp of its own. Then only decoding can count frames."""
    stream = container.streams.video[0]
    stamps: list[int] = []
    keys: list[tuple[int, int]] = []
    decoded = 0
    for packet in video_packets(container):
        if not packet.size:
            continue
        if packet.pts is None or packet.is_corrupt:
            return None
        if packet.size <= PLACEHOLDER_BYTES and stream.codec_context.name == "mpeg4":
            return None
        if len(stamps) < TRIED_PACKETS:
            decoded += len(packet.decode())
        if not packet.is_discard:
            if packet.is_keyframe:
                keys.append((len(stamps), packet.pts if packet.dts is None else packet.dts))
            stamps.append(packet.pts)
    decoded += len(stream.codec_context.decode(None))
    places = np.argsort(stamps)
    ascending = np.array(stamps, np.int64)[places]
    orderly = (np.abs(places - np.arange(len(places))) <= REORDERING).all() and np.diff(ascending).all()
    if decoded != min(len(stamps), TRIED_PACKETS) or not orderly:
        return None
    return VideoIndex(ascending, places, *np.array(keys, np.int64).reshape(-1, 2).T)
