"""L2 by the paper's methods: adaptation from Qin's speaker against retraining, directly and after imputation.

The adaptation's settings are chosen for each number of contours, on validation recordings.
"""

import itertools

import numpy as np
from common import save
from shape_data import LANDMARKS, RUNS, SPEAKERS, draw, mean_error, options, reference_model, split

from tongue_jax import train_shape_model
from tongue_jax.shape.imputation import impute
from tongue_jax.shape.predictors import predict
from tongue_jax.shape.transfer import fit_adaptations, predictors_of

GRIDS = {
    "local": {"ridge": (1e-6, 1e-4), "regulariser": (1.0, 10.0, 1000.0), "max_steps": (3, 15, 150)},
    "global": {"ridge": (1e-6, 1e-4), "regulariser": (10.0, 1000.0), "max_steps": (150,)},
}


def problems(count: int, missing: float | str, validation: bool = False) -> list[tuple]:
    found = []
    for (index, speaker), number in itertools.product(enumerate(speakers), range(2 if validation else draws)):
        pool, test = split(speaker, index + number if validation else None)
        found.append((draw(pool, count, missing, (*speaker.encode(), number)), test))
    return found


def score(predictors: list, cases: list[tuple]) -> float:
    pairs = zip(predictors, cases, strict=True)
    return float(np.mean([mean_error(predict(one, test[:, LANDMARKS]), test) for one, (_, test) in pairs]))


def adaptation(cases: list[tuple], ridge: float, treatment: str = "direct", **settings: object) -> float:
    reference = reference_model(ridge=ridge)
    contours = np.array([impute(contours, treatment) for contours, _ in cases])
    maps = fit_adaptations(reference, contours[:, :, LANDMARKS], contours, **settings)
    return score(predictors_of(reference, maps), cases)


def retraining(cases: list[tuple]) -> float:
    """Training refuses a point that no contour has. Here the spline supplies it."""
    filled = [np.where(np.isnan(rows).all(0), impute(rows, "spline"), rows) for rows, _ in cases]
    return score(
        [train_shape_model(contours, LANDMARKS, centres=500).predictor for contours in filled], cases
    )


def tuned(method: str, count: int) -> dict:
    grid, cases = GRIDS[method], problems(count, 0.6, validation=True)
    candidates = [
        dict(zip(grid, values, strict=True), method=method) for values in itertools.product(*grid.values())
    ]
    return min(candidates[:1] if settings.quick else candidates, key=lambda one: adaptation(cases, **one))


if __name__ == "__main__":
    settings = options(__doc__)
    speakers, draws = (SPEAKERS[:2], 1) if settings.quick else (SPEAKERS, 5)
    chosen = {count: {method: tuned(method, count) for method in GRIDS} for count in (5, 30)}
    by_count = {}
    for count in (5, 10, 30, 100):
        cases, best = problems(count, 0.6), chosen[5 if count < 30 else 30]
        by_count[count] = {method: adaptation(cases, **best[method]) for method in GRIDS}
        by_count[count]["retraining"] = retraining(cases)
    local = chosen[30]["local"]
    results = {
        "settings": chosen,
        "optimal_baseline_mm": retraining([split(speaker) for speaker in speakers]),
        "60%_missing_mm": by_count,
        "local_30_complete_contours_mm": adaptation(problems(30, 0.0), **local),
        "local_30_contours_mm": {
            missing: {
                treatment: adaptation(problems(30, missing), treatment=treatment, **local)
                for treatment in ("direct", "spline", "mean")
                # A point that no contour has has no mean.
                if not (treatment == "mean" and missing in RUNS)
            }
            for missing in (0.6, *RUNS, "runs")
        },
    }
    save(results, settings.out / "shape_paper.json")
