"""On the public recordings. The limits are looser than the benchmarks': they only catch faults."""

import os
import runpy

import numpy as np
import pytest
from helpers import mean_msd, run
from scipy.spatial.distance import cdist

import tongue_jax as tj
from tongue_jax.workflows.scene import survey

LABELS = "dlc-speech/Ultrasound/labeled-data/{}/CollectedData_AW.csv"


def test_an_appearance_model_learns_a_real_speaker_from_half_the_labels(data):
    labels = tj.read_labels(data / LABELS.format("Ultrax_TD_003"))
    model, rest = tj.train_aam(labels.select(slice(0, None, 2))), labels.select(slice(1, None, 2))
    tracking = tj.track(data / "dlc-speech/Ultrasound/videos/Ultrax_TD_003.avi", model)
    assert mean_msd(tracking.contours[rest.frames], rest.contours) < 2.5


@pytest.mark.parametrize("folder", ["UTI_Test_Set_COMBINED_ALL", "Ultrax_TD_004"])
def test_evaluate_agrees_with_the_independent_scorer(data, tmp_path, folder):
    if "TONGUE_JAX_SCORER" not in os.environ:
        pytest.skip("TONGUE_JAX_SCORER is not set")
    scorer, labels = runpy.run_path(os.environ["TONGUE_JAX_SCORER"]), data / LABELS.format(folder)
    video = data / f"dlc-speech/Ultrasound/videos/{folder}.avi"
    run("track", *([video] if video.exists() else [labels.parent, "--stills"]), "--out", tmp_path)
    table = tmp_path / f"{folder}.csv"
    expected = scorer["errors_px"](scorer["read_labels"](labels), scorer["read_tracked"]([table]))
    np.testing.assert_allclose(
        tj.evaluate(table, labels).frames["msd_px"], list(expected.values()), atol=1e-6
    )
    assert np.mean(list(expected.values())) < 2.5


@pytest.mark.parametrize(
    ("folder", "apex_y", "degrees"),
    [("TaL_1to8004", 232.5, 90), ("TaL_1to8009", 232.5, 90), ("Ultrax_TD_001", 206.2, 135)],
)
def test_the_fan_of_one_still_or_of_many_is_the_published_one(data, folder, apex_y, degrees):
    images = (data / LABELS.format(folder)).parent
    for source in (images, min(images.glob("*.png"))):
        fan = survey(tj.open_recording(source)).fan
        np.testing.assert_allclose(
            [*fan.apex, np.degrees(2 * fan.half_angle)], [159.6, apex_y, degrees], atol=4
        )


def test_other_scanners_need_no_options_unless_two_planes_are_shown(data):
    clips = data / "deepedge-clips" / "Examples"
    for name, tip in (
        ("test_Telemed_MC42R20.mp4", "right"),
        ("test_Ultrasonix-SonixTouch_C9_5_10.avi", "left"),
    ):
        tracking = tj.track(clips / name)
        assert tracking.setup.tip == tip
        assert np.isfinite(tracking.contours).all()
    with pytest.raises(tj.InputError, match="two fans"):
        tj.track(clips / "test_X6-1_xplane_MT_do_loll.mp4")


def test_a_raw_recording_is_tracked_where_aaa_is_confident(data):
    raw = data / "satkit/recorded_data/spline_test_token2/File156.ult"
    ours, theirs = (
        tj.track(raw, points=200).contours_mm,
        tj.read_contours(raw.with_name("File156_splines.csv")),
    )
    distances = [
        cdist(theirs.mm[row][theirs.confidence[row] > 0.5], ours[row]).min(1) for row in theirs.frames
    ]
    assert np.concatenate(distances).mean() < 1.6
