"""The bundled prior over speakers' tongues. population.md is its card."""

import functools
from pathlib import Path

from tongue_jax.io.model_file import load_model
from tongue_jax.shape.population import Population

POPULATION_FILE = Path(__file__).with_name("population.safetensors")


@functools.cache
def bundled_population() -> Population:
    return load_model(POPULATION_FILE)
