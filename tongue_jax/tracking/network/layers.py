"""A small encoder-decoder, shaped for CPUs: few, wide convolutions at low resolution."""

import functools
import math
from typing import TypeAlias

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import relu
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.tracking.landmarks import LANDMARKS

HEIGHT, WIDTH = 80, 96
PATCH = 4
CELL = 2 * PATCH
# For each landmark, a cell gives a weight, an offset, and log deviations across and along the contour.
VOTE = 5
TIP_RIGHT, TIP_LEFT, NO_TONGUE = range(3)
# The frames lie on an inner axis, where Winograd's method needs them and `vmap` would not keep them.
Maps: TypeAlias = Float[jax.Array, "_rows _columns frames _channels"]


class Layer(eqx.Module):
    """A dense layer, or a square convolution whose kernel is stored flat, as the optimiser wants it."""

    weights: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __call__(self, values: Float[Array, "*shape inputs"]) -> Float[Array, "*shape outputs"]:
        return values @ self.weights + self.bias

    def convolve(self, maps: Maps) -> Maps:
        size, layout = math.isqrt(len(self.weights) // maps.shape[-1]), ("HWNC", "HWIO", "HWNC")
        kernel = jnp.reshape(self.weights, (size, size, maps.shape[-1], -1))
        return jax.lax.conv_general_dilated(maps, kernel, (1, 1), "SAME", None, None, layout) + self.bias


def new_layer(random: np.random.Generator, inputs: int, outputs: int, gain: float = 1.0) -> Layer:
    """He's initialisation."""
    weights = random.normal(0, gain * np.sqrt(2 / inputs), (inputs, outputs))
    return Layer(jnp.asarray(weights, jnp.float32), jnp.zeros(outputs, jnp.float32))


def _folded(maps: Maps, size: int) -> Maps:
    """Square patches as channels. Unlike a strided convolution, this has a fast gradient on a CPU."""
    rows, columns, frames = maps.shape[0] // size, maps.shape[1] // size, maps.shape[2]
    patches = maps.reshape(rows, size, columns, size, frames, -1)
    return jnp.moveaxis(patches, (1, 3), (3, 4)).reshape(rows, columns, frames, -1)


class Network(eqx.Module):
    stem: Layer
    to_fine: Layer
    fine: Layer
    to_coarse: Layer
    coarse: tuple[Layer, ...]
    gather: Layer
    spread: Layer
    enlarge: Layer
    merge: Layer
    vote: Layer
    classify: Layer

    def __call__(
        self, pictures: Float[Array, "frames height width"]
    ) -> tuple[Float[Array, "frames landmarks vote cells"], Float[Array, "frames 3"]]:
        """Each cell's votes, and the logits of TIP_RIGHT, TIP_LEFT and NO_TONGUE."""
        frames, patches = len(pictures), _folded(jnp.moveaxis(pictures, 0, 2)[..., None], PATCH)
        fine = self.to_fine(_folded(relu(self.stem.convolve(patches)), 2))
        fine += self.fine.convolve(relu(fine))
        coarse = self.to_coarse(_folded(relu(fine), 2))
        half, grid = len(self.coarse) // 2, coarse.shape[:2]
        for layer in self.coarse[:half]:
            coarse += layer.convolve(relu(coarse))
        # The hidden ends of the tongue can only be inferred from the picture as a whole.
        summary = relu(self.gather(jnp.moveaxis(relu(coarse), (0, 1), (-3, -2)).reshape(frames, -1)))
        coarse += jnp.moveaxis(self.spread(summary).reshape(frames, *grid, -1), (-3, -2), (0, 1))
        for layer in self.coarse[half:]:
            coarse += layer.convolve(relu(coarse))
        quarters = self.enlarge(relu(coarse)).reshape(*grid, frames, 2, 2, -1)
        fine += jnp.moveaxis(quarters, (-3, -2), (1, 3)).reshape(fine.shape)
        fine += self.merge.convolve(relu(fine))
        votes = self.vote(relu(fine)).reshape(-1, frames * len(LANDMARKS) * VOTE).T
        return votes.reshape(frames, len(LANDMARKS), VOTE, -1), self.classify(summary)


def new_network(seed: int, channels: int = 64, depth: int = 4) -> Network:
    """Residual branches start small, so that no normalisation is needed."""
    layer = functools.partial(new_layer, np.random.default_rng(seed))
    # Wider fine maps, or a wider view for the stem, cost much time and gain nothing on held-out speakers.
    fine, coarse_size = channels // 2, HEIGHT * WIDTH // (2 * CELL) ** 2 * channels
    return Network(
        stem=layer(4 * PATCH**2, fine),
        to_fine=layer(4 * fine, fine),
        fine=layer(9 * fine, fine, 0.4),
        to_coarse=layer(4 * fine, channels),
        coarse=tuple(layer(9 * channels, channels, 0.4) for _ in range(depth)),
        gather=layer(coarse_size, channels, 0.7),
        spread=layer(channels, coarse_size, 0.2),
        enlarge=layer(channels, 4 * fine, 0.5),
        merge=layer(9 * fine, fine, 0.4),
        vote=layer(fine, len(LANDMARKS) * VOTE, 0.05),
        classify=layer(channels, 3, 0.1),
    )
