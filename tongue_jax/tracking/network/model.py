"""The label-free tracker: a network's evidence, and the prior that makes a whole, possible tongue of it."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import arc_lengths, crosses_itself, spline_through
from tongue_jax.geometry.sampling import cubic
from tongue_jax.linear import solve_positive
from tongue_jax.shape.prior import ShapePrior, fit_prior
from tongue_jax.solvers import masked_ridge
from tongue_jax.tracking.estimate import Estimate, unless_empty
from tongue_jax.tracking.landmarks import TONGUE
from tongue_jax.tracking.network.evidence import Evidence, landmark_axes
from tongue_jax.tracking.network.layers import NO_TONGUE, Network
from tongue_jax.tracking.network.refiner import Refiner, moved_across, new_refiner

CURVE = np.linspace(0, TONGUE - 1, 3 * (TONGUE - 1) + 1, dtype=np.float32)
CHECKED_POINTS = 40
# The probability of no tongue past which a frame gets no contour; see experiments/tune_refusal.py.
REFUSAL = 0.9
# In samples of the window: the mean deviation at which quality has halved.
HALF_QUALITY = 1.8
TEMPERING_ROUNDS = 8
# The network has learned the prior too. Shrinking its deviations keeps that from counting twice.
TRUST = 0.6


class NetworkModel(eqx.Module):
    """`prior` is over the tongue's landmarks in the window.

    `calibration` scales the posterior's deviations, across and along the contour, to the errors that were
    measured on speakers whom the network had not seen. `habit` moves landmarks out of the tongue, by so many
    samples, to where a tracer draws them. `original` is the network before any adapting, which reads the
    frames that an adapted one would refuse. The defaults change nothing, and serve files that lack them.
    """

    network: Network
    prior: ShapePrior
    calibration: Float[Array, "2"]
    refiner: Refiner = eqx.field(default_factory=new_refiner)
    habit: Float[Array, " 11"] = eqx.field(default_factory=lambda: np.zeros(TONGUE, np.float32))
    original: Network | None = None


def landmark_prior(tongues: Float[np.ndarray, "examples 11 2"]) -> ShapePrior:
    """The labels' own variation, widened for other probe angles, framings and local bends."""
    centred = tongues.mean(0) - tongues.mean((0, 1))
    # Any affine change of about a tenth, and a shift of a few samples.
    features = np.column_stack([0.1 * centred, np.full(TONGUE, 4.0)])
    steps = np.arange(TONGUE)[:, None] - np.arange(TONGUE)
    each_axis = features @ features.T + np.exp(-0.5 * (steps / 1.5) ** 2) + 0.3**2 * np.eye(TONGUE)
    shapes = tongues.reshape(len(tongues), -1)
    return fit_prior(shapes, 2 * TONGUE, noise=1.0, extra_covariance=np.kron(each_axis, np.eye(2)))


def is_possible(tongue: Float[Array, "11 2"]) -> Bool[Array, ""]:
    """Neither crossing itself nor doubling back."""
    curve, _ = spline_through(tongue, CHECKED_POINTS)
    steps = jnp.diff(curve, axis=0)
    return ~crosses_itself(curve) & jnp.all(jnp.sum(steps[1:] * steps[:-1], 1) > 0)


def fuse(prior: ShapePrior, evidence: Evidence) -> tuple[Float[Array, "11 2"], Float[Array, "11 2"]]:
    """The MAP landmarks, and their deviations across and along the contour.

    Evidence for an impossible tongue is trusted less and less, until the prior has untangled it.
    """
    axes = landmark_axes(evidence.points)[:TONGUE]
    design = (axes @ prior.modes.reshape(TONGUE, 2, -1)).reshape(2 * TONGUE, -1)
    targets = jnp.sum(axes * (evidence.points[:TONGUE] - prior.mean.reshape(-1, 2))[:, None], -1).ravel()
    weights = (TRUST * evidence.sd[:TONGUE].ravel()) ** -2

    def attempt(state: tuple) -> tuple:
        rounds = state[0]
        parameters, precision = masked_ridge(design, targets, weights * 0.2**rounds)
        tongue = prior.shape(parameters).reshape(TONGUE, 2)
        return rounds + 1, is_possible(tongue), tongue, precision

    start = (0, False, jnp.zeros((TONGUE, 2)), jnp.eye(design.shape[1]))
    _, possible, tongue, precision = jax.lax.while_loop(
        lambda state: ~state[1] & (state[0] < TEMPERING_ROUNDS), attempt, start
    )
    sd = jnp.sqrt(jnp.sum(design.T * solve_positive(precision, design.T), 0)).reshape(TONGUE, 2)
    # The landmarks' errors are not independent, so the prior cannot make them surer than the network is.
    return jnp.where(possible, tongue, prior.mean.reshape(-1, 2)), jnp.maximum(sd, evidence.sd[:TONGUE])


def shows_tongue(evidence: Evidence, support: Float[Array, "*frames curve"]) -> Bool[Array, "*frames"]:
    return (evidence.classes[..., NO_TONGUE] < np.log(REFUSAL)) & (support.max(-1) > 1)


def conclude(
    model: NetworkModel, evidence: Evidence, support: Float[Array, " curve"], points: int
) -> Estimate:
    """One frame's estimate, from its evidence and the band's `support` along CURVE."""
    drawn = moved_across(evidence.points, model.habit)
    tongue, sd = fuse(model.prior, evidence._replace(points=drawn))
    sd = jnp.concatenate([sd, evidence.sd[TONGUE:]]) * model.calibration
    contour, positions = spline_through(tongue, points)
    present = 1 - jnp.exp(evidence.classes[NO_TONGUE])
    # The mean is over the contour's length, as errors are: landmarks are sparse at the uncertain root.
    arc = arc_lengths(tongue)
    mean_sd = jnp.trapezoid(sd[:TONGUE, 0], arc / arc[-1])
    estimate = Estimate(
        contour,
        jnp.exp(cubic(jnp.log(sd[:TONGUE, 0]), positions)),
        cubic(support, positions / CURVE[1]) > 1,
        present * 0.5 ** ((mean_sd / HALF_QUALITY) ** 2),
        jnp.concatenate([tongue, evidence.points[TONGUE:]]),
        jnp.sqrt(jnp.mean(sd**2, 1)),
    )
    return unless_empty(estimate, shows_tongue(evidence, support))
