"""The network's work on batches of frames: the boundary at which it is jitted and vmapped."""

import functools

import jax
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import points_at
from tongue_jax.linear import full_precision
from tongue_jax.tracking.estimate import Estimate
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.evidence import Evidence, has_structure, standardise
from tongue_jax.tracking.network.layers import Network
from tongue_jax.tracking.network.model import CURVE, NetworkModel, conclude
from tongue_jax.tracking.network.refiner import Refiner, refined_evidence
from tongue_jax.tracking.network.smoothing import NEIGHBOURS, smooth
from tongue_jax.tracking.visibility import band_support


@jax.jit
def read_frames(
    network: Network,
    refiner: Refiner,
    pictures: Float[Array, "frames height width"],
    inside: Float[Array, "height width"],
) -> tuple[Evidence, Float[Array, "frames curve"]]:
    """Each picture's evidence, and the band's support along its contour."""

    def support(picture: Array, points: Array) -> Array:
        band = band_support(picture, inside, points_at(points[:TONGUE], CURVE))
        return band * has_structure(picture, inside)

    evidence = refined_evidence(network, refiner, jax.vmap(standardise, (0, None))(pictures, inside))
    return evidence, jax.vmap(support)(pictures, evidence.points)


@functools.partial(jax.jit, static_argnames="points")
@full_precision
def conclude_frames(
    model: NetworkModel,
    evidence: Evidence,
    support: Float[Array, "frames curve"],
    times: Float[Array, " frames"],
    points: int,
) -> Estimate:
    """Estimates for all but the first and last NEIGHBOURS frames, which only lend their evidence."""
    each = jax.vmap(lambda evidence, support: conclude(model, evidence, support, points))
    return each(smooth(evidence, times), support[NEIGHBOURS:-NEIGHBOURS])
