"""Problems with a known answer: a planted affine speaker, it07's real rigid shift, and ends cut off."""

import numpy as np
from common import save
from shape_data import LANDMARKS, coretta, coretta_file, draw, mean_error, options, qin

from tongue_jax import (
    adapt_population,
    adapt_reference,
    bundled_population,
    correspond,
    read_contours,
    reconstruct,
    train_shape_model,
)
from tongue_jax.geometry.registration import register, transform
from tongue_jax.geometry.splines import length, resample

PLANTED = np.array([[1.15, 0.2, 30.0], [-0.1, 0.9, -12.0], [0, 0, 1]])


def compare(found: np.ndarray, true: np.ndarray, contours: np.ndarray) -> dict:
    turns = [np.degrees(np.arctan2(m[1, 0] - m[0, 1], m[0, 0] + m[1, 1])) for m in (found, true)]
    return {
        "true_displacement_mm": mean_error(transform(true, contours), contours),
        "displacement_error_mm": mean_error(transform(found, contours), transform(true, contours)),
        "true_turn_degrees": turns[1],
        "found_turn_degrees": turns[0],
        "largest_matrix_error": np.abs(found - true)[:2, :2].max(),
    }


def planted(count: int) -> dict:
    pool, test = qin()
    reference, truth = train_shape_model(pool, LANDMARKS), transform(PLANTED, test[600:])
    contours = draw(transform(PLANTED, test[:600]), count, 0.6, 0)
    model = adapt_reference(reference, contours, method="global", regulariser=0.0)
    return compare(model.predictor.outward[0], PLANTED, test) | {
        "contour_error_mm": mean_error(reconstruct(model, truth[:, LANDMARKS]).contours, truth)
    }


def fan_frame(path: str) -> np.ndarray:
    """The fan's apex and a point 50 mm up each of some lines. No tongue shape enters these."""
    points = read_contours(path).points("mm")
    lines = [line[np.isfinite(line[:, 0])] for line in points[:, 15:35].swapaxes(0, 1)]
    middles = np.array([line.mean(0) for line in lines])
    directions = np.array([np.linalg.eigh(np.cov(line.T))[1][:, 1] for line in lines])
    normals = directions[:, ::-1] * [-1, 1]
    apex = np.linalg.lstsq(normals, np.sum(normals * middles, axis=1))[0]
    outwards = directions * np.sign(np.sum(directions * (middles - apex), axis=1, keepdims=True))
    return np.vstack([apex, apex + 50 * outwards])


def real_shift() -> dict:
    kinds = ("tongue-cart", "vowel-series")
    frames = [fan_frame(coretta_file("it07", kind)) for kind in kinds]
    true = register(*frames)
    source, target = (coretta("it07", kind)[0] for kind in kinds)
    reference = train_shape_model(source, LANDMARKS)
    model = adapt_reference(reference, target, method="global", regulariser=1e5)
    by_means = register(source.mean(0), target.mean(0))
    return compare(model.predictor.outward[0], true, source) | {
        "fan_misfit_mm": mean_error(transform(true, frames[0]), frames[1]),
        "displacement_error_of_matching_means_mm": compare(by_means, true, source)["displacement_error_mm"],
    }


def cut_ends(share: float, count: int) -> dict:
    """Each end of a contour loses 1 to 7 points with the chance `share`; the rest is traced anew."""
    (pool, test), rng = qin(), np.random.default_rng(0)
    whole = pool[:count]
    cuts = rng.integers(1, 8, (count, 2)) * (rng.random((count, 2)) < share)
    curves = [
        resample(row[root : 24 - tip], int(rng.integers(20, 60)))
        for row, (root, tip) in zip(whole, cuts, strict=True)
    ]
    results = {}
    for name, contours in (
        ("stretched", np.array([resample(curve, 24) for curve in curves])),
        ("corresponded", correspond(curves, bundled_population())),
    ):
        found = reconstruct(adapt_population(bundled_population(), contours, LANDMARKS), test[:, LANDMARKS])
        results[name] = {
            "misplacement_mm": np.nanmean(np.linalg.norm(contours - whole, axis=2)),
            "mean_tongue_length_mm": length(np.nanmean(contours, axis=0)),
            "test_error_mm": mean_error(found.contours, test),
        }
    return results | {"true_mean_tongue_length_mm": length(whole.mean(0))}


if __name__ == "__main__":
    settings = options(__doc__)
    cases = [(0.5, 30)] if settings.quick else [(0.0, 500), (0.5, 30), (0.5, 500), (0.8, 500)]
    results = {
        "planted_affine": {count: planted(count) for count in (30, 600)},
        "it07": real_shift(),
        "cut_ends": {
            f"{share:.0%} of ends, {count} contours": cut_ends(share, count) for share, count in cases
        },
    }
    save(results, settings.out / "shape_recovery.json")
