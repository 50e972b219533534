"""Going straight to a video's frame by its number, which containers know nothing of."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np
from jaxtyping import Int

from tongue_jax.io.video_seeking import REORDERING, Key, frames_from, video_frames, video_packets

TRIED_PACKETS = 24
# MPEG-4 marks a repeated frame with a packet this small, which may decode to nothing.
PLACEHOLDER_BYTES = 8
# In frames. Each run costs a seek, and the results of later runs wait for it.
RUN, LONGEST_RUN = 384, 4096


@dataclass(frozen=True)
class VideoIndex:
    """A packet's place counts it in decoding order.

    `stamps` ascend, so they are the frames' own; `places` are those of the packets that carry them.
    `keys` are the places of key frames, and `seeks` holds the `Key` of each.
    """

    stamps: Int[np.ndarray, " frames"]
    places: Int[np.ndarray, " frames"]
    keys: Int[np.ndarray, " keys"]
    seeks: Int[np.ndarray, "keys 2"]

    def key_before(self, number: int) -> int:
        """The key frame to decode from, or -1 for the start. One may be shown a little after its place."""
        key = int(np.searchsorted(self.keys, number - REORDERING, "right")) - 1
        return key if key >= 0 and self.keys[key] else -1

    def frames_from(
        self, container: av.container.InputContainer, key: int
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """The frames from a key frame on, with their numbers. There are none if it cannot be trusted."""
        frames = frames_from(container, Key(*self.seeks[key].tolist()))
        head = list(itertools.islice(frames, REORDERING + 1))
        # The packets between the key frame's and the next to be shown hold frames that are shown before it.
        following = min((self._place(frame.pts) for frame in head[1:]), default=len(self.stamps))
        return enumerate(itertools.chain(head, frames), following - 1)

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


def index_video(container: av.container.InputContainer) -> VideoIndex | None:
    """None unless every packet is one frame with a stamp of its own. Then only decoding can count frames."""
    stream = container.streams.video[0]
    stamps: list[int] = []
    keys: dict[int, Key] = {}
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
                keys[len(stamps)] = Key(packet.pts if packet.dts is None else packet.dts, packet.pts)
            stamps.append(packet.pts)
    decoded += len(stream.codec_context.decode(None))
    places = np.argsort(stamps)
    ascending = np.array(stamps, np.int64)[places]
    orderly = (np.abs(places - np.arange(len(places))) <= REORDERING).all() and np.diff(ascending).all()
    if decoded != min(len(stamps), TRIED_PACKETS) or not orderly:
        return None
    seeks = np.array(list(keys.values()), np.int64).reshape(-1, 2)
    return VideoIndex(ascending, places, np.array(list(keys), np.int64), seeks)
