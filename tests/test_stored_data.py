"""Files of each released format, made from simulated data by that release. They must always open."""

import shutil
from pathlib import Path

import jax
import numpy as np
import polars as pl
import pytest
from helpers import mean_msd, run

import tongue_jax as tj
from tongue_jax.tracking.network.evidence import read_evidence
from tongue_jax.tracking.network.refiner import refined_evidence

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1"


def test_an_appearance_model_of_version_1_still_tracks(speech):
    assert mean_msd(tj.track(speech.frames, VERSION_1 / "appearance.model").contours, speech.contours) < 1


def test_a_network_of_version_1_still_runs():
    votes, classes = jax.eval_shape(
        tj.load_model(VERSION_1 / "network.model").network, np.zeros((1, 80, 96), "f")
    )
    assert (votes.shape, classes.shape) == ((1, 14, 5, 120), (1, 3))


def test_a_network_stored_without_a_refiner_keeps_its_own_landmarks():
    model, random = tj.load_model(VERSION_1 / "network.model"), np.random.default_rng(0)
    pictures = random.normal(size=(2, 80, 96)).astype(np.float32)
    refined = jax.jit(refined_evidence)(model.network, model.refiner, pictures)
    for found, own in zip(refined, jax.jit(read_evidence)(model.network, pictures), strict=True):
        np.testing.assert_allclose(found, own, atol=1e-4)
    assert not model.habit.any()


def test_a_shape_model_of_version_1_still_reconstructs():
    model, truth = tj.load_model(VERSION_1 / "shape.model"), tj.simulate_contours(20, seed=1)
    assert np.linalg.norm(tj.reconstruct(model, truth[:, [5, 15, 22]]).contours - truth, axis=2).mean() < 0.7


def test_results_of_version_1_still_convert_and_measure(tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "results")
    run("convert", tmp_path / "results", "--out", tmp_path / "all.parquet")
    run("measure", tmp_path / "results", "--out", tmp_path / "measures.csv")
    stored, columns = pl.read_csv(VERSION_1 / "clip.csv"), ["frame", "x_px", "y_mm", "sd_mm", "quality"]
    assert pl.read_parquet(tmp_path / "all.parquet")[columns].to_numpy() == pytest.approx(
        stored[columns].to_numpy()
    )
    assert pl.read_csv(tmp_path / "measures.csv")["frame"].to_list() == [0, 1, 2]
