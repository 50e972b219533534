"""Scaling the network's deviations to the errors that it makes on speakers whom it has not seen."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array, in_batches
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.augment import plain_view
from tongue_jax.tracking.network.evidence import landmark_axes
from tongue_jax.tracking.network.examples import Examples
from tongue_jax.tracking.network.layers import Network
from tongue_jax.tracking.network.refiner import Refiner, refined_evidence

# A normal distribution holds this share of its mass within this many deviations.
COVERAGE, DEVIATIONS = 0.9, 1.645


def errors_and_sd(
    network: Network, refiner: Refiner, examples: Examples
) -> tuple[Float[np.ndarray, "examples 11 2"], Float[np.ndarray, "examples 11 2"]]:
    """For the tongue's landmarks, across and along the contour. Errors are NaN where there is no label."""
    return in_batches(lambda *batch: _errors_and_sd(network, refiner, Examples(*batch)), *examples)


@jax.jit
def _errors_and_sd(network: Network, refiner: Refiner, examples: Examples) -> tuple[Array, Array]:
    pictures, landmarks, *_ = jax.vmap(plain_view)(examples)
    evidence = refined_evidence(network, refiner, pictures)
    errors = jnp.sum(jax.vmap(landmark_axes)(landmarks) * (evidence.points - landmarks)[:, :, None], -1)
    return jnp.where(examples.labelled == 1, jnp.abs(errors), jnp.nan)[:, :TONGUE], evidence.sd[:, :TONGUE]


def calibration(
    errors: Float[np.ndarray, "examples 11 2"], sd: Float[np.ndarray, "examples 11 2"]
) -> Float[np.ndarray, "2"]:
    """The factors that make 90% intervals hold 90% of the errors. Without errors along, both are alike."""
    ratios = (errors / sd).reshape(-1, 2).T
    ratios = np.where(np.isnan(ratios).all(1, keepdims=True), ratios[0], ratios)
    return (np.nanquantile(ratios, COVERAGE, axis=1) / DEVIATIONS).astype(np.float32)
