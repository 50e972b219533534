"""Tongue contours with known truth, for trying the shape models without any data."""

import numpy as np
from jaxtyping import Float

from tongue_jax.geometry.splines import resample


def simulate_contours(
    count: int, *, points: int = 24, speaker: int = 0, seed: int = 0, noise: float = 0.05
) -> Float[np.ndarray, "count points 2"]:
    """Evenly spaced contours in mm, from the root to the tip, with x towards the lips and y up.

    An arch of about 95 mm carries a hump of varying place and height, and a tip that rises and falls. Each
    `speaker` has another size and arch. `noise` is the standard deviation added to every coordinate.
    """
    size, flatness, bend = np.random.default_rng([1, speaker]).uniform([37, 0.0, -2], [43, 0.15, 2])
    rng = np.random.default_rng([2, speaker, seed])
    place, height, tip, jaw = rng.uniform([0.25, 1, -4, -2], [0.7, 9, 4, 2], (count, 4)).T[..., None]
    along = np.linspace(0, 1, 40)
    radius = size * (1 - flatness * np.sin(np.pi * along)) + bend * np.sin(2 * np.pi * along)
    radius = radius + height * np.exp(-(((along - place) / 0.22) ** 2)) + tip * along**4 + jaw * along
    angle = np.radians(175 - 125 * along)
    curves = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=2)
    contours = np.array([resample(curve, points) for curve in curves])
    return contours + noise * rng.standard_normal(contours.shape)
