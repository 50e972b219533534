"""The linear solve under every posterior, spline and Gauss-Newton step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve
from jaxtyping import Float

from tongue_jax.arrays import Array

SMALL = 32


@contextmanager
def jax_setting(setting: Callable, value: object) -> Iterator[None]:
    """A decorator that can be nested. In JAX 0.10.0 and 0.10.1, the setting's own would leave it changed."""
    with setting(value):
        yield


# A GPU rounds the factors of a product to ten bits, which moves fitted contours by pixels.
full_precision = jax_setting(jax.default_matmul_precision, "highest")


def solve_positive(
    matrix: Float[Array, "size size"], right: Float[Array, "size *outputs"]
) -> Float[Array, "size *outputs"]:
    """Solve with a symmetric positive definite matrix.

    LAPACK never gets a batch: in jaxlib 0.10 a batched call waits for the thread pool that it runs on, so
    two at once can hang a two-core machine for good. Small systems, which come in large batches, are
    eliminated together, and larger ones are solved in turn.
    """
    size = len(matrix)
    if size > SMALL:
        return _by_cholesky(matrix, right)

    def eliminate(pivot: Array, rows: Array) -> Array:
        unit = rows[pivot] / rows[pivot, pivot]
        return jnp.where(jnp.arange(size)[:, None] == pivot, unit, rows - rows[:, pivot][:, None] * unit)

    solved = jax.lax.fori_loop(0, size, eliminate, jnp.hstack([matrix, right.reshape(size, -1)]))
    return solved[:, size:].reshape(right.shape)


@jax.custom_batching.sequential_vmap
def _by_cholesky(
    matrix: Float[Array, "size size"], right: Float[Array, "size *outputs"]
) -> Float[Array, "size *outputs"]:
    return cho_solve((jnp.linalg.cholesky(matrix), True), right)
