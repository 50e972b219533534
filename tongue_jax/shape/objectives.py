"""The paper's adaptation objectives, as pure functions that vmap over draws and settings.

A map is g(x) = A (x - pivot) + b, stored as the 2 x 3 matrix [A | b]. Turning about a fixed pivot among the
data, not about the origin, keeps A and b from standing in for each other.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.shape.predictors import Predictor
from tongue_jax.solvers import Method, Objective, Solution, Status, least_squares, minimise

MAX_STEPS = 600
TOLERANCE = 1e-9
ROUND_STEPS = 15
DAMPING = 0.01


class Evidence(NamedTuple):
    """What is known of the new speaker. NaN in `contours` is missing; `regulariser` weighs `distortion`."""

    landmarks: Float[Array, "*batch contours landmarks 2"]
    contours: Float[Array, "*batch contours points 2"]
    pivots: Float[Array, "*batch maps 2"]
    regulariser: Float[Array, "*batch"]


def apply_maps(
    maps: Float[Array, "maps 2 3"], pivots: Float[Array, "maps 2"], points: Float[Array, "*batch points 2"]
) -> Float[Array, "*batch points 2"]:
    """One map for all points, or one for each."""
    offsets = points - pivots
    return maps[..., 0] * offsets[..., :1] + maps[..., 1] * offsets[..., 1:] + maps[..., 2]


def distortion(maps: Float[Array, "maps 2 3"]) -> Float[Array, "maps 2"]:
    """Residuals whose squares sum to C(A) = |A|^2 - 2 |det A|: zero for a scaled rotation or reflection."""
    a, b, c, d = maps[:, 0, 0], maps[:, 0, 1], maps[:, 1, 0], maps[:, 1, 1]
    sign = jnp.where(a * d >= b * c, 1, -1)
    return jnp.stack([a - sign * d, b + sign * c], axis=1)


def global_objective(reference: Predictor, evidence: Evidence) -> Objective:
    """Half of: sum |g(y) - f(g(x))|^2 over the points present + regulariser C(A). 6 parameters."""

    def errors(maps: Array, predicted: Array) -> Array:
        return apply_maps(maps, evidence.pivots, jnp.nan_to_num(evidence.contours)) - predicted

    return _objective(reference, evidence, 1, errors)


def local_objective(reference: Predictor, evidence: Evidence) -> Objective:
    """Half of: sum |y - g_y^-1(f(g_x(x)))|^2 over the points present + regulariser sum C(A).

    Its 6 (K + P) parameters are the landmarks' maps into the reference's space, then the points' out of it.
    """
    inward = evidence.landmarks.shape[1]

    def errors(maps: Array, predicted: Array) -> Array:
        return jnp.nan_to_num(evidence.contours) - apply_maps(
            maps[inward:], evidence.pivots[inward:], predicted
        )

    return _objective(reference, evidence, inward, errors)


def _objective(reference: Predictor, evidence: Evidence, inward: int, errors: Callable) -> Objective:
    def inputs(parameters: Array) -> Array:
        return apply_maps(parameters.reshape(-1, 2, 3)[:inward], evidence.pivots[:inward], evidence.landmarks)

    def residuals(predict: Callable, parameters: Array) -> Array:
        maps = parameters.reshape(-1, 2, 3)
        misfit = jnp.where(jnp.isnan(evidence.contours), 0, errors(maps, predict(inputs(parameters))))
        return jnp.concatenate([misfit.ravel(), jnp.sqrt(evidence.regulariser) * distortion(maps).ravel()])

    def curvature(parameters: Array) -> Array:
        # The network has only 2K inputs. Differentiating it by those is far cheaper than by every parameter.
        here = inputs(parameters)
        value, slope = jax.vmap(reference)(here), jax.vmap(jax.jacfwd(reference))(here)

        def linearised(landmarks: Array) -> Array:
            return value + jnp.einsum("npakb,nkb->npa", slope, landmarks - here)

        jacobian = jax.jacfwd(residuals, 1)(linearised, parameters)
        return jacobian.T @ jacobian

    return Objective(least_squares(functools.partial(residuals, jax.vmap(reference))).value, curvature)


@functools.partial(jax.jit, static_argnames=("objective", "solver", "max_steps"))
def fit_maps(
    reference: Predictor,
    evidence: Evidence,
    starts: Float[Array, "batch maps 2 3"],
    *,
    objective: Callable,
    solver: Method = "lbfgs",
    max_steps: int = MAX_STEPS,
) -> Solution:
    """Solve a batch of adaptations. Call it in double precision."""

    def solve(problem: tuple[Evidence, Array]) -> Solution:
        return _preconditioned(objective(reference, problem[0]), problem[1].ravel(), solver, max_steps)

    # One after another: under vmap, every problem would take as many steps as the slowest.
    return jax.lax.map(solve, (evidence, starts))


def _preconditioned(objective: Objective, start: Array, solver: Method, max_steps: int) -> Solution:
    """Search in coordinates in which the curvature is the identity, renewing them now and then.

    The maps in and out can trade against each other, along valleys that are narrow and curved.
    """
    curvature, identity = objective.curvature, jnp.eye(len(start))
    if solver == "gauss-newton" or curvature is None:
        return minimise(objective, start, method=solver, max_steps=max_steps, tolerance=TOLERANCE)

    def round_from(now: Solution) -> Solution:
        factor = jnp.linalg.cholesky(curvature(now.parameters) + DAMPING * identity)
        basis = solve_triangular(factor, identity, lower=True)
        whitened = Objective(lambda step: objective.value(now.parameters + step @ basis))
        steps = min(ROUND_STEPS, max_steps)
        found = minimise(whitened, jnp.zeros_like(start), method=solver, max_steps=steps, tolerance=TOLERANCE)
        # A line search that gave up after making progress deserves another round.
        progressed = found.value < now.value * (1 - TOLERANCE)
        status = jnp.where((found.status == Status.FAILED) & progressed, Status.STEP_LIMIT, found.status)
        taken = now.steps + jnp.maximum(found.steps, 1)
        return Solution(
            now.parameters + found.parameters @ basis, found.value, jnp.int32(taken), jnp.int32(status)
        )

    first = Solution(start, objective.value(start), jnp.int32(0), jnp.int32(Status.STEP_LIMIT))
    return jax.lax.while_loop(
        lambda now: (now.status == Status.STEP_LIMIT) & (now.steps < max_steps), round_from, first
    )
