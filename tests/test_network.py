import dataclasses

import equinox as eqx
import jax
import numpy as np
import pytest
from helpers import labelled, mean_msd, run, write_deeplabcut
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import tongue_jax as tj
from tongue_jax.arrays import BATCH
from tongue_jax.geometry.contours import crosses_itself
from tongue_jax.lab import ultrasound
from tongue_jax.linear import full_precision
from tongue_jax.pretrained import TRACKER
from tongue_jax.simulation.speech import tap
from tongue_jax.tracking.network import training
from tongue_jax.tracking.network.augment import Luck, augment, plain_view
from tongue_jax.tracking.network.calibration import calibration, errors_and_sd
from tongue_jax.tracking.network.evidence import (
    Evidence,
    landmark_axes,
    read_evidence,
)
from tongue_jax.tracking.network.examples import Examples
from tongue_jax.tracking.network.layers import CELL, NO_TONGUE, Layer, new_network
from tongue_jax.tracking.network.model import conclude, fuse
from tongue_jax.tracking.network.reading import read_frames
from tongue_jax.tracking.network.smoothing import NEIGHBOURS, smooth
from tongue_jax.tracking.network.winograd import WinogradLayer, quickened
from tongue_jax.workflows import measuring, streaming, train_network
from tongue_jax.workflows.network_examples import labelled_examples

MODEL = tj.load_model(TRACKER)
MEAN = np.concatenate([MODEL.prior.mean.reshape(11, 2), [[30, 70], [70, 70], [68, 60]]]).astype(np.float32)
PRESENT = np.log(np.float32([0.98, 0.01, 0.01]))
CONCLUDE = jax.jit(lambda evidence: conclude(MODEL, evidence, np.full(31, 2.0), 40))


@pytest.fixture(scope="module")
def plain(speech):
    return tj.track(speech.frames, frame_rate=60.0)


def test_the_bundled_model_is_small_and_tracks_an_unseen_speaker(plain, speech):
    assert TRACKER.stat().st_size < 3e6
    assert mean_msd(plain.contours, speech.contours) < 1.6
    assert plain.landmarks.shape == (48, 14, 2)
    np.testing.assert_allclose(plain.landmarks[:, [0, 10]], plain.contours[:, [0, -1]], atol=0.01)
    assert plain.sd[~plain.visible].mean() > 1.2 * plain.sd[plain.visible].mean()


@pytest.mark.parametrize("size", [(5, 6), (10, 12)])
def test_winograd_gives_the_sum_over_each_neighbourhood(size):
    layer = MODEL.network.coarse[0]
    maps = np.random.default_rng(0).normal(size=(*size, 2, 64)).astype(np.float32)
    padded = np.pad(maps, [(1, 1), (1, 1), (0, 0), (0, 0)])
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))
    expected = np.einsum("hwfcij,ijco->hwfo", around, layer.weights.reshape(3, 3, 64, 64)) + layer.bias
    np.testing.assert_allclose(
        jax.jit(WinogradLayer.convolve)(WinogradLayer.of(layer), maps), expected, atol=1e-3
    )


@pytest.mark.parametrize(("size", "before"), [(2, 0), (3, 1)])
def test_a_convolution_takes_its_size_from_its_weights(size, before):
    random = np.random.default_rng(0)
    maps, kernel = (
        np.float32(random.normal(size=(4, 5, 2, 16))),
        np.float32(random.normal(size=(size, size, 16, 3))),
    )
    padded = np.pad(maps, [(before, 1), (before, 1), (0, 0), (0, 0)])
    around = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (0, 1))
    found = Layer(kernel.reshape(-1, 3), np.ones(3, np.float32)).convolve(jax.numpy.asarray(maps))
    np.testing.assert_allclose(found, np.einsum("hwfcij,ijco->hwfo", around, kernel) + 1, atol=0.05)


@full_precision
def test_tracking_reads_a_frame_among_others_as_training_reads_it_alone(speech):
    pictures, inside = np.float32(speech.frames[:BATCH, 20:180:2, 64:256:2]), np.ones((80, 96), np.float32)
    quick = read_frames(quickened(MODEL.network), MODEL.refiner, pictures, inside)[0]
    trained = read_frames(MODEL.network, MODEL.refiner, pictures[3:4], inside)[0]
    for batch, one in zip(quick, trained, strict=True):
        np.testing.assert_allclose(batch[3], one[0], atol=2e-3)


def on_a_page(frame, shade):
    page = Image.new("L", (520, 360), shade)
    page.paste(Image.fromarray(np.where(frame == 0, shade, frame).astype(np.uint8)), (130, 70))
    ImageDraw.Draw(page).multiline_text((8, 8), "MI 0.9   TIS 0.2\nGain 54%\n" * 8, 0)
    return np.asarray(page)


@pytest.mark.parametrize(
    ("alter", "restore", "tip"),
    [
        (np.fliplr, lambda points: points * [-1, 1] + [319, 0], "left"),
        (np.flipud, lambda points: points * [1, -1] + [0, 239], "right"),
        (lambda frame: frame.repeat(2, 0).repeat(2, 1), lambda points: (points - 0.5) / 2, "right"),
        (lambda frame: on_a_page(frame, 255), lambda points: points - [130, 70], "right"),
        (lambda frame: on_a_page(frame, 128), lambda points: points - [130, 70], "right"),
    ],
    ids=["mirrored", "upside down", "doubled", "white page", "grey page"],
)
def test_the_layout_of_the_screen_does_not_matter(plain, speech, alter, restore, tip):
    tracking = tj.track(np.stack([alter(frame) for frame in speech.frames]), frame_rate=60.0)
    assert tracking.setup.tip == tip
    assert mean_msd(restore(tracking.contours), plain.contours) < 0.7
    assert np.abs(restore(tracking.contours)[:, -1] - plain.contours[:, -1]).mean() < 3


@pytest.mark.parametrize("different", [2, 3])
def test_the_fan_is_found_in_a_few_frames_that_repeat(speech, different):
    fan = tj.track(speech.frames[np.arange(32) % different * 16]).setup.fan
    np.testing.assert_allclose(
        [*fan.apex, fan.outer_radius], [*speech.fan.apex, speech.fan.outer_radius], atol=6
    )


def test_two_fans_are_asked_about_and_a_region_settles_it(plain, speech):
    frames = np.concatenate([speech.frames[::-1, :, ::-1], speech.frames], axis=2)
    with pytest.raises(tj.InputError, match=r"two fans.*--region 3\d\d,0,640,240"):
        tj.track(frames)
    tracking = tj.track(frames, region="320,0,640,240", frame_rate=60.0)
    assert mean_msd(tracking.contours - [320, 0], plain.contours) < 0.7


def test_stills_from_two_sources_in_one_folder_get_a_set_up_each(speech, tmp_path):
    for number, frame in enumerate(speech.frames[::4]):
        Image.fromarray(frame).save(tmp_path / f"anna-{number}.png")
        Image.fromarray(frame[::-1, ::-1]).save(tmp_path / f"ben-{number}.png")
    tracking = tj.track(tmp_path, stills=True, mm_per_pixel=0.45)
    assert tracking.frames.tolist() == list(range(24))
    np.testing.assert_allclose(tracking.contours_mm[12:], tracking.contours_mm[:12], atol=1)


def test_the_fan_and_the_side_can_be_overridden(speech):
    setup = tj.track(speech.frames[:4], fan="160,230,40,220,80", tip="left").setup
    assert (setup.tip, setup.fan.apex_y, setup.fan.half_angle) == ("left", 230, pytest.approx(np.radians(40)))


def test_frames_without_a_tongue_get_no_contour(speech):
    frames = speech.frames.copy()
    frames[:4] = tj.simulate(4, speaker=3, tongue=False).frames
    frames[4], frames[5] = 0, np.random.default_rng(0).integers(0, 255, (240, 320))
    tracking = tj.track(frames, frame_rate=60.0)
    assert np.flatnonzero(np.isnan(tracking.contours).any((1, 2))).tolist() == list(range(6))
    assert not tracking.visible[:6].any()
    assert not tracking.quality[:6].any()


def test_quality_follows_the_deviation_along_the_contour_and_the_chance_of_a_tongue():
    def estimate(doubtful, classes=PRESENT):
        sd = np.full((14, 2), 0.5, np.float32)
        sd[doubtful, 0] = 1.5
        return jax.device_get(CONCLUDE(Evidence(MEAN, sd, classes)))

    # Landmarks crowd towards the tip, so as many stand for less of the contour there.
    sure, tip, root = estimate([]), estimate([8, 9]), estimate([1, 2])
    assert sure.quality > tip.quality > root.quality
    for each in (sure, tip, root):
        assert each.quality == pytest.approx(0.99 * 0.5 ** (each.sd.mean() / 1.8) ** 2, abs=0.015)
    assert estimate([], np.log(np.float32([0.3, 0.03, 0.67]))).quality == pytest.approx(
        sure.quality / 3, 1e-3
    )


def test_fusion_is_the_gaussian_posterior():
    random = np.random.default_rng(0)
    points, sd = MEAN + random.normal(0, 0.7, (14, 2)), random.uniform(0.5, 2, (14, 2))
    evidence = Evidence(points, sd, PRESENT)
    axes = np.asarray(landmark_axes(evidence.points))[:11]
    noise = np.zeros((11, 2, 11, 2))
    for point in range(11):
        noise[point, :, point] = axes[point].T * (0.6 * evidence.sd[point]) ** 2 @ axes[point]
    prior = MODEL.prior.modes @ MODEL.prior.modes.T
    surprise = evidence.points[:11].ravel() - MODEL.prior.mean
    expected = MODEL.prior.mean + prior @ np.linalg.solve(prior + noise.reshape(22, 22), surprise)
    np.testing.assert_allclose(np.ravel(jax.jit(fuse)(MODEL.prior, evidence)[0]), expected, atol=0.01)


@given(st.integers(0, 2**31), st.floats(3, 40))
def test_no_evidence_however_wild_gives_a_crossed_contour(seed, wildness):
    points = MEAN + np.random.default_rng(seed).normal(0, wildness, (14, 2)).astype(np.float32)
    contour = CONCLUDE(Evidence(points, np.full((14, 2), 0.3, np.float32), PRESENT)).contour
    assert np.isfinite(contour).all()
    assert not crosses_itself(contour)


def test_smoothing_removes_jitter_at_a_high_frame_rate_and_nothing_at_a_low_one():
    points = MEAN + np.random.default_rng(0).normal(0, 0.25, (100, 14, 2))
    evidence = Evidence(points, np.ones((100, 14, 2)), np.tile(PRESENT, (100, 1)))
    fast, slow, untimed = (
        jax.jit(smooth)(evidence, np.arange(100) / rate).points for rate in (120, 5, np.nan)
    )
    assert np.std(fast - MEAN) < 0.17
    for unchanged in (slow, untimed):
        np.testing.assert_allclose(unchanged, points[NEIGHBOURS:-NEIGHBOURS], atol=1e-3)


def test_smoothing_steadies_landmarks_that_slide_and_keeps_as_large_a_step_across():
    across, along = np.moveaxis(landmark_axes(MEAN), 1, 0)
    sd, blip = np.broadcast_to([0.3, 2.5], (9, 14, 2)), np.eye(9)[4, :, None, None] * 1.5

    def kept(direction):
        evidence = Evidence(MEAN + blip * direction, sd, np.tile(PRESENT, (9, 1)))
        return np.sum((smooth(evidence, np.arange(9) / 120).points[0] - MEAN) * direction, 1) / 1.5

    assert kept(across).min() > 0.99
    assert kept(along).max() < 0.5


@full_precision
def test_smoothing_a_long_stretch_gives_the_same_compiled_and_step_by_step():
    random = np.random.default_rng(0)
    points, sd = MEAN + random.normal(0, 0.5, (520, 14, 2)), random.uniform(0.3, 2, (520, 14, 2))
    given = Evidence(points, sd, np.tile(PRESENT, (520, 1))), np.arange(520) / 120
    np.testing.assert_allclose(jax.jit(smooth)(*given).points, smooth(*given).points, atol=1e-3)


def test_a_tap_keeps_its_height():
    made = tj.simulate(41, frame_rate=120.0, movement=tap(41, 120.0, 0.03, 6.0))

    def height(contours):
        tops = [-np.interp(made.landmarks[0, 9, 0], *contour[len(contour) // 2 :].T) for contour in contours]
        return tops[20] - np.median(tops)

    assert height(tj.track(made.frames, frame_rate=120.0).contours) > 0.85 * height(made.contours)


def test_where_the_stream_is_cut_makes_no_difference(plain, speech, monkeypatch):
    monkeypatch.setattr(streaming, "STRETCH", 20)
    monkeypatch.setattr(measuring, "GROUP_PIXELS", 1)
    monkeypatch.setattr(measuring, "SHORT_RECORDING", 0)
    cut = tj.track(speech.frames, frame_rate=60.0)
    assert cut.frames.tolist() == list(range(48))
    np.testing.assert_allclose(cut.contours, plain.contours, atol=0.01)


def test_live_tracking_gives_what_stills_do(speech):
    live, stills = tj.LiveTracker(speech.frames), tj.track(speech.frames, stills=True)
    np.testing.assert_allclose(live.track(speech.frames[7]).contours[0], stills.contours[7], atol=0.02)
    with pytest.raises(tj.InputError, match="shape"):
        live.track(speech.frames[7, :100])


def test_augmentation_moves_the_landmarks_with_the_picture():
    spots = np.float32([[90 + 20 * (number % 5), 80 + 22 * (number // 5)] for number in range(14)])
    x, y = np.meshgrid(np.arange(256), np.arange(208))
    canvas = 200 * np.exp(-((x - spots[7, 0]) ** 2 + (y - spots[7, 1]) ** 2) / 12)
    fan = np.float32([128, 400, 10, 500, 1.2])
    example = Examples(canvas.astype(np.uint8), spots, np.ones((14, 2), np.float32), fan, np.array(True))
    views = jax.jit(jax.vmap(lambda luck: augment(example, example, luck)))(
        Luck.draw(np.random.default_rng(0), 12)
    )
    upright = np.flatnonzero(views.kind == 0)
    assert len(upright) > 6
    for picture, landmarks in zip(views.picture[upright], views.landmarks[upright], strict=True):
        weights = np.maximum(picture - 0.4 * picture.max(), 0)
        centre = np.tensordot(weights, np.mgrid[:96, :80].T, 2) / weights.sum()
        np.testing.assert_allclose(centre, landmarks[7], atol=0.4)


def test_calibration_recovers_a_planted_factor():
    random = np.random.default_rng(0)
    sd = random.uniform(0.5, 2, (2000, 11, 2))
    np.testing.assert_allclose(calibration(np.abs(random.normal(0, sd * [1.5, 3])), sd), [1.5, 3], rtol=0.03)


def test_adapting_learns_a_tracers_habit_from_partial_traces(plain, lessons, speech):
    habit = np.array([0, -4.0])
    labels = labelled(lessons, lessons.contours[:, 14:56] + habit).select(slice(10))
    adapted = tj.track(speech.frames, tj.adapt(labels, steps=60), frame_rate=60.0)
    assert mean_msd(adapted.contours, speech.contours + habit) < 0.7 * mean_msd(
        plain.contours, speech.contours + habit
    )


def test_adapting_teaches_no_refusals(lessons, monkeypatch):
    descend, kinds = training._descend, []

    def watched(state, views, *others):
        kinds.extend(views.kind.tolist())
        return descend(state, views, *others)

    monkeypatch.setattr(training, "_descend", watched)
    tj.adapt(ultrasound.labelled(lessons), steps=15)
    assert len(kinds) > 200 and NO_TONGUE not in kinds


def test_frames_that_an_adapted_network_refuses_are_left_to_the_original(speech):
    empty, lost = tj.simulate(48, speaker=3, tongue=False).frames, np.linspace(-1, 1.2, 48).clip(0, 1)
    fading = (speech.frames + lost[:, None, None] * (empty - speech.frames.astype(float))).astype(np.uint8)
    # It is quicker to refuse, and puts the hyoid ten samples lower.
    votes = np.array(MODEL.network.vote.bias).reshape(14, 5)
    votes[11, 2] += 10 / CELL
    drifted = eqx.tree_at(
        lambda old: (old.network.classify.bias, old.network.vote.bias),
        MODEL,
        (MODEL.network.classify.bias + np.float32([0, 0, 4]), votes.ravel()),
    )
    before, alone, backed = (
        tj.track(fading, model, stills=True).landmarks[:, 11, 1]
        for model in (MODEL, drifted, dataclasses.replace(drifted, original=MODEL.network))
    )
    assert np.isnan(alone).sum() > np.isnan(before).sum() > 0
    np.testing.assert_allclose(backed, np.where(np.isnan(alone), before, alone), atol=1)


def test_adapting_twice_keeps_the_first_network_as_the_original(lessons, tmp_path):
    labels = ultrasound.labelled(lessons)
    tj.save_model(tj.adapt(labels, steps=2), tmp_path / "once")
    twice = tj.adapt(labels, tmp_path / "once", steps=2)
    assert eqx.tree_equal(twice.original, MODEL.network) and not eqx.tree_equal(twice.network, MODEL.network)


def test_a_network_learns_its_teachers_mean_and_not_the_labels(lessons):
    def lowered(samples):
        """A teacher whose every vote lies this much lower."""
        bias = MODEL.network.vote.bias + np.tile(np.float32([0, 0, samples / CELL, 0, 0]), 14)
        return eqx.tree_at(lambda model: model.network.vote.bias, MODEL, bias)

    labels = ultrasound.labelled(lessons)
    windows = jax.vmap(plain_view)(labelled_examples(labels)).picture
    pupil = tj.train_network(labels, steps=120, teachers=[lowered(2), lowered(14)])
    plain, taught = (jax.jit(read_evidence)(model.network, windows).points for model in (MODEL, pupil))
    np.testing.assert_allclose(np.mean(taught - plain, (0, 1)), [0, 8], atol=2.5)


def test_training_resumes_to_the_same_model_and_learns(lessons, tmp_path, monkeypatch):
    labels = write_deeplabcut(tmp_path / "speaker", lessons.frames, lessons.landmarks)
    monkeypatch.setattr(train_network, "CHECKPOINT_STEPS", 20)
    seen = []

    def interrupt(done, total):
        seen.append(done)
        if len(seen) == 45:
            raise KeyboardInterrupt

    checkpoint = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        tj.train_network(labels, steps=60, checkpoint=checkpoint, progress=interrupt)
    resumed = tj.train_network(labels, steps=60, checkpoint=checkpoint, progress=interrupt)
    assert seen[45:] == list(range(41, 61))
    run("train", labels, "--method", "network", "--steps", 60, "--out", tmp_path / "model")
    whole = tj.load_model(tmp_path / "model")
    if jax.default_backend() == "cpu":  # on a GPU, no two runs are the same
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), whole, resumed)
    examples = labelled_examples(tj.read_labels(labels))
    before, after = (
        errors_and_sd(network, whole.refiner, examples)[0].mean()
        for network in (new_network(0), whole.network)
    )
    assert after < 0.5 * before
    assert not list(tmp_path.glob(".checkpoint*"))
