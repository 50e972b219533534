import functools
import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import tongue_jax as tj
from tongue_jax.shape.error_bars import REGION_90, squared_radii
from tongue_jax.shape.imputation import impute
from tongue_jax.shape.predictors import coordinates_of, predict, spline_predictor
from tongue_jax.shape.rbf import fit_rbf

# There, sums come in no fixed order.
ON_GPU = jax.default_backend() == "gpu"
LANDMARKS = (3, 10, 16, 22)
TRAINING, TEST = tj.simulate_contours(250), tj.simulate_contours(200, seed=1)
train = functools.partial(tj.train_shape_model, centres=30)


def error(model, landmarks=None):
    found = tj.reconstruct(model, TEST[:, model.landmarks] if landmarks is None else landmarks)
    return np.linalg.norm(found.contours - TEST, axis=2).mean()


def with_gaps(share, spare=LANDMARKS):
    lost = np.random.default_rng(0).random(TRAINING.shape[:2]) < share
    lost[:, list(spare)] = False
    return np.where(lost[..., None], np.nan, TRAINING)


@pytest.fixture(scope="module")
def model():
    return train(TRAINING, LANDMARKS)


def test_each_point_solves_its_own_ridge_problem_and_knows_its_left_out_error():
    contours = with_gaps(0.6)
    fit = fit_rbf(contours[:, LANDMARKS], contours, centres=30, width=20.0, ridge=1e-3)
    inputs = contours[:, LANDMARKS].reshape(len(contours), -1)
    design = np.c_[np.ones(len(inputs)), np.exp(-0.5 * cdist(inputs, fit.predictor.centres) ** 2 / 20**2)]
    penalty = np.diag(np.r_[0, np.full(30, 1e-3)])

    def solved(rows):
        return np.linalg.solve(design[rows].T @ design[rows] + penalty, design[rows].T @ contours[rows, 7])

    rows = np.flatnonzero(np.isfinite(contours[:, 7, 0]))
    np.testing.assert_allclose(
        predict(fit.predictor, contours[:, LANDMARKS])[:, 7], design @ solved(rows), atol=1e-5
    )
    left_out = contours[rows[0], 7] - design[rows[0]] @ solved(rows[1:])
    np.testing.assert_allclose(fit.held_out[list(fit.sample).index(rows[0]), 7], left_out, atol=1e-5)


def test_the_rbf_beats_the_linear_predictor_which_beats_the_spline(model):
    linear, spline = (train(TRAINING, LANDMARKS, method=method) for method in ("linear", "spline"))
    assert error(model) < error(linear) < error(spline)
    assert not jax.config.jax_enable_x64


def test_cross_validation_avoids_bad_settings_and_refinement_repairs_them(model):
    narrow = train(TRAINING, LANDMARKS, width=3.0, ridge=1e-3)
    assert (
        error(model)
        < error(train(TRAINING, LANDMARKS, width=3.0, ridge=1e-3, refine_steps=20))
        < error(narrow)
    )


def test_missing_points_cost_little_unless_the_mean_fills_them(model):
    direct, mean = (error(train(with_gaps(0.6), LANDMARKS, missing=way)) for way in ("direct", "mean"))
    assert direct < error(model) + 0.05 < mean
    assert error(train(with_gaps(0.6, spare=()), LANDMARKS)) < error(model) + 0.1


def test_a_point_in_only_one_contour_has_a_wide_error_bar_and_spoils_no_other(model):
    contours = TRAINING.copy()
    contours[1:, 0] = np.nan
    rare = train(contours, LANDMARKS)
    weights, expected = rare.predictor.weights[:, 2:], model.predictor.weights[:, 2:]
    np.testing.assert_allclose(weights, expected, rtol=1e-3, atol=0.01 if ON_GPU else 0)
    found = tj.reconstruct(rare, TEST[:, LANDMARKS])
    assert found.sd[:, 1:].max() < 1 < found.sd[:, 0].min()


def test_contours_that_are_given_twice_count_once(model):
    twice = train(np.repeat(TRAINING, 2, axis=0), LANDMARKS)
    np.testing.assert_allclose(twice.errors, model.errors, atol=1e-7 if ON_GPU else 0)


@given(st.sets(st.integers(0, 23), min_size=2))
def test_splines_keep_a_straight_line_straight(points):
    points, line = sorted(points), np.outer(np.arange(24.0), [2, -1])[None]
    np.testing.assert_allclose(
        impute(np.where(np.isin(range(24), points)[:, None], line, np.nan), "spline"), line, atol=1e-8
    )
    spline = spline_predictor(points, 24)
    np.testing.assert_allclose(line[0, points].ravel() @ spline.linear, line.ravel(), atol=1e-8)


def test_a_lost_landmark_costs_no_more_than_never_having_it(model):
    landmarks = TEST[:, LANDMARKS].copy()
    landmarks[:, 1] = np.nan
    assert error(model, landmarks) < 1.1 * error(train(TRAINING, (3, 16, 22)))
    for found in (tj.reconstruct(model, TEST[:, LANDMARKS]), tj.reconstruct(model, landmarks)):
        inside = squared_radii(found.contours - TEST, found.covariances) < REGION_90
        assert 0.85 < np.delete(inside, LANDMARKS, axis=1).mean() < 0.95


def test_a_frame_without_landmarks_is_empty_and_leaves_the_others_alone(model):
    landmarks = TEST[:3, LANDMARKS].copy()
    landmarks[1] = np.nan
    found = tj.reconstruct(model, landmarks)
    assert np.isnan(found.contours[1]).all() and np.isnan(found.sd[1]).all()
    np.testing.assert_allclose(found.contours[::2], predict(model.predictor, landmarks[::2]))


def test_landmarks_in_other_coordinates_are_warned_of(model):
    with pytest.warns(tj.ShapeWarning, match="cannot be trusted"):
        tj.reconstruct(model, TEST[:, LANDMARKS] + 50)


def test_coinciding_landmarks_give_a_sound_model():
    contours = TRAINING.copy()
    contours[:, 10] = contours[:, 16]
    found = tj.reconstruct(train(contours, LANDMARKS), contours[:, LANDMARKS])
    assert np.abs(found.contours - contours).mean() < 1 and np.isfinite(found.sd).all()


def test_the_best_landmarks_are_those_of_a_search_of_all(model):
    covariance = model.covariance

    def left(points):
        given = coordinates_of(points)
        gain = np.linalg.solve(covariance[np.ix_(given, given)] + 0.01 * np.eye(6), covariance[given])
        return np.trace(covariance - covariance[:, given] @ gain)

    assert tj.best_landmarks(model, 3, range(8, 23)).landmarks == min(
        itertools.combinations(range(8, 23), 3), key=left
    )


@pytest.mark.parametrize(
    ("contours", "landmarks", "settings", "message"),
    [
        (TRAINING[:2], LANDMARKS, {}, "at least 3 contours"),
        (TRAINING[0], LANDMARKS, {}, "shape"),
        (TRAINING * 1000, LANDMARKS, {}, "in mm"),
        (TRAINING[[0] * 9], LANDMARKS, {}, "are 1 without repeats"),
        (np.where(np.arange(24)[:, None] == 4, TRAINING, TRAINING[0]), LANDMARKS, {}, "same in every"),
        ([TRAINING[0], TRAINING[1, :20], TRAINING[2]], LANDMARKS, {}, "as many points"),
        (np.where(np.arange(24)[:, None] == 4, np.nan, TRAINING), LANDMARKS, {}, "No contour has point 4"),
        (TRAINING, (5, 5, 9), {}, "repeat"),
        (TRAINING, (5, 24), {}, "0 .root. to 23"),
        (TRAINING, (5,), {}, "at least two"),
        (TRAINING, LANDMARKS, {"width": -1.0}, "width"),
        (TRAINING, LANDMARKS, {"centres": 10**6}, "centres"),
    ],
)
def test_bad_input_is_explained(contours, landmarks, settings, message):
    with pytest.raises(tj.InputError, match=message):
        train(contours, landmarks, **settings)


def test_qins_contours_from_three_landmarks(data):
    contours = tj.read_contours(data / "qin-2010/dat/tongue.mat").points("mm")
    found = tj.reconstruct(tj.train_shape_model(contours[:4000], [5, 15, 22]), contours[4000:, [5, 15, 22]])
    assert np.linalg.norm(found.contours - contours[4000:], axis=2).mean() < 0.43
