"""L1: Qin's contours from their landmarks, with missing points and landmarks, and the best places for them.

The rows are shuffled video frames, so neighbouring frames fall on both sides of the split.
"""

import numpy as np
from common import save
from shape_data import LANDMARKS, coverage, draw, mean_error, options, qin

from tongue_jax import ShapeModel, best_landmarks, bundled_population, reconstruct, train_shape_model

FOUR, FIVE = (3, 10, 16, 22), (2, 7, 12, 17, 22)


def score(model: ShapeModel, lost: int | None = None) -> dict:
    given = [point for point in model.landmarks if point != lost]
    landmarks = np.where(np.isin(model.landmarks, given)[:, None], test[:, model.landmarks], np.nan)
    found = reconstruct(model, landmarks)
    region, band = coverage(found, test, given)
    return {"error_mm": mean_error(found.contours, test), "in_90%_region": region, "in_90%_band": band}


def error(contours: np.ndarray, landmarks: tuple, **settings: object) -> float:
    return score(train_shape_model(contours, landmarks, **settings))["error_mm"]


def predictors(landmarks: tuple) -> dict:
    return {
        "spline": error(pool, landmarks, method="spline"),
        "linear": error(pool, landmarks, method="linear"),
        "rbf, authors' settings": error(pool, landmarks, centres=500, width=55.0, ridge=1e-4),
        "rbf": score(train_shape_model(pool, landmarks)),
        "rbf, 60% missing": score(train_shape_model(draw(pool, len(pool), 0.6, 0, landmarks), landmarks)),
        "rbf, 60% missing, landmarks too": error(draw(pool, len(pool), 0.6, 0, ()), landmarks),
        "rbf, 30 centres": error(pool, landmarks, centres=30),
        "rbf, 30 centres, refined": error(pool, landmarks, centres=30, refine_steps=50),
    }


def treatments(pattern: float | str) -> dict:
    contours = draw(pool, len(pool), pattern, 0)
    return {missing: error(contours, LANDMARKS, missing=missing) for missing in ("direct", "spline", "mean")}


def lost_landmarks() -> dict:
    model, results = train_shape_model(pool, FOUR), {}
    for lost in FOUR:
        trained = error(pool, tuple(point for point in FOUR if point != lost))
        found = score(model, lost)
        results[lost] = found | {"trained_for_three_mm": trained, "ratio": found["error_mm"] / trained}
    return results


def placements(count: int) -> dict:
    sources = {
        "speaker": train_shape_model(pool, LANDMARKS, method="linear"),
        "population": bundled_population(),
    }
    chosen = {name: best_landmarks(source, count).landmarks for name, source in sources.items()}
    chosen["speaker, points 9 to 22"] = best_landmarks(sources["speaker"], count, range(9, 23)).landmarks
    chosen["usual coils"] = {3: (10, 15, 20), 4: (9, 13, 17, 21)}[count]
    return {
        name: {"landmarks": str(points), "error_mm": error(pool, points)} for name, points in chosen.items()
    }


if __name__ == "__main__":
    settings = options(__doc__)
    pool, test = qin()
    sets = [LANDMARKS] if settings.quick else [LANDMARKS, FOUR, FIVE]
    results = {"predictors": {landmarks: predictors(landmarks) for landmarks in sets}}
    if not settings.quick:
        results["missing_points"] = {pattern: treatments(pattern) for pattern in (0.6, "runs")}
        results["lost_landmark"] = lost_landmarks()
        results["placement"] = {count: placements(count) for count in (3, 4)}
    save(results, settings.out / "landmark_prediction.json")
