"""The paper's adaptation: a reference speaker's predictor, carried over by affine maps."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg import block_diag

from tongue_jax.arrays import in_batches, padded_size, spread_rows
from tongue_jax.errors import require
from tongue_jax.geometry.registration import transform
from tongue_jax.shape.alignment import register_mean
from tongue_jax.shape.checks import ShapeWarning, checked_contours, require_apart
from tongue_jax.shape.error_bars import error_covariances
from tongue_jax.shape.imputation import Missing, completed, impute, smooth_covariance
from tongue_jax.shape.model import ShapeModel, examples_of
from tongue_jax.shape.objectives import MAX_STEPS, Evidence, fit_maps, global_objective, local_objective
from tongue_jax.shape.predictors import MappedPredictor, Predictor, double_precision, predict
from tongue_jax.shape.prior import gaussian
from tongue_jax.solvers import Method, Solution, Status

MapMethod = Literal["local", "global"]
# Chosen on validation recordings. Without whole contours, the weight is for each frame.
LOCAL_REGULARISER, GLOBAL_REGULARISER, LANDMARK_REGULARISER = 10.0, 1000.0, 10.0
MAX_CONTOURS = 1000
FOLDS = 5
# The global objective is content to shrink a speaker to a point.
COLLAPSE = 0.5


class Maps(NamedTuple):
    """Homogeneous matrices into the reference's space and out of it, for each of a batch of problems."""

    inward: Float[np.ndarray, "batch landmarks 3 3"]
    outward: Float[np.ndarray, "batch points 3 3"]
    status: Int[np.ndarray, " batch"]


def adapt_reference(
    reference: ShapeModel,
    contours: Any,
    *,
    method: MapMethod = "local",
    missing: Missing = "direct",
    regulariser: float | None = None,
    solver: Method = "lbfgs",
    max_steps: int = MAX_STEPS,
) -> ShapeModel:
    """Adapt a trained model to the speaker of `contours`, which have its points, in mm, with NaN for gaps.

    `global` fits one affine map; `local` goes on to one for each landmark and point. Contours that hold only
    landmarks get the global fit. Error bars come from five-fold cross-validation.
    """
    given = checked_contours(contours, 1)
    _check(reference, given, method, regulariser, max_steps)
    sample = spread_rows(impute(given, missing), MAX_CONTOURS)
    require_apart(sample, reference.landmarks)
    landmarks_only = np.isnan(np.delete(sample, reference.landmarks, axis=1)).all()
    if landmarks_only:
        method, regulariser = (
            "global",
            LANDMARK_REGULARISER * len(sample) if regulariser is None else regulariser,
        )
    inputs = _filled_landmarks(reference, sample)
    folds = 0 if landmarks_only or len(sample) == 1 else min(FOLDS, len(sample))
    # The contours that each draw leaves out: none from the first, and then each fold.
    held = np.arange(len(sample)) % max(folds, 1) == np.arange(-1, folds)[:, None]
    # Empty contours change nothing, and few distinct sizes mean few programs to compile.
    size = padded_size(len(sample))
    draws = np.full((len(held), size, *sample.shape[1:]), np.nan)
    draws[:, : len(sample)] = np.where(held[..., None, None], np.nan, sample)
    maps = fit_adaptations(
        reference,
        np.resize(inputs, (size, *inputs.shape[1:]))[None].repeat(len(draws), axis=0),
        draws,
        method=method,
        regulariser=regulariser,
        solver=solver,
        max_steps=max_steps,
    )
    if maps.status[0] != Status.CONVERGED:
        warnings.warn(
            f"The {solver} solver did not reach a sound minimum, so the model is the best one found before. "
            "Try --solver gauss-newton, more contours or a larger --regulariser.",
            ShapeWarning,
            stacklevel=2,
        )
    whole, *others = predictors_of(reference, maps)
    residuals = np.full_like(sample, np.nan)
    for predictor, rows in zip(others, held[1:], strict=True):
        residuals[rows] = (sample - predict(predictor, inputs))[rows]
    residuals[:, reference.landmarks] = inputs - predict(whole, inputs)[:, reference.landmarks]
    errors = error_covariances(residuals, reference.landmarks)
    outward = np.asarray(whole.outward)
    linear = block_diag(*outward[:, :2, :2])
    mean = np.ravel(transform(outward, reference.mean_contour[:, None]))
    prior = gaussian(mean, linear @ reference.covariance @ linear.T)
    return ShapeModel(reference.landmarks, whole, errors, prior, examples_of(inputs), method)


def predictors_of(reference: ShapeModel, maps: Maps) -> list[MappedPredictor]:
    assert isinstance(reference.predictor, Predictor)
    return [
        MappedPredictor(reference.predictor, *pair) for pair in zip(maps.inward, maps.outward, strict=True)
    ]


@double_precision
def fit_adaptations(
    reference: ShapeModel,
    landmarks: Float[np.ndarray, "batch contours landmarks 2"],
    contours: Float[np.ndarray, "batch contours points 2"],
    *,
    method: MapMethod = "local",
    regulariser: Float[np.ndarray, " batch"] | float | None = None,
    solver: Method = "lbfgs",
    max_steps: int = MAX_STEPS,
) -> Maps:
    """Many adaptations in one call: from a similarity to the global fit, and from that to the local one."""

    def solve(objective: Any, evidence: Evidence, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def fit(start: np.ndarray, *fields: np.ndarray) -> Solution:
            settings = {"objective": objective, "solver": solver, "max_steps": max_steps}
            return fit_maps(reference.predictor, Evidence(*fields), start, **settings)

        # Compiling costs more than solving a hundred, so every batch uses the program for one.
        found = in_batches(fit, starts, *evidence, size=1)
        parameters = np.asarray(found.parameters).reshape(starts.shape)
        return _matrices(parameters, np.asarray(evidence.pivots)), np.asarray(found.status)

    def weights(default: float, given: Any) -> np.ndarray:
        return np.full(len(contours), default if given is None else given, float)

    similarities = np.array([_similarity(reference, draw) for draw in contours])[:, None]
    pivots = landmarks.mean((1, 2))[:, None]
    weight = weights(GLOBAL_REGULARISER, regulariser if method == "global" else None)
    evidence = Evidence(landmarks, contours, pivots, weight)
    whole, status = solve(global_objective, evidence, _parameters(similarities, pivots))
    stretches = np.linalg.svd((whole @ np.linalg.inv(similarities))[:, 0, :2, :2], compute_uv=False)
    collapsed = stretches.min(1) < COLLAPSE
    whole[collapsed], status = similarities[collapsed], np.where(collapsed, Status.FAILED, status)
    inward = np.repeat(whole, landmarks.shape[2], axis=1)
    maps = Maps(inward, np.repeat(np.linalg.inv(whole), reference.points, axis=1), status)
    if method == "global":
        return maps
    evidence, starts = local_problems(
        reference, landmarks, contours, maps, weights(LOCAL_REGULARISER, regulariser)
    )
    each, status = solve(local_objective, evidence, starts)
    return Maps(each[:, : landmarks.shape[2]], each[:, landmarks.shape[2] :], status)


def _with_unseen_points(
    whole: MappedPredictor,
    landmarks: Float[np.ndarray, "contours landmarks 2"],
    contours: Float[np.ndarray, "contours points 2"],
) -> Float[np.ndarray, "contours points 2"]:
    """Hold a point that no contour has to the global fit, or its map is left behind as the others move."""
    present = np.isfinite(contours[..., :1])
    unseen = present.any(1, keepdims=True) & ~present.any(0)
    return np.where(unseen, predict(whole, landmarks), contours) if unseen.any() else contours


def local_problems(
    reference: ShapeModel,
    landmarks: Float[np.ndarray, "batch contours landmarks 2"],
    contours: Float[np.ndarray, "batch contours points 2"],
    start: Maps,
    regulariser: Float[np.ndarray, " batch"],
) -> tuple[Evidence, Float[np.ndarray, "batch maps 2 3"]]:
    """The evidence and starting parameters of `local_objective`, for a batch."""
    contours = np.array([*map(_with_unseen_points, predictors_of(reference, start), landmarks, contours)])
    mean = reference.mean_contour[None]
    pivots = np.concatenate([landmarks.mean(1), np.repeat(mean, len(contours), axis=0)], axis=1)
    starts = _parameters(np.concatenate([start.inward, start.outward], axis=1), pivots)
    return Evidence(landmarks, contours, pivots, regulariser), starts


def _parameters(
    matrices: Float[np.ndarray, "batch maps rows 3"], pivots: Float[np.ndarray, "batch maps 2"]
) -> Float[np.ndarray, "batch maps 2 3"]:
    """Maps about the origin as the objectives' maps about `pivots`. `_matrices` is the inverse."""
    parameters = matrices[..., :2, :].copy()
    parameters[..., 2] += np.einsum("...ab,...b->...a", matrices[..., :2, :2], pivots)
    return parameters


def _matrices(
    parameters: Float[np.ndarray, "batch maps 2 3"], pivots: Float[np.ndarray, "batch maps 2"]
) -> Float[np.ndarray, "batch maps 3 3"]:
    matrices = np.broadcast_to(np.eye(3), (*pivots.shape[:-1], 3, 3)).copy()
    matrices[..., :2, :] = _parameters(parameters, -pivots)
    return matrices


def _similarity(
    reference: ShapeModel, contours: Float[np.ndarray, "contours points 2"]
) -> Float[np.ndarray, "3 3"]:
    """From the speaker's space to the reference's."""
    matrix = register_mean(reference.mean_contour, contours)
    return np.linalg.inv(matrix)


def _filled_landmarks(
    reference: ShapeModel, contours: Float[np.ndarray, "contours points 2"]
) -> Float[np.ndarray, "contours landmarks 2"]:
    """The paper needs every landmark. A missing one is filled under the reference's prior, loosened."""
    gaps = np.isnan(contours[:, reference.landmarks]).any((1, 2))
    if not gaps.any():
        return contours[:, reference.landmarks]
    matrix = _similarity(reference, contours)
    loose = gaussian(
        np.asarray(reference.prior.mean), reference.covariance + smooth_covariance(reference.points)
    )
    filled = completed(np.asarray(transform(matrix, contours)), loose, gaps)
    return np.asarray(transform(np.linalg.inv(matrix), filled[:, reference.landmarks]))


def _check(
    reference: ShapeModel,
    contours: Float[np.ndarray, "contours points 2"],
    method: str,
    regulariser: float | None,
    max_steps: int,
) -> None:
    require(method in ("local", "global"), f"Unknown adaptation {method!r}: use local or global.")
    require(
        isinstance(reference.predictor, Predictor),
        "The reference model was itself adapted. Give one from `shape train`, or no model.",
    )
    require(
        contours.shape[1] == reference.points,
        f"The contours have {contours.shape[1]} points and the reference model has {reference.points}. "
        "Resample them (--resample).",
    )
    require(
        regulariser is None or 0 <= regulariser < np.inf, f"The regulariser is {regulariser}. Give 0 or more."
    )
    require(max_steps >= 1, f"The solver cannot take {max_steps} steps. Give 1 or more.")
