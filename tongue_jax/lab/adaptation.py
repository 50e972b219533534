"""The ways to get a new speaker's landmark model from a few contours, as the experiments compare them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tongue_jax.errors import require
from tongue_jax.geometry.registration import transform
from tongue_jax.lab.contours import (
    LANDMARKS,
    POINTS,
    Speaker,
    draw,
    mean_error,
    population_without,
    reference_model,
    speakers,
)
from tongue_jax.lab.experiment import Data
from tongue_jax.lab.figures import BLUE, GREEN, ORANGE, PURPLE, RED
from tongue_jax.shape.adaptation import adapt_population
from tongue_jax.shape.alignment import register_mean
from tongue_jax.shape.imputation import impute
from tongue_jax.shape.model import ShapeModel
from tongue_jax.shape.objectives import Evidence, apply_maps, fit_maps, local_objective
from tongue_jax.shape.objectives import distortion as distortion  # for scripts' own penalties
from tongue_jax.shape.population import Population
from tongue_jax.shape.predictors import AnyPredictor, Predictor, double_precision, predict
from tongue_jax.shape.training import train_shape_model
from tongue_jax.shape.transfer import adapt_reference, fit_adaptations, local_problems, predictors_of
from tongue_jax.solvers import Objective, least_squares

METHODS = {
    "default": "Population prior (our default)",
    "local": "Adaptation",
    "global": "Adaptation, one map",
    "retraining": "Retraining",
    "optimal": "Optimal baseline",
}
_LINES = {
    "direct": (BLUE, "o", "Direct"),
    "spline": (ORANGE, "s", "Spline imputation"),
    "mean": (RED, "v", "Mean imputation"),
    "default": (GREEN, "^", METHODS["default"]),
    "local": (BLUE, "o", METHODS["local"]),
    "global": (PURPLE, "D", METHODS["global"]),
    "retraining": (RED, "s", METHODS["retraining"]),
}
# How each method, and each treatment of missing points, is drawn.
STYLES = {name: dict(zip(("color", "marker", "label"), line, strict=True)) for name, line in _LINES.items()}
RIDGE = 1e-6
# For an experiment's `more`. Where a value is None, the one that is best on the validation folds is taken.
SETTINGS = {
    "method": "local",
    "contours": 30,
    "missing": 0.6,
    "pattern": "random",
    "treatment": "direct",
    "ridge": RIDGE,
    "regulariser": None,
    "max_steps": None,
    "solver": "lbfgs",
    "seed": 0,
}
VMAPPED = ("regulariser", "seed")
REGULARISERS = {"local": 10.0, "global": 1000.0}
# With fewer contours than this, stopping early is all that keeps the local maps from fitting noise.
FEW_CONTOURS, FEW_STEPS, STEPS = 30, 3, 150


def adaptation_scores(
    data: Data, *, contours: int, missing: float, pattern: str, seed: list, regulariser: list, **settings: Any
) -> list[list[dict[str, Any]]]:
    """For each cell of `seed` and `regulariser`, a row for each speaker. All are solved in one call."""
    targets = speakers(data)
    cases = [(one, draw(one, contours, missing, pattern, each)) for each in seed for one in targets]
    fitted = fit_speakers(data, cases, regulariser=np.repeat(regulariser, len(targets)).tolist(), **settings)
    rows = (
        {"speaker": one.name, "error_mm": mean_error(predict(predictor, one.test[:, LANDMARKS]), one.test)}
        for predictor, (one, _) in zip(fitted, cases, strict=True)
    )
    return [list(itertools.islice(rows, len(targets))) for _ in seed]


def fit_speakers(
    data: Data,
    cases: Sequence[tuple[Speaker, np.ndarray]],
    method: str,
    treatment: Any = "direct",
    *,
    landmarks: tuple[int, ...] = LANDMARKS,
    ridge: float = RIDGE,
    regulariser: Sequence[float | None] = (None,),
    max_steps: int | None = None,
    solver: Any = "lbfgs",
) -> list[AnyPredictor]:
    """A predictor for each speaker, from the contours beside it. `ridge` is the reference model's."""
    require(method in METHODS, f"The method is {method!r}. Choose from {', '.join(METHODS)}.")
    reference = reference_model(data, landmarks, ridge)
    given = [filled(one.pool if method == "optimal" else drawn, treatment, reference) for one, drawn in cases]
    if method == "default":
        priors = [population_without(data, one.name) for one, _ in cases]
        return [adapt_population(*pair, landmarks).predictor for pair in zip(priors, given, strict=True)]
    if method in ("retraining", "optimal"):
        # Nothing can be learned of a point that no contour has, so the spline supplies it.
        unseen = [np.isnan(each).all(0) for each in given]
        given = [
            np.where(gap, impute(each, "spline"), each) if gap.any() else each
            for each, gap in zip(given, unseen, strict=True)
        ]
        return [train_shape_model(each, landmarks, centres=500).predictor for each in given]
    contours = np.array(given)
    weights = [REGULARISERS[method] if weight is None else weight for weight in regulariser]
    maps = fit_adaptations(
        reference,
        contours[:, :, landmarks],
        contours,
        method=method,  # type: ignore[arg-type]
        regulariser=np.resize(np.array(weights, float), len(cases)),
        solver=solver,
        max_steps=max_steps or _steps(method, contours.shape[1]),
    )
    return list(predictors_of(reference, maps))


def _steps(method: str, contours: int) -> int:
    return FEW_STEPS if method == "local" and contours < FEW_CONTOURS else STEPS


def filled(contours: np.ndarray, treatment: Any, reference: ShapeModel) -> np.ndarray:
    """`impute`, where the mean of a point that no contour has is the reference's, laid over the contours."""
    contours = impute(contours, treatment)
    if treatment != "mean" or np.isfinite(contours).all():
        return contours
    mean = np.asarray(reference.prior.mean).reshape(-1, 2)
    return np.where(np.isnan(contours), transform(register_mean(mean, contours), mean), contours)


def from_sensors(
    data: Data, sensors: np.ndarray, landmarks: tuple[int, ...], method: str, population: Population
) -> ShapeModel:
    """From landmarks alone: by "default" under the population, or by the "paper" from the reference."""
    require(method in ("default", "paper"), f"The method is {method!r}. Choose default or paper.")
    contours = np.full((len(sensors), POINTS, 2), np.nan)
    contours[:, landmarks] = sensors
    if method == "paper":
        return adapt_reference(reference_model(data, landmarks), contours)
    return adapt_population(population, contours, landmarks)


def predictions(
    data: Data,
    speaker: Speaker,
    contours: np.ndarray,
    method: str,
    treatment: str = "direct",
    landmarks: tuple[int, ...] = LANDMARKS,
) -> np.ndarray:
    """The speaker's test contours from their landmarks, by one method fitted to `contours`."""
    (predictor,) = fit_speakers(data, [(speaker, contours)], method, treatment, landmarks=landmarks)
    return predict(predictor, speaker.test[:, landmarks])


@double_precision
def penalised_predictions(
    data: Data,
    speaker: Speaker,
    contours: np.ndarray,
    penalty: Callable,
    weight: float,
    max_steps: int | None = None,
) -> np.ndarray:
    """`predictions` by the paper's local adaptation, with another penalty in place of its `distortion`.

    `penalty(maps)` returns residuals, whose squares are summed and weighed. The maps are (27, 2, 3): [A | b]
    for each landmark, and then for each point from the root.
    """
    reference, batch, count = reference_model(data, LANDMARKS, RIDGE), contours[None], len(LANDMARKS)
    landmarks, steps = batch[:, :, LANDMARKS], max_steps or _steps("local", len(contours))
    start = fit_adaptations(reference, landmarks, batch, method="global", max_steps=steps)
    evidence, starts = local_problems(reference, landmarks, batch, start, np.array([weight], float))
    found = fit_maps(reference.predictor, evidence, starts, objective=_penalised(penalty), max_steps=steps)
    maps, pivots = np.asarray(found.parameters).reshape(-1, 2, 3), evidence.pivots[0]
    inputs = np.asarray(apply_maps(maps[:count], pivots[:count], speaker.test[:, LANDMARKS]))
    return np.asarray(apply_maps(maps[count:], pivots[count:], predict(reference.predictor, inputs)))


@functools.cache  # so that each penalty is compiled once
def _penalised(penalty: Callable) -> Callable:
    def objective(reference: Predictor, evidence: Evidence) -> Objective:
        misfit = local_objective(reference, evidence._replace(regulariser=0 * evidence.regulariser))
        added = least_squares(lambda flat: evidence.regulariser**0.5 * penalty(flat.reshape(-1, 2, 3)))
        return Objective(*map(summed, misfit, added))

    def summed(*terms: Any) -> Callable:
        return lambda parameters: sum(term(parameters) for term in terms)

    return objective
