"""The Gaussian shape prior s = mean + modes @ b with b ~ N(0, I) (Roussos et al., equation 1)."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array, in_batches
from tongue_jax.linear import full_precision, solve_positive
from tongue_jax.solvers import masked_ridge

# Shapes that are completed at once.
BATCH = 64


class ShapePrior(eqx.Module):
    """A Gaussian over shape vectors of any kind: distances along grid lines, or flattened coordinates."""

    mean: Float[Array, " size"]
    modes: Float[Array, "size modes"]

    def shape(self, parameters: Float[Array, "*batch modes"]) -> Float[Array, "*batch size"]:
        return self.mean + parameters @ self.modes.T

    def condition(
        self, observed: Float[Array, " size"], precision: Float[Array, "*#size"] | float
    ) -> tuple[Float[Array, " modes"], Float[Array, "modes modes"]]:
        """The MAP parameters and their posterior precision, given noisy entries. NaN is missing."""
        weights = jnp.where(jnp.isnan(observed), 0, precision)
        return masked_ridge(self.modes, observed - self.mean, weights)

    def complete(
        self, observed: Float[Array, " size"], precision: Float[Array, ""] | float
    ) -> Float[Array, " size"]:
        """Keep the entries that are present, and fill the others with their most probable values."""
        return jnp.where(jnp.isnan(observed), self.shape(self.condition(observed, precision)[0]), observed)

    def variances(self, precision: Float[Array, "modes modes"]) -> Float[Array, " size"]:
        """The variance of each entry under a posterior with this precision."""
        return jnp.sum(self.modes.T * solve_positive(precision, self.modes.T), axis=0)


def principal_modes(
    covariance: Float[np.ndarray, "size size"], count: int
) -> Float[np.ndarray, "size modes"]:
    """The leading eigenvectors, each scaled by its standard deviation."""
    variances, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, :count]


def gaussian(mean: Float[np.ndarray, " size"], covariance: Float[np.ndarray, "size size"]) -> ShapePrior:
    """The prior with all of this covariance's modes."""
    return ShapePrior(mean, principal_modes(covariance, len(mean)))


def fit_prior(
    shapes: Float[np.ndarray, "examples size"],
    modes: int,
    *,
    noise: float,
    extra_covariance: Float[np.ndarray, "size size"] | float = 0.0,
) -> ShapePrior:
    """PCA of shape vectors. Missing entries (NaN) are completed by the prior itself, in a few rounds.

    `noise` is the standard deviation of an entry that is present. `extra_covariance` is added to the
    sample covariance, to allow for shapes that a small sample does not show.
    """
    seen = np.isfinite(shapes).any(0)
    index = np.arange(shapes.shape[1])
    mean = np.interp(index, index[seen], np.nanmean(shapes[:, seen], axis=0))
    filled = np.where(np.isnan(shapes), mean, shapes)

    def prior_of(vectors: Float[np.ndarray, "examples size"], count: int) -> ShapePrior:
        basis = principal_modes(np.cov(vectors.T) + extra_covariance, count)
        return ShapePrior(vectors.mean(0).astype(np.float32), basis.astype(np.float32))

    for _ in range(8 if np.isnan(shapes).any() else 0):
        filled = complete_shapes(prior_of(filled, len(index)), shapes, noise)
    return prior_of(filled, modes)


def complete_shapes(
    prior: ShapePrior, shapes: Float[np.ndarray, "examples size"], noise: float
) -> Float[np.ndarray, "examples size"]:
    """`ShapePrior.complete` for each, where `noise` is the standard deviation of an entry that is present."""
    return in_batches(lambda batch: _complete(prior, batch, float(noise) ** -2), shapes, size=BATCH)


_complete = jax.jit(jax.vmap(full_precision(ShapePrior.complete), (None, 0, None)))
