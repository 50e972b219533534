"""Time training, reconstruction and the paper's adaptation, through the API and the command line.

Run it alone on the machine. Times are the best of a few runs, after one that compiles.
"""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import scipy.optimize
from common import save
from shape_data import LANDMARKS, SPEAKERS, draw, options, qin, reference_model, split, write_table

import tongue_jax
from tongue_jax.shape.objectives import Evidence, fit_maps, local_objective
from tongue_jax.shape.predictors import Predictor
from tongue_jax.shape.transfer import LOCAL_REGULARISER, fit_adaptations, local_problems


def seconds(function: Callable, repeats: int = 3) -> float:
    function()
    return min(timed(function)[0] for _ in range(repeats))


def timed(function: Callable) -> tuple:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def numpy_objective(parameters: np.ndarray, reference: Predictor, evidence: Evidence) -> tuple:
    """`local_objective` and its analytic gradient, for SciPy."""
    maps, count = parameters.reshape(-1, 2, 3), evidence.landmarks.shape[1]
    offsets = evidence.landmarks - evidence.pivots[:count]
    inputs = (
        maps[:count, :, 0] * offsets[..., :1] + maps[:count, :, 1] * offsets[..., 1:] + maps[:count, :, 2]
    )
    inputs, centres, width = inputs.reshape(len(inputs), -1), reference.centres, reference.widths[0]
    squares = (inputs**2).sum(1)[:, None] - 2 * inputs @ centres.T + (centres**2).sum(1)
    basis = np.exp(squares * (-0.5 / width**2))
    shapes = (basis @ reference.weights + reference.bias).reshape(len(inputs), -1, 2) - evidence.pivots[
        count:
    ]
    outward = maps[count:]
    predicted = outward[..., 0] * shapes[..., :1] + outward[..., 1] * shapes[..., 1:] + outward[..., 2]
    errors = np.where(np.isnan(evidence.contours), 0, predicted - evidence.contours)

    by_shapes = errors[..., :1] * outward[:, 0, :2] + errors[..., 1:] * outward[:, 1, :2]
    by_exponent = by_shapes.reshape(len(inputs), -1) @ reference.weights.T * basis
    by_inputs = (by_exponent @ centres - by_exponent.sum(1)[:, None] * inputs) / width**2
    pulls = np.concatenate([by_inputs.reshape(offsets.shape), errors], axis=1).transpose(1, 2, 0)
    gradient = np.empty_like(maps)
    gradient[..., :2] = pulls @ np.concatenate([offsets, shapes], axis=1).transpose(1, 0, 2)
    gradient[..., 2] = pulls.sum(2)

    matrices = maps[..., :2]
    determinants = matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0]
    cofactors = matrices[:, ::-1, ::-1] * [[1, -1], [-1, 1]]
    gradient[..., :2] += evidence.regulariser * (matrices - np.sign(determinants)[:, None, None] * cofactors)
    penalty = np.sum(matrices**2) - 2 * np.abs(determinants).sum()
    return 0.5 * (np.sum(errors**2) + evidence.regulariser * penalty), gradient.ravel()


def adaptation_race(batch: int, solvers: tuple[str, ...] = ("lbfgs", "gauss-newton", "bfgs")) -> dict:
    """Local adaptations to 30 contours with 60% missing. All solvers get the same objective and start."""
    reference = reference_model()
    speakers = [SPEAKERS[index % len(SPEAKERS)] for index in range(batch)]
    contours = np.array([draw(split(name).pool, 30, 0.6, seed) for seed, name in enumerate(speakers)])
    landmarks = contours[:, :, LANDMARKS]
    whole = fit_adaptations(reference, landmarks, contours, method="global")
    evidence, starts = local_problems(
        reference, landmarks, contours, whole, np.full(batch, LOCAL_REGULARISER)
    )

    def with_scipy(index: int) -> float:
        arguments = (reference.predictor, Evidence(*(field[index] for field in evidence)))
        return scipy.optimize.minimize(
            numpy_objective, starts[index].ravel(), arguments, "BFGS", jac=True
        ).fun

    peer_seconds, peer = timed(lambda: np.array([with_scipy(index) for index in range(batch)]))
    results = {"adaptations": batch, "scipy": {"seconds": peer_seconds, "mean_objective": peer.mean()}}
    with jax.enable_x64(True):
        for solver in solvers:
            problem = (reference.predictor, evidence, starts)
            solve = fit_maps.lower(*problem, objective=local_objective, solver=solver).compile()
            taken, found = timed(lambda: jax.device_get(solve(*problem)))  # noqa: B023
            results[solver] = {
                "seconds": taken,
                "times_faster": peer_seconds / taken,
                "mean_objective": found.value.mean(),
                "share_at_or_below_scipy_within_1e-4": np.mean(found.value <= peer * (1 + 1e-4)),
                "share_converged": np.mean(found.status == 0),
                "median_steps": np.median(found.steps),
            }
    return results


def library(contours: np.ndarray) -> dict:
    gappy = draw(contours, len(contours), 0.6, 0)
    train, population = tongue_jax.train_shape_model, tongue_jax.bundled_population()
    trained, adapted = (
        train(contours, LANDMARKS),
        tongue_jax.adapt_population(population, gappy[:30], LANDMARKS),
    )
    many = np.tile(contours[:, LANDMARKS], (40, 1, 1))
    return {
        "train_5000_seconds": {
            "cross_validated": seconds(lambda: train(contours, LANDMARKS)),
            "given_settings": seconds(lambda: train(contours, LANDMARKS, width=55.0, ridge=1e-4)),
            "60%_missing_cross_validated": seconds(lambda: train(gappy, LANDMARKS), 1),
            "60%_missing_given_settings": seconds(lambda: train(gappy, LANDMARKS, width=55.0, ridge=1e-4), 1),
        },
        "adapt_population_seconds": {
            count: seconds(lambda: tongue_jax.adapt_population(population, gappy[:count], LANDMARKS), 1)  # noqa: B023
            for count in (5, 30, 5000)
        },
        "reconstruct_contours_per_second": {
            "trained": len(many) / seconds(lambda: tongue_jax.reconstruct(trained, many)),
            "adapted": len(many) / seconds(lambda: tongue_jax.reconstruct(adapted, many)),
        },
        "reconstruct_one_frame_seconds": seconds(lambda: tongue_jax.reconstruct(trained, many[:1])),
    }


def commands(contours: np.ndarray, folder: Path) -> dict:
    few, whole, model = folder / "few.csv", folder / "whole.csv", folder / "model"
    write_table(few, draw(contours, 30, 0.6, 0))
    write_table(whole, contours)
    runs = {
        "train_5000": ["train", whole, "--landmarks", "5,15,22", "--out", model],
        "adapt_30": ["adapt", few, "--landmarks", "5,15,22", "--out", model],
    }
    for count in (100, 100_000):
        table = folder / f"{count}.csv"
        write_table(table, np.resize(contours, (count, 24, 2)), LANDMARKS)
        runs[f"reconstruct_{count}"] = ["reconstruct", table, "--model", model, "--out", folder / "out.csv"]

    def run(arguments: list) -> Callable:
        command = [sys.executable, "-m", "tongue_jax", "shape", *arguments, "--overwrite"]
        return lambda: subprocess.run(command, check=True, capture_output=True)

    return {name: seconds(run(arguments), 1) for name, arguments in runs.items()}


if __name__ == "__main__":
    settings = options(__doc__)
    sample = np.concatenate(qin())[:5000]
    with tempfile.TemporaryDirectory() as scratch:
        results = {
            "machine": {
                "processor": platform.machine(),
                "cores": len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count(),
            },
            "library": library(sample),
            "command_seconds": commands(sample, Path(scratch)),
            "local_adaptation": adaptation_race(5 if settings.quick else 100),
        }
    save(results, settings.out / "shape_speed.json")
