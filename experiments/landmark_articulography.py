"""Whole contours from pellets and coils alone, and the same adaptation where whole contours are known."""

import warnings

import numpy as np
from common import data_folder, save
from shape_data import (
    SPEAKERS,
    coverage,
    mean_error,
    options,
    population_without,
    qin,
    reference_model,
    split,
)

from tongue_jax import (
    ShapeModel,
    adapt_population,
    adapt_reference,
    bundled_population,
    palate_crossings,
    read_articulography,
    reconstruct,
)
from tongue_jax.geometry.splines import resample
from tongue_jax.io.articulography import USUAL_LANDMARKS
from tongue_jax.shape.model import spread_rows
from tongue_jax.shape.population import Population

RECORDINGS = {
    "jw11, 43,260 frames": ("qin-2010/dat/jw11.mat", "qin-2010/dat/jw11_pal.dat"),
    "jw11_tp005": ("qin-2010/dat/jw11_tp005.txy", "qin-2010/dat/jw11_pal.dat"),
    "JW12_TP007": ("format-samples/mview/JW12_TP007.mat", None),
    "fsew0_001": ("qin-2010/dat/fsew0_001.ema", "qin-2010/dat/fsew0_pal.dat"),
}


def adapted(sensors: np.ndarray, landmarks: tuple, population: Population | None) -> ShapeModel:
    """Under the population, or without one by the paper's landmark-only objective from Qin's speaker."""
    contours = np.full((len(sensors), 24, 2), np.nan)
    contours[:, landmarks] = sensors
    if population is None:
        return adapt_reference(reference_model(landmarks), contours)
    return adapt_population(population, contours, landmarks)


def distance_to_curve(points: np.ndarray, curves: np.ndarray) -> float:
    dense = np.array([resample(curve, 400) for curve in curves])
    return float(np.linalg.norm(dense - points[:, None], axis=2).min(1).mean())


def extended(pellets: np.ndarray) -> np.ndarray:
    """The spline through the pellets, run on straight for 30 mm, so that it can reach an outer one."""
    curve = resample(pellets, 20)
    ends = curve[[0, -1]] - curve[[1, -2]]
    reach = np.linspace(3, 30, 10)[:, None, None] * ends / np.linalg.norm(ends, axis=1, keepdims=True)
    return np.vstack([curve[0] + reach[::-1, 0], curve, curve[-1] + reach[:, 1]])


def recording(path: str, palate: str | None, population: Population | None) -> dict:
    found = read_articulography(data_folder() / path, palate=palate and data_folder() / palate)
    landmarks = USUAL_LANDMARKS[len(found.names)]
    contours = reconstruct(adapted(found.tongue, landmarks, population), found.tongue).contours
    contours, sensors = (values[np.isfinite(contours[:, 0, 0])] for values in (contours, found.tongue))
    forwards = (contours[:, -1, 0] > contours[:, 12, 0]) & (contours[:, 0, 1] < contours[:, 9, 1])
    return {
        "distance_to_sensors_mm": np.nanmean(np.linalg.norm(contours[:, landmarks] - sensors, axis=2)),
        "tip_forward_and_root_down": forwards.mean(),
        "palate_crossings": palate_crossings(contours, found.palate)._asdict(),
    }


def left_out_pellets() -> dict:
    """Adapted on the first half of jw11, and scored on 1,000 frames of the second."""
    found, landmarks = (
        read_articulography(data_folder() / RECORDINGS["jw11, 43,260 frames"][0]),
        USUAL_LANDMARKS[4],
    )
    first, second = np.array_split(found.tongue[np.isfinite(found.tongue).all((1, 2))], 2)
    second, model, results = spread_rows(second, 1000), adapted(first, landmarks, bundled_population()), {}
    for lost, name in enumerate(found.names):
        kept = np.arange(4) != lost
        unaware = adapted(first[:, kept], tuple(np.array(landmarks)[kept].tolist()), bundled_population())
        curves = {
            "lost_in_these_frames": reconstruct(model, np.where(kept[:, None], second, np.nan)).contours,
            "never_seen": reconstruct(unaware, second[:, kept]).contours,
            "spline": second[:, kept],
            "spline_run_on": np.array([extended(pellets) for pellets in second[:, kept]]),
        }
        results[name] = {key: distance_to_curve(second[:, lost], curve) for key, curve in curves.items()}
    return results


def known_speakers(landmarks: tuple, speakers: list[str], paper: bool) -> dict:
    scores = []
    for speaker in speakers:
        pool, test = qin() if speaker == "qin" else split(speaker)
        population = None if paper else population_without(speaker)
        found = reconstruct(adapted(pool[:, landmarks], landmarks, population), test[:, landmarks])
        parts = [slice(None), slice(landmarks[0], landmarks[-1] + 1), slice(landmarks[0])]
        errors = [mean_error(found.contours[:, part], test[:, part]) for part in parts]
        scores.append([*errors, coverage(found, test, landmarks)[0]])
    names = ("error_mm", "between_the_sensors_mm", "behind_the_sensors_mm", "in_90%_region")
    return dict(zip(names, np.mean(scores, axis=0), strict=True))


if __name__ == "__main__":
    settings = options(__doc__)
    warnings.simplefilter("once")
    speakers = SPEAKERS[:2] if settings.quick else SPEAKERS
    methods = {"population": bundled_population(), "paper": None}
    results = {
        "recordings": {
            name: {method: recording(*paths, population) for method, population in methods.items()}
            for name, paths in RECORDINGS.items()
        },
        "left_out_pellet_mm": left_out_pellets(),
        "known_speakers": {
            landmarks: {
                "coretta, population": known_speakers(landmarks, speakers, False),
                "coretta, paper": known_speakers(landmarks, speakers, True),
                "qin, population": known_speakers(landmarks, ["qin"], False),
            }
            for landmarks in USUAL_LANDMARKS.values()
        },
    }
    save(results, settings.out / "landmark_articulography.json")
