"""A speaker's Gaussian under the population prior, by EM over the points that are present.

    mean ~ N(population mean, between)
    covariance ~ inverse Wishart, centred on a multiple of `within`
    contour ~ Student t(mean, covariance)

The heavy tail keeps one badly traced contour from bending the model.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array, pad_rows
from tongue_jax.geometry.registration import transform
from tongue_jax.linear import solve_positive
from tongue_jax.shape.alignment import register_mean
from tongue_jax.shape.model import gap_patterns, padded_size
from tongue_jax.shape.population import Population
from tongue_jax.shape.predictors import double_precision

# Chosen on validation recordings, leaving each speaker out of the population in turn.
PRIOR_CONTOURS = 25
TAIL_FREEDOM = 6
ROUNDS = 6


class Speaker(NamedTuple):
    """`doubt` is the mean's covariance. `filled` has the contours completed, and `trust` their weights."""

    mean: Float[Array, " size"]
    covariance: Float[Array, "size size"]
    doubt: Float[Array, "size size"]
    filled: Float[Array, "contours size"]
    trust: Float[Array, " contours"]


def placed(population: Population, contours: Float[np.ndarray, "contours points 2"]) -> Population:
    """The population, moved, turned and scaled onto the contours."""
    mean = population.mean.reshape(-1, 2)
    matrix = register_mean(mean, contours)
    linear = np.kron(np.eye(len(mean)), matrix[:2, :2])
    between, within = (linear @ spread @ linear.T for spread in (population.between, population.within))
    return Population(np.ravel(transform(matrix, mean)), between, within, population.postures @ linear.T)


@double_precision
def fit_speaker(
    population: Population, contours: Float[np.ndarray, "contours size"], rounds: int = ROUNDS
) -> Speaker:
    """`population` must be `placed` already."""
    # Empty rows change nothing, and few distinct sizes mean few programs to compile.
    padding = padded_size(len(contours)) - len(contours)
    deviations = np.pad(contours - population.mean, ((0, padding), (0, 0)), constant_values=np.nan)
    # Contours with the same gaps share a matrix inverse.
    patterns, pattern = gap_patterns(np.isfinite(deviations))
    patterns = pad_rows(patterns, padded_size(len(patterns)))
    found = _expectation_maximisation(
        deviations, patterns, pattern, population.between, population.within, rounds
    )
    mean, covariance, doubt, filled, trust = (np.asarray(values) for values in found)
    kept = slice(len(contours))
    return Speaker(mean + population.mean, covariance, doubt, filled[kept] + population.mean, trust[kept])


def present_precision(covariance: Float[Array, "size size"], present: Array) -> Float[Array, "size size"]:
    """The inverse covariance of the entries that are present, with zeros for the others."""
    both, identity = present[:, None] & present, jnp.eye(len(present))
    return both * solve_positive(jnp.where(both, covariance, identity), identity)


@jax.jit
def _expectation_maximisation(
    deviations: Array, patterns: Array, pattern: Array, between: Array, within: Array, rounds: int | Array
) -> Speaker:
    present, values = jnp.isfinite(deviations), jnp.nan_to_num(deviations)
    counted = present.any(1)
    count, identity = counted.sum(), jnp.eye(len(within))
    mean_precision = solve_positive(between, identity)

    def totals(weights: Array) -> Array:
        return jax.ops.segment_sum(weights, pattern, len(patterns))

    def step(_: Array, now: Speaker) -> Speaker:
        precisions = jax.vmap(present_precision, (None, 0))(now.covariance, patterns)
        doubt = solve_positive(mean_precision + jnp.tensordot(totals(now.trust), precisions, 1), identity)
        mean = doubt @ jnp.einsum("gij,gj->i", precisions, totals(now.trust[:, None] * values))
        pulls = jnp.sum(precisions[pattern] * (values - mean)[:, None], axis=2)
        distances = jnp.sum(pulls * (values - mean), axis=1) + jnp.tensordot(precisions, doubt, 2)[pattern]
        trust = counted * (TAIL_FREEDOM + present.sum(1)) / (TAIL_FREEDOM + distances)
        trust *= count / trust.sum()
        surprise = (pulls.T * trust) @ pulls - jnp.tensordot(totals(1.0 * counted), precisions, 1)
        surprise += jnp.einsum("gij,gkj->ik", totals(trust)[:, None, None] * precisions @ doubt, precisions)
        scatter = count * now.covariance + now.covariance @ surprise @ now.covariance
        multiple = len(within) / jnp.trace(solve_positive(now.covariance, within))
        covariance = (scatter + PRIOR_CONTOURS * multiple * within) / (count + PRIOR_CONTOURS)
        return Speaker(mean, (covariance + covariance.T) / 2, doubt, mean + pulls @ now.covariance, trust)

    start = Speaker(jnp.zeros(len(within)), within, between, values, counted * 1.0)
    return jax.lax.fori_loop(0, rounds, step, start)
