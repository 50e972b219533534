"""A video's packets and frames, from its start or from a key frame."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import av
from av.video.frame import PictureType

# AVI stores time stamps in decoding order. No codec reorders frames over a longer stretch than this.
REORDERING = 8
# In packets. Broadcast formats seek to a time, whatever frame lies there.
KEY_SEARCH = 300


class Key(NamedTuple):
    """A packet that the container calls a key frame: the time to seek for, and its own stamp."""

    target: int
    stamp: int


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
    return _decoded(video_packets(container))


def keys_near(container: av.container.InputContainer, targets: list[int]) -> list[Key]:
    """The different key frames that seeking these times leads to, other than the file's first packet."""
    keys: dict[int, Key] = {}
    opening = next(video_packets(container)).pts
    for target in targets:
        container.seek(target, stream=container.streams.video[0])
        packets = itertools.islice(video_packets(container), KEY_SEARCH)
        stamp = next((packet.pts for packet in packets if packet.is_keyframe), None)
        if stamp is not None and stamp != opening:
            keys.setdefault(stamp, Key(target, stamp))
    return list(keys.values())


def frames_from(container: av.container.InputContainer, key: Key) -> Iterator[av.VideoFrame]:
    """The frames from a key frame on. There are none if they might differ from those that playing gives."""
    stream = container.streams.video[0]
    if not stream.codec_context.is_open:
        # The first packet names the encoder, whose known faults the decoder makes up for from then on.
        next(video_frames(container), None)
    container.seek(key.target, stream=stream)
    frames = _decoded(itertools.dropwhile(lambda packet: packet.pts != key.stamp, video_packets(container)))
    first = next((f for f in itertools.islice(frames, REORDERING + 1) if f.pts == key.stamp), None)
    # A damaged key frame is patched from the frame before.
    if first is None or first.is_corrupt:
        return iter(())
    # A container may call any frame a key. The decoder knows better, unless it tells no kinds of frame apart.
    confirmed = first.key_frame or first.pict_type == PictureType.NONE
    return itertools.chain([first], frames) if confirmed else iter(())


def _decoded(packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
    for packet in packets:
        yield from packet.decode()  # type: ignore[misc]
