"""A video that is decoded in runs, side by side, gives the frames and times that playing it gives."""

import re
import threading

import av
import numpy as np
import pytest
from recording_files import drifting, rewritten, write_video
from scipy.ndimage import gaussian_filter

import tongue_jax as tj
from tongue_jax.geometry.window import Window
from tongue_jax.io import video_index
from tongue_jax.io.video import Video
from tongue_jax.workflows import measuring
from tongue_jax.workflows.trackers import Tracker

COUNT, VP8_SHOWN = 150, 0x10
H264 = "keyint=12:scenecut=0:b-adapt=0"


class Copier(Tracker):
    window = Window.whole(32, 48)

    def measure(self, pictures, frames):
        return pictures


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(video_index, "RUN", 20)
    monkeypatch.setattr(measuring, "SHORT_RECORDING", 0)
    monkeypatch.setattr(measuring, "cores", lambda: 2)


def groups(video, watch=None):
    return measuring.measured_groups(video, Copier(), None, 0, lambda _, times: times, watch)


def assert_as_played(path, *, side_by_side):
    video, seen = Video(path), {}
    played = list(video.frames())
    if side_by_side:
        video.frames = None
    found = list(groups(video, lambda number, frame: seen.update({number: frame.pixels})))
    numbers, times, _, pictures = map(np.concatenate, zip(*found, strict=True))
    pixels = [frame.pixels for frame in played]
    np.testing.assert_array_equal(numbers, range(len(played)))
    np.testing.assert_allclose(times, [frame.time for frame in played], atol=1e-9)
    np.testing.assert_array_equal(pictures, video.cutter(Copier.window)(pixels))
    np.testing.assert_array_equal([seen[number] for number in numbers], pixels)


def filled(packet, content):
    other = av.Packet(content)
    other.pts, other.dts, other.time_base = packet.pts, packet.dts, packet.time_base
    return other


@pytest.mark.parametrize(
    ("name", "codec", "options", "side_by_side"),
    [
        ("uneven.mp4", "libx264", {"x264-params": H264}, True),
        ("open.mp4", "libx264", {"x264-params": f"{H264}:open-gop=1"}, True),
        ("plain.avi", "libx264", {"x264-params": f"{H264}:bframes=0"}, True),
        ("plain.avi", "mpeg4", {"g": "12", "qmin": "20"}, True),
        ("uneven.mkv", "libx264", {"x264-params": f"{H264}:open-gop=1"}, True),
        ("web.webm", "libvpx-vp9", {"g": "12", "crf": "50"}, True),
        ("reordered.avi", "libx264", {"x264-params": f"{H264}:open-gop=1"}, False),
        ("gradual.mp4", "libx264", {"x264-params": f"{H264}:intra-refresh=1"}, False),
        ("stream.ts", "libx264", {"x264-params": H264}, False),
        ("stream.mpg", "mpeg2video", {"g": "12", "bf": "2"}, False),
        ("one-key.mp4", "libx264", {"x264-params": "scenecut=0"}, False),
    ],
)
def test_every_kind_of_video_is_measured_as_played(tmp_path, name, codec, options, side_by_side):
    stamps = np.random.default_rng(1).integers(5, 60, COUNT).cumsum().tolist() if "uneven" in name else None
    path = write_video(tmp_path / name, drifting(COUNT), stamps, codec, **options)
    assert_as_played(path, side_by_side=side_by_side)


@pytest.mark.parametrize("codec", ["libx264", "msmpeg4", "libvpx"])
def test_frames_that_are_falsely_marked_as_keys_are_not_trusted(tmp_path, codec):
    path = write_video(tmp_path / "take.mkv", drifting(COUNT), None, codec, g="50", bf="0", qmin="20")
    changed = rewritten(path, lambda _, packet: setattr(packet, "is_keyframe", True))
    assert_as_played(changed, side_by_side=False)


def test_a_packet_that_decodes_to_nothing_shifts_no_time(tmp_path):
    def hide(place, packet):
        flags, *rest = bytes(packet)
        return filled(packet, bytes([flags & ~VP8_SHOWN, *rest])) if place == 83 else None

    path = write_video(tmp_path / "take.webm", drifting(COUNT), None, "libvpx", g="12", b="100k")
    changed = rewritten(path, hide)
    assert Video(changed).runs() and len(list(Video(changed).frames())) == COUNT - 1
    assert_as_played(changed, side_by_side=False)


def test_what_the_first_packet_says_of_the_encoder_holds_after_a_seek(tmp_path):
    # FFmpeg makes up for faults of old versions of x264, in blocks that only smooth pictures get.
    soft = gaussian_filter(drifting(COUNT), (0, 4, 1))
    options = {"x264-params": f"{H264}:cabac=0:qp=0"}
    path = write_video(tmp_path / "take.mp4", soft, pixels="yuv444p", **options)
    path.write_bytes(re.sub(rb"x264 - core \d{3}", b"x264 - core 138", path.read_bytes()))
    assert_as_played(path, side_by_side=True)


def test_a_damaged_key_frame_is_patched_as_in_playing(tmp_path):
    def scratch(place, packet):
        return filled(packet, b"".join([(200).to_bytes(4), bytes(packet)[4:204]])) if place == 60 else None

    path = write_video(tmp_path / "take.mp4", drifting(COUNT), **{"x264-params": H264})
    assert_as_played(rewritten(path, scratch), side_by_side=False)


def test_damage_midway_is_refused_and_leaves_no_thread(tmp_path):
    path = write_video(tmp_path / "take.mp4", drifting(COUNT), **{"x264-params": H264})
    changed = rewritten(path, lambda place, packet: filled(packet, b"\xff" * 40) if place == 83 else None)
    before = threading.active_count()
    assert Video(changed).runs()
    with pytest.raises(tj.InputError, match="damaged"):
        list(groups(Video(changed)))
    assert threading.active_count() <= before
