import os
from pathlib import Path

import pytest
from helpers import labelled
from hypothesis import HealthCheck, settings

import tongue_jax as tj
from tongue_jax.workflows.compilation import enable_compilation_cache
from tongue_jax.workflows.demo import write_simulation

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
enable_compilation_cache()


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings; tests that need it are skipped without it."""
    if "TONGUE_JAX_DATA" not in os.environ:
        pytest.skip("TONGUE_JAX_DATA is not set")
    return Path(os.environ["TONGUE_JAX_DATA"])


@pytest.fixture(scope="session")
def speech():
    """Simulated speech with its truth."""
    return tj.simulate(48, seed=5, speaker=3)


@pytest.fixture(scope="session")
def lessons():
    """Twenty varied frames of the same speaker."""
    return tj.simulate(20, seed=6, speaker=3, frame_rate=6.0)


@pytest.fixture(scope="session")
def appearance_model(lessons):
    return tj.train_aam(labelled(lessons))


@pytest.fixture(scope="session")
def clip(speech, tmp_path_factory):
    """`speech` as a video, with its true contours in a table of the same name."""
    video = tmp_path_factory.mktemp("clip") / "clip.mp4"
    write_simulation(speech, video, video.with_suffix(".csv"))
    return video
