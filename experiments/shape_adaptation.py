"""L2: a speaker's model from a few incomplete contours, through `shape adapt` and `shape reconstruct`.

The 14 benchmark speakers each get a population trained without them. The three others get the bundled one.
"""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import save
from shape_data import (
    LANDMARKS,
    RUNS,
    SPEAKERS,
    UNSEEN_SPEAKERS,
    coverage,
    draw,
    mean_error,
    options,
    population_without,
    split,
    write_table,
)

from tongue_jax import adapt_population, reconstruct, save_model
from tongue_jax.cli import main
from tongue_jax.shape.reconstruction import Reconstruction


def through_commands(contours: np.ndarray, test: np.ndarray, prior: Path | None) -> Reconstruction:
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        few, landmarks, model, out = (
            Path(scratch, name) for name in ("few.csv", "x.csv", "model", "out.csv")
        )
        write_table(few, contours)
        write_table(landmarks, test, LANDMARKS)
        start = ["--model", str(prior)] if prior else []
        with contextlib.redirect_stderr(io.StringIO()):
            main(["shape", "adapt", str(few), "--landmarks", "5,15,22", "--out", str(model), *start])
        main(["shape", "reconstruct", str(landmarks), "--model", str(model), "--out", str(out)])
        columns = pl.read_csv(out).select("x_mm", "y_mm", "sd_mm", "sd_x_mm", "sd_y_mm", "correlation")
    x, y, sd, sd_x, sd_y, correlation = columns.to_numpy().T.reshape(6, len(test), -1)
    shared = correlation * sd_x * sd_y
    covariances = np.stack([sd_x**2, shared, shared, sd_y**2], axis=2).reshape(*x.shape, 2, 2)
    return Reconstruction(np.stack([x, y], axis=2), sd, covariances)


def benchmark(priors: dict[str, Path | None], count: int, draws: int) -> dict:
    scores = {}
    for speaker, prior in priors.items():
        pool, test = split(speaker)
        seeds = [(*speaker.encode(), number) for number in range(draws)]
        found = [through_commands(draw(pool, count, 0.6, seed), test, prior) for seed in seeds]
        scores[speaker] = np.mean(
            [[mean_error(one.contours, test), *coverage(one, test)] for one in found], 0
        )
    means = np.mean(list(scores.values()), axis=0)
    summary = dict(zip(("error_mm", "in_90%_region", "in_90%_band"), means, strict=True))
    return summary | {"by_speaker_mm": {speaker: score[0] for speaker, score in scores.items()}}


def error(speakers: list[str], count: int, missing: float | str, spare: tuple = LANDMARKS) -> float:
    errors = []
    for speaker in speakers:
        pool, test = split(speaker)
        for number in range(5):
            contours = draw(pool, count, missing, (*speaker.encode(), number), spare)
            model = adapt_population(population_without(speaker), contours, LANDMARKS)
            errors.append(mean_error(reconstruct(model, test[:, LANDMARKS]).contours, test))
    return float(np.mean(errors))


if __name__ == "__main__":
    settings = options(__doc__)
    speakers, draws = (SPEAKERS[:2], 2) if settings.quick else (SPEAKERS, 10)
    with tempfile.TemporaryDirectory() as folder:
        priors = {speaker: Path(folder, speaker) for speaker in speakers}
        for speaker, path in priors.items():
            save_model(population_without(speaker), path)
        results = {
            "left_out_speakers": {count: benchmark(priors, count, draws) for count in (5, 30)},
            "bundled_on_unseen_speakers": {
                count: benchmark(dict.fromkeys(UNSEEN_SPEAKERS), count, draws) for count in (5, 30)
            },
        }
    results["by_contours_mm"] = {count: error(speakers, count, 0.6) for count in (1, 10, 100)}
    results["by_pattern_30_contours_mm"] = {missing: error(speakers, 30, missing) for missing in (0.0, *RUNS)}
    results["landmarks_missing_too_30_contours_mm"] = error(speakers, 30, 0.6, ())
    save(results, settings.out / "shape_adaptation.json")
