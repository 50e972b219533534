import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tongue_jax.workflows.compilation import enable_compilation_cache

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
