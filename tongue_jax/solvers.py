"""One signature over the iterative solvers, and the one masked linear solve."""

import enum
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Bool, Float, Int

from tongue_jax.arrays import Array
from tongue_jax.errors import InputError
from tongue_jax.linear import solve_positive

Method = Literal["gauss-newton", "lbfgs", "bfgs", "gradient-descent"]


class Status(enum.IntEnum):
    CONVERGED = 0
    STEP_LIMIT = 1
    FAILED = 2


class Objective(NamedTuple):
    """A scalar function of a flat vector.

    `curvature` returns a positive semi-definite stand-in for its Hessian. Only Gauss-Newton needs it.
    """

    value: Callable
    curvature: Callable | None = None


class Solution(NamedTuple):
    parameters: Float[Array, "*batch parameters"]
    value: Float[Array, "*batch"]
    steps: Int[Array, "*batch"]
    status: Int[Array, "*batch"]


def least_squares(residuals: Callable) -> Objective:
    """Half the sum of squares of `residuals(parameters)`, with its Gauss-Newton curvature."""

    def curvature(parameters: Float[Array, " parameters"]) -> Float[Array, "parameters parameters"]:
        jacobian = jax.jacfwd(residuals)(parameters).reshape(-1, parameters.size)
        return jacobian.T @ jacobian

    return Objective(lambda parameters: 0.5 * jnp.sum(residuals(parameters) ** 2), curvature)


def minimise(
    objective: Objective,
    start: Float[Array, " parameters"],
    *,
    method: Method = "gauss-newton",
    max_steps: int = 100,
    tolerance: float = 1e-6,
) -> Solution:
    """Minimise from `start` until a step changes the value by under `tolerance` times (1 + |value|).

    Safe under jit and vmap. The result is never worse than the start: a solver that fails returns the
    start with `Status.FAILED`. jax.scipy's BFGS applies its own stopping rule.
    """
    start = jnp.asarray(start)
    match method:
        case "gauss-newton" | "gradient-descent":
            found = _damped_descent(objective, start, method == "gauss-newton", max_steps, tolerance)
        case "lbfgs":
            found = _lbfgs(objective, start, max_steps, tolerance)
        case "bfgs":
            found = _bfgs(objective, start, max_steps)
        case _:
            raise InputError(f"Unknown solver {method!r}: use gauss-newton, lbfgs, bfgs or gradient-descent.")
    initial = objective.value(start)
    sound = jnp.isfinite(found.value) & (found.value <= initial + 1e-5 * (1 + jnp.abs(initial)))
    return Solution(
        jnp.where(sound, found.parameters, start),
        jnp.where(sound, found.value, initial),
        found.steps,
        jnp.where(sound, found.status, Status.FAILED),
    )


def masked_ridge(
    design: Float[Array, "rows unknowns"],
    targets: Float[Array, "rows *outputs"],
    weights: Float[Array, " rows"],
    ridge: Float[Array, "*#penalties"] | float = 1.0,
) -> tuple[Float[Array, "unknowns *outputs"], Float[Array, "unknowns unknowns"]]:
    """Minimise sum(weights * (design @ x - targets)^2) + sum(ridge * x^2). Returns x and its precision.

    A row of weight zero is missing, and may hold NaN.
    """
    present = weights > 0
    design = jnp.where(present[:, None], design, 0)
    targets = jnp.where(present, targets.T, 0).T
    weighted = design.T * weights
    precision = weighted @ design + ridge * jnp.eye(design.shape[1], dtype=design.dtype)
    return solve_positive(precision, weighted @ targets), precision


class _Iterate(NamedTuple):
    parameters: Array
    value: Array
    memory: Any
    steps: Array
    converged: Array


def _iterate(step: Callable, start: Array, value: Array, memory: Any, max_steps: int) -> Solution:
    last = jax.lax.while_loop(
        lambda now: ~now.converged & (now.steps < max_steps),
        step,
        _Iterate(start, value, memory, jnp.int32(0), jnp.bool_(False)),
    )
    status = jnp.where(last.converged, Status.CONVERGED, Status.STEP_LIMIT)
    return Solution(last.parameters, last.value, last.steps, status)


def _settled(before: Float[Array, ""], after: Float[Array, ""], tolerance: float) -> Bool[Array, ""]:
    return jnp.abs(before - after) <= tolerance * (1 + jnp.abs(before))


def _damped_descent(
    objective: Objective, start: Array, second_order: bool, max_steps: int, tolerance: float
) -> Solution:
    """Levenberg-Marquardt. Without curvature it is gradient descent with a step of 1 / damping."""

    def direction(parameters: Array, damping: Array) -> Array:
        gradient = jax.grad(objective.value)(parameters)
        if not second_order:
            return gradient / damping
        if objective.curvature is None:
            raise TypeError("Gauss-Newton needs an objective with a curvature; see `least_squares`.")
        curvature = objective.curvature(parameters)
        diagonal = jnp.diag(curvature)
        return solve_positive(curvature + jnp.diag(damping * (diagonal + 1e-6 * diagonal.mean())), gradient)

    def step(now: _Iterate) -> _Iterate:
        trial = now.parameters - direction(now.parameters, now.memory)
        value = objective.value(trial)
        better = value <= now.value
        return _Iterate(
            jnp.where(better, trial, now.parameters),
            jnp.where(better, value, now.value),
            jnp.where(better, now.memory / 3, now.memory * 8),
            now.steps + 1,
            _settled(now.value, value, tolerance),
        )

    damping = jnp.asarray(0.03 if second_order else 30.0, start.dtype)
    return _iterate(step, start, objective.value(start), damping, max_steps)


def _lbfgs(objective: Objective, start: Array, max_steps: int, tolerance: float) -> Solution:
    import optax  # slow to import, and tracking does not need it

    optimiser = optax.lbfgs()
    value_and_gradient = optax.value_and_grad_from_state(objective.value)

    def step(now: _Iterate) -> _Iterate:
        value, gradient = value_and_gradient(now.parameters, state=now.memory)
        update, memory = optimiser.update(
            gradient, now.memory, now.parameters, value=value, grad=gradient, value_fn=objective.value
        )
        reached = optax.tree.get(memory, "value")
        done = _settled(value, reached, tolerance)
        return _Iterate(now.parameters + update, reached, memory, now.steps + 1, done)

    return _iterate(step, start, objective.value(start), optimiser.init(start), max_steps)


def _bfgs(objective: Objective, start: Array, max_steps: int) -> Solution:
    from jax.scipy.optimize import minimize

    result = minimize(objective.value, jnp.asarray(start), method="BFGS", options={"maxiter": max_steps})
    unfinished = jnp.where(result.nit >= max_steps, Status.STEP_LIMIT, Status.FAILED)
    status = jnp.where(result.success, Status.CONVERGED, unfinished)
    # After a failed line search, `result.fun` need not be the value at `result.x`.
    return Solution(result.x, objective.value(result.x), jnp.asarray(result.nit), status)
