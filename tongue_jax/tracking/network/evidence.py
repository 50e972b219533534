"""What the network makes of one window, in the window's own samples."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import normals
from tongue_jax.tracking.landmarks import LANDMARKS, TONGUE
from tongue_jax.tracking.network.layers import CELL, HEIGHT, WIDTH, Network

CELL_CENTRES = (np.mgrid[:HEIGHT:CELL, :WIDTH:CELL][::-1].reshape(2, -1) + (CELL - 1) / 2).astype(np.float32)
# In grey levels: the contrast of a blank frame's noise is not raised to that of a real one.
LEAST_CONTRAST = 3.0
# The share of the variance that lies between cells. White noise has about a fiftieth.
LEAST_STRUCTURE = 0.08


class Evidence(NamedTuple):
    """`sd` is across the contour, then along it. `classes` are the log probabilities of `Network`'s."""

    points: Float[Array, "*frames landmarks 2"]
    sd: Float[Array, "*frames landmarks 2"]
    classes: Float[Array, "*frames 3"]


def standardise(
    picture: Float[Array, "height width"], inside: Float[Array, "height width"]
) -> Float[Array, "height width"]:
    """Remove gain and offset within the fan, and whatever surrounds it."""
    share = inside / (inside.sum() + 1e-3)
    centred = picture - jnp.vdot(share, picture)
    return inside * (centred * jax.lax.rsqrt(jnp.vdot(share, centred**2) + LEAST_CONTRAST**2) + 1) - 1


def has_structure(
    picture: Float[Array, "height width"], inside: Float[Array, "height width"]
) -> Bool[Array, ""]:
    """Whether brightness varies from cell to cell. In pure noise, which fools the network, it does not."""
    levels = standardise(picture, inside) - (inside - 1)
    # One axis at a time takes a third as long as both at once.
    cells = levels.reshape(-1, CELL, WIDTH).mean(1).reshape(-1, CELL).mean(1)
    return jnp.mean(cells**2) > LEAST_STRUCTURE * jnp.mean(levels**2)


def count_votes(
    votes: Float[Array, "landmarks vote cells"], logits: Float[Array, "3"]
) -> tuple[Evidence, Float[Array, "landmarks cells"], Float[Array, "landmarks 2 cells"]]:
    """The weighted mean of the cells' votes; then the log weights and the places voted for."""
    log_weights = jax.nn.log_softmax(votes[:, 0])
    weights = jnp.exp(jnp.maximum(log_weights, -30))[:, None]
    places = CELL_CENTRES + CELL * votes[:, 1:3]
    log_sd = jnp.sum(jax.lax.stop_gradient(weights) * votes[:, 3:], -1)
    points = jnp.sum(weights * places, -1)
    return Evidence(points, jnp.exp(log_sd), jax.nn.log_softmax(logits)), log_weights, places


def read_evidence(network: Network, standardised: Float[Array, "frames height width"]) -> Evidence:
    return jax.vmap(count_votes)(*network(standardised))[0]


def landmark_axes(points: Float[Array, "landmarks 2"]) -> Float[Array, "landmarks 2 2"]:
    """Rows across and along the contour. Off the tongue they are the picture's own axes."""
    upwards = jnp.broadcast_to(jnp.array([0.0, -1.0]), (len(LANDMARKS) - TONGUE, 2))
    across = jnp.concatenate([normals(points[:TONGUE]), upwards])
    return jnp.stack([across, jnp.stack([-across[:, 1], across[:, 0]], axis=1)], axis=1)
