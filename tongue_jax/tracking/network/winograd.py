"""The trained network's 3 x 3 convolutions with a fifth of the products (Lavin and Gray 2016).

Three taps and a short run of samples are polynomials, so they can be multiplied at a few points and
interpolated. The result is the same but for rounding.
"""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.linear import full_precision
from tongue_jax.tracking.network.layers import Layer, Network

# The coarse maps are one tile, and the fine ones four.
TILE_ROWS, TILE_COLUMNS = 5, 6
POINTS = np.array([0, 1, -1, 2, -2, 0.5, -0.5])


def _powers(tile: int, terms: int) -> Float[np.ndarray, "points terms"]:
    """Evaluates a polynomial at a tile's points, the last of which is infinity."""
    return np.vstack([np.vander(POINTS[: tile + 1], terms, increasing=True), np.eye(terms)[-1]])


def _transforms(
    size: int, tile: int
) -> tuple[Float[np.ndarray, "points tiles size"], Float[np.ndarray, "size points tiles"]]:
    """Along one axis: from samples, with zeros beyond them, to each tile's points, and back."""
    samples = np.eye(size + 2)[:, 1:-1]
    runs = np.stack([samples[start : start + tile + 2] for start in range(0, size, tile)])
    there = np.einsum("kp,tks->pts", np.linalg.inv(_powers(tile, tile + 2)), runs)
    back = np.einsum("pk,tks->spt", _powers(tile, tile), runs[:, 1:-1])
    return there.astype(np.float32), back.astype(np.float32)


class WinogradLayer(eqx.Module):
    kernels: Float[Array, "row_points column_points inputs outputs"]
    bias: Float[Array, " outputs"]

    @classmethod
    def of(cls, layer: Layer) -> "WinogradLayer":
        down, across = _powers(TILE_ROWS, 3), _powers(TILE_COLUMNS, 3)
        kernels = np.kron(down, across).astype(np.float32) @ np.reshape(layer.weights, (9, -1))
        return cls(kernels.reshape(len(down), len(across), -1, len(layer.bias)), layer.bias)

    @full_precision  # interpolation magnifies rounding
    def convolve(
        self, maps: Float[Array, "rows columns frames channels"]
    ) -> Float[Array, "rows columns frames outputs"]:
        to_rows, from_rows = _transforms(maps.shape[0], TILE_ROWS)
        to_columns, from_columns = _transforms(maps.shape[1], TILE_COLUMNS)
        # The columns' transforms are repeated for each row point and tile, so that nothing is transposed.
        repeats = np.tile(np.eye(to_rows.shape[1], dtype=np.float32), (len(to_rows), 1, 1))
        there = np.einsum("ars,btw->abrtsw", repeats, to_columns)
        back = np.einsum("ars,wbt->aswbrt", repeats, from_columns)
        values = jnp.einsum("ash,hwfc->aswfc", to_rows, maps)
        values = jnp.einsum("abrtsw,aswfc->abrtfc", there, values)
        values = jnp.einsum("abrtfc,abco->abrtfo", values, self.kernels)
        values = jnp.einsum("aswbrt,abrtfo->aswfo", back, values)
        return jnp.einsum("has,aswfo->hwfo", from_rows, values) + self.bias


def quickened(network: Network) -> Network:
    """For tracking only: it can be neither trained nor saved. The stem has too few channels to gain."""
    fine, merge, *coarse = map(WinogradLayer.of, (network.fine, network.merge, *network.coarse))
    return eqx.tree_at(lambda old: (old.fine, old.merge, old.coarse), network, (fine, merge, tuple(coarse)))
