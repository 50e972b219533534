import jax
import numpy as np
import pytest
from helpers import labelled, mean_msd
from hypothesis import given
from hypothesis import strategies as st

import tongue_jax as tj
from tongue_jax.geometry.contours import normals
from tongue_jax.lab import ultrasound
from tongue_jax.pretrained import TRACKER
from tongue_jax.tracking.network.augment import View
from tongue_jax.tracking.network.calibration import errors_and_sd
from tongue_jax.tracking.network.refiner import HEIGHTS, new_refiner, strip_along
from tongue_jax.tracking.network.refiner_training import fit_refiner, mistake_in
from tongue_jax.workflows.network_examples import labelled_examples

MODEL = tj.load_model(TRACKER)
CENTRE = np.float32([48, 60])
RADII = np.linalg.norm(np.mgrid[:96, :80].T - CENTRE, axis=2).astype(np.float32)
MISTAKE = jax.jit(mistake_in)


def arc(radius, turn=0.0):
    angles = np.linspace(-1, 1, 11) + turn
    return np.float32(CENTRE + radius * np.column_stack([np.sin(angles), -np.cos(angles)]))


def view_of(tongue, weights=1.0):
    labelled = np.ones((14, 2), np.float32) * np.reshape(weights, (-1, 1))
    return View(RADII, np.vstack([tongue, np.zeros((3, 2), np.float32)]), labelled, np.array(0))


def raised(contours, pixels):
    return contours + pixels * np.asarray(jax.vmap(normals)(contours))


def test_the_strip_runs_across_the_contour_and_out_of_the_tongue():
    np.testing.assert_allclose(jax.jit(strip_along)(RADII, arc(35)), np.tile(HEIGHTS, (31, 1)), atol=0.05)


@given(st.floats(-3, 3), st.floats(-0.1, 0.1))
def test_a_mistake_is_the_distance_between_curves_however_the_landmarks_slide(gap, turn):
    found = MISTAKE(view_of(arc(35 + gap, turn)), arc(35), np.ones(11, np.float32))
    assert found.weights.sum() >= 28
    np.testing.assert_allclose(found.offsets[found.weights > 0], gap, atol=0.1)


def test_what_is_unlabelled_or_past_the_labels_end_teaches_nothing():
    found = MISTAKE(view_of(arc(35, -0.4), np.arange(14) >= 5), arc(35), np.ones(11, np.float32))
    # The landmarks lie two places further on than the label's.
    assert not found.weights[(found.positions < 1.8) | (found.positions > 8.1)].any()
    np.testing.assert_allclose(found.weights[(found.positions > 3.2) & (found.positions < 7.8)], 1)


def test_a_refiner_learns_to_undo_a_networks_error_on_other_frames(lessons, speech):
    taught, unseen = (
        labelled_examples(ultrasound.labelled(made._replace(landmarks=made.landmarks - [0, 4])))
        for made in (lessons, speech)
    )
    before, after = (
        errors_and_sd(MODEL.network, refiner, unseen)[0][:, 3:9, 0].mean()
        for refiner in (new_refiner(), fit_refiner(MODEL.network, taught, 150, 0))
    )
    assert after < 0.4 * before


@pytest.mark.parametrize("ends", [(-3, -3), (6, 6), (-3, 5)])
def test_a_habit_is_learned_in_full_and_not_twice_and_hides_no_band(lessons, speech, ends, tmp_path):
    pixels = np.linspace(*ends, speech.contours.shape[1])[:, None]
    labels = labelled(lessons, raised(lessons.contours, pixels))
    tj.save_model(tj.adapt(labels, steps=20), tmp_path / "once")
    seen = tj.track(speech.frames).visible.mean()
    for model in (tmp_path / "once", tj.adapt(labels, tmp_path / "once", steps=20)):
        tracking = tj.track(speech.frames, model)
        assert mean_msd(tracking.contours, raised(speech.contours, pixels)) < 1.6
        assert tracking.visible.mean() == pytest.approx(seen, abs=0.1)
