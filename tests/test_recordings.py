import struct
import wave
from fractions import Fraction

import numpy as np
import pytest
from helpers import mean_msd, write_deeplabcut
from PIL import Image
from recording_files import drifting, rewritten, write_ult, write_video

import tongue_jax as tj
from tongue_jax.io.audio import read_sound
from tongue_jax.io.poses import read_poses
from tongue_jax.io.recording import Recording
from tongue_jax.io.side_files import read_prompt
from tongue_jax.workflows.scene import survey


def test_raw_scan_lines_give_true_millimetres_and_audio_times(speech, tmp_path):
    tracking = tj.track(write_ult(tmp_path / "take.ult", speech, scale="2,5"))
    truth = (speech.contours - speech.fan.apex) * [1, -1] * speech.mm_per_pixel
    assert mean_msd(tracking.contours_mm, truth) < 0.8
    np.testing.assert_allclose(tracking.times, 0.5 + np.arange(48) / 60)


def test_a_placeholder_scale_gives_no_millimetres(lessons, tmp_path):
    recording = tj.open_recording(write_ult(tmp_path / "take.ult", lessons, "10.000", "{}.param"))
    assert recording.mm_per_pixel is None
    assert "--mm-per-pixel" in recording.why_no_scale


def test_a_raw_recording_needs_its_parameters_and_whole_frames(lessons, tmp_path):
    path = write_ult(tmp_path / "take.ult", lessons)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(tj.InputError, match="cut off"):
        tj.open_recording(path)
    (tmp_path / "takeUS.txt").write_text("NumVectors=64")
    with pytest.raises(tj.InputError, match="PixPerVector"):
        tj.open_recording(path)
    (tmp_path / "takeUS.txt").unlink()
    with pytest.raises(tj.InputError, match=r"takeUS\.txt"):
        tj.open_recording(path)


@pytest.mark.parametrize("name", ["uneven.mkv", "uneven.avi"])
def test_times_come_from_the_time_stamps(speech, tmp_path, name):
    stamps = np.cumsum([0] + [10, 30, 20] * 5).tolist()
    video = write_video(tmp_path / name, speech.frames[:16], stamps, pixels="yuv444p", bf="0")
    np.testing.assert_allclose(
        [frame.time for frame in tj.open_recording(video).frames()], np.array(stamps) / 1000
    )


@pytest.mark.parametrize(
    ("name", "codec", "gop"),
    [
        ("uneven.mp4", "libx264", "open-gop=0"),
        ("uneven.mkv", "libx264", "open-gop=1"),
        ("even.avi", "libx264", "open-gop=1"),
        ("even.mpg", "mpeg2video", None),
        ("raw.h264", "libx264", "open-gop=0"),
    ],
)
def test_any_frame_by_number_is_the_one_that_playing_reaches(tmp_path, name, codec, gop):
    random = np.random.default_rng(1)
    stamps = random.integers(5, 60, 60).cumsum().tolist() if "uneven" in name else None
    options = {"x264-params": f"keyint=12:scenecut=0:b-adapt=0:{gop}"} if gop else {"g": "12", "bf": "2"}
    video = tj.open_recording(write_video(tmp_path / name, drifting(60), stamps, codec, **options))
    played = list(video.frames())
    np.testing.assert_allclose(video.times(), [frame.time for frame in played])
    for numbers in ([0], [59], [19, 20, 21, 44], range(30, 60), *random.integers(0, 60, (6, 1)).tolist()):
        for number, frame in zip(numbers, video.frames_at(numbers), strict=True):
            np.testing.assert_array_equal(frame.pixels, played[number].pixels)
            assert frame.time == played[number].time
    with pytest.raises(tj.InputError, match="no frame 60"):
        next(video.frames_at([60]))
    sample = [frame.pixels for frame in video.sample(8)]
    with video.held():
        np.testing.assert_array_equal([frame.pixels for frame in video.sample(8)], sample)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("false-keys.mkv", "msmpeg4", {"g": "70", "sc_threshold": "1000000000"}),
        ("one-key.mp4", "libx264", {"x264-params": "keyint=999:scenecut=0"}),
        ("gradual.mp4", "libx264", {"x264-params": "keyint=50:scenecut=0:intra-refresh=1"}),
        ("stream.ts", "libx264", {"x264-params": "keyint=50:scenecut=0"}),
        ("stream.mpg", "mpeg2video", {"g": "12", "bf": "2"}),
        ("screen.mov", "qtrle", {"g": "12", "pixels": "rgb24"}),
    ],
)
def test_a_sample_holds_true_frames_from_all_of_a_video(tmp_path, name, codec, options):
    path = write_video(tmp_path / name, drifting(800), None, codec, **options)
    if "false" in name:
        path = rewritten(path, lambda _, packet: setattr(packet, "is_keyframe", True))
    video = tj.open_recording(path)
    played = {frame.pixels.tobytes(): number for number, frame in enumerate(video.frames())}
    numbers = [played.get(frame.pixels.tobytes()) for frame in video.sample(16)]
    assert None not in numbers and len(set(numbers)) == len(numbers) == 16
    assert np.histogram(numbers, 4, (0, 800))[0].all()


def test_a_codec_that_marks_no_key_frames_is_still_read_by_seeking(tmp_path, monkeypatch):
    frames = drifting(60)
    video = tj.open_recording(write_video(tmp_path / "screen.mov", frames, None, "qtrle", "rgb24", g="12"))
    monkeypatch.setattr(Recording, "frames_at", None)
    np.testing.assert_array_equal(next(video.frames_at([50])).pixels, frames[50])


def test_an_overstated_length_is_told_from_a_file_cut_short(tmp_path):
    path = write_video(tmp_path / "take.avi", drifting(40))
    content = bytearray(path.read_bytes())
    for chunk, offset in ((b"avih", 24), (b"strh", 40)):
        struct.pack_into("<I", content, content.index(chunk) + offset, 2**31 - 1)
    path.write_bytes(content)
    video = tj.open_recording(path)
    assert video.frame_count == len(list(video.frames())) == 40
    path.write_bytes(content[: content.rindex(b"00dc", 0, len(content) * 3 // 4)])
    with pytest.raises(tj.InputError, match="cut off"):
        tj.open_recording(path)


def test_a_rotated_video_is_read_as_players_show_it(tmp_path):
    frames = drifting(2)
    path = write_video(tmp_path / "take.mp4", frames, pixels="yuvj444p", qp="0")
    content = bytearray(path.read_bytes())
    # The track's matrix, as a phone that is held upright writes it: a quarter turn clockwise.
    struct.pack_into(">6i", content, content.index(b"tkhd") + 44, 0, 2**16, 0, -(2**16), 0, 0)
    path.write_bytes(content)
    video = tj.open_recording(path)
    assert (video.height, video.width) == (48, 32)
    np.testing.assert_allclose(next(video.frames()).pixels, frames[0][::-1].T, atol=1)


def test_the_sound_beside_a_recording_is_found_and_mixed(tmp_path):
    video = tj.open_recording(write_video(tmp_path / "take.mp4", drifting(2)))
    assert video.audio is None
    with wave.open(str(tmp_path / "take_Track0.wav"), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes(np.repeat(np.int16([0, 8000]), 44100).tobytes())
    samples, rate = read_sound(video.audio)
    assert len(samples) == rate == 22050
    assert np.argmax(samples > 4000) / rate == pytest.approx(0.5, abs=1e-4)


def test_an_unknown_codec_is_named_as_the_cause(tmp_path):
    video = write_video(tmp_path / "take.avi", drifting(2), codec="mpeg4")
    video.write_bytes(video.read_bytes().replace(b"FMP4", b"ZQZQ"))
    sound = tmp_path / "take.wav"
    with wave.open(str(sound), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(1600))
    sound.write_bytes(sound.read_bytes()[:20] + b"ZQ" + sound.read_bytes()[22:])  # the format's tag
    for read, path in ((tj.open_recording, video), (read_sound, sound)):
        with pytest.raises(tj.InputError, match=f"{path.name} has a codec"):
            read(path)


@pytest.mark.parametrize(
    "date", ["16/01/2015 14:39:09", "5/22/2019 12:35:56 PM", "2015-01-16 2:39:09 PM", "16.01.2015 14.39.09"]
)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_prompt_is_the_line_above_the_date(tmp_path, date, encoding):
    path = tmp_path / "take.txt"
    path.write_bytes(f"\r\n12 säg, 10:30 igen\r\n{date}\r\nA client,".encode(encoding))
    assert read_prompt(path) == ("12 säg, 10:30 igen", date)
    path.write_text("Notes on this take\nThe probe slipped")
    assert read_prompt(path) is None


def test_narrow_pixels_are_tracked_square_and_reported_as_stored(speech, tmp_path):
    video = write_video(
        tmp_path / "wide.mp4", speech.frames.repeat(2, 2), range(0, 960, 20), aspect=Fraction(1, 2)
    )
    contours = tj.track(video).contours
    assert mean_msd((contours - [0.5, 0]) / [2, 1], speech.contours) < 1.7


def test_images_come_in_natural_order_and_must_match_in_size(tmp_path):
    for name in ("img10.png", "img2.PNG", "Img1.jpg"):
        Image.new("RGB", (64, 48)).save(tmp_path / name, "PNG")
    (tmp_path / "._img2.png").write_bytes(b"left by macOS")
    assert [frame.image for frame in tj.open_recording(tmp_path).frames()] == [
        "Img1.jpg",
        "img2.PNG",
        "img10.png",
    ]
    Image.new("L", (64, 64)).save(tmp_path / "img11.png")
    with pytest.raises(tj.InputError, match=r"img11\.png differs in size"):
        list(tj.open_recording(tmp_path).frames())


def test_labels_with_a_stray_click_are_left_out_and_incomplete_ones_kept(lessons, tmp_path):
    landmarks = lessons.landmarks.copy()
    landmarks[3, 5] += 90
    landmarks[4, 0] = np.nan
    labels = tj.read_labels(write_deeplabcut(tmp_path / "speaker", lessons.frames, landmarks))
    assert (labels.skipped, labels.frames.tolist()) == (1, [0, 1, 2, *range(4, 20)])
    np.testing.assert_allclose(labels.contours, np.delete(landmarks, 3, 0)[:, :11], atol=1e-3)


def test_a_column_of_notes_does_not_disturb_labels_and_a_stray_row_is_named(lessons, tmp_path):
    path = write_deeplabcut(tmp_path / "speaker", lessons.frames[:3], lessons.landmarks[:3])
    path.write_text(path.read_text().replace("\n", ",checked\n"))
    assert tj.read_contours(path).columns["image"].tolist() == ["img0.png", "img1.png", "img2.png"]
    path.write_text(path.read_text() + "Labelled in May\n")
    with pytest.raises(tj.InputError, match="line 7"):
        tj.read_contours(path)


def test_poses_are_read_as_spreadsheets_save_them(tmp_path):
    path = tmp_path / "poses.csv"
    path.write_text("Head poses\n\nFrame;X;Y;Angle\n1;0;0;0\n0;1,5;2;90\n;;;\n", "utf-16")
    poses = read_poses(path)
    np.testing.assert_allclose(poses.at(np.array([0]))[0], [[0, -1, 1.5], [1, 0, 2], [0, 0, 1]], atol=1e-9)
    with pytest.raises(tj.InputError, match="no pose for frame 2"):
        poses.at(np.arange(3))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("frames", [1, 8])
def test_the_fan_is_found_on_any_scanner_either_way_up(seed, frames, tmp_path):
    made = tj.simulate(
        frames, seed=seed, frame_rate=5.0, scanner=tj.Scanner.at_random(np.random.default_rng(seed))
    )
    upright, surround = seed % 2 == 0, 255 * (seed % 3 == 0)
    for number, frame in enumerate(made.frames):
        shown = np.where(frame == 0, surround, frame).astype(np.uint8)
        Image.fromarray(shown if upright else shown[::-1]).save(tmp_path / f"{number}.png")
    fan = survey(tj.open_recording(tmp_path)).fan
    assert fan.upright == upright
    apex_y = made.fan.apex_y if upright else 239 - made.fan.apex_y
    np.testing.assert_allclose([*fan.apex, fan.outer_radius], [159.5, apex_y, made.fan.outer_radius], atol=5)
    assert fan.half_angle == pytest.approx(made.fan.half_angle, abs=0.04)
