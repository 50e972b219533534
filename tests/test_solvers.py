import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tongue_jax.solvers import Objective, Status, least_squares, masked_ridge, minimise

ROSENBROCK = least_squares(lambda p: jnp.array([10 * (p[1] - p[0] ** 2), 1 - p[0]]))


@pytest.mark.parametrize("method", ["gauss-newton", "lbfgs", "bfgs", "gradient-descent"])
def test_every_solver_finds_the_least_squares_solution(method):
    rng = np.random.default_rng(0)
    design, targets = rng.normal(size=(20, 3)), rng.normal(size=20)
    objective = least_squares(lambda parameters: design @ parameters - targets)
    found = jax.jit(lambda start: minimise(objective, start, method=method, tolerance=1e-8))(np.zeros(3))
    np.testing.assert_allclose(found.parameters, np.linalg.lstsq(design, targets)[0], atol=5e-3)


def test_a_batch_follows_a_curved_valley_and_reports_the_step_limit():
    starts = np.random.default_rng(0).uniform(-2, 2, (20, 2))
    solve = jax.jit(jax.vmap(lambda start: minimise(ROSENBROCK, start, tolerance=1e-10)))
    found = solve(starts)
    np.testing.assert_allclose(found.parameters, 1, atol=1e-2)
    assert (found.status == Status.CONVERGED).all()
    assert minimise(ROSENBROCK, starts[0], max_steps=2).status == Status.STEP_LIMIT


def test_a_failed_solver_returns_its_start():
    found = minimise(Objective(lambda p: jnp.sqrt(p[0] - 5)), jnp.ones(1), method="gradient-descent")
    assert found.status == Status.FAILED
    assert found.parameters[0] == 1


@given(st.lists(st.booleans(), min_size=12, max_size=12))
def test_masked_ridge_equals_ridge_on_the_rows_that_are_present(present):
    rng, present = np.random.default_rng(0), np.array(present)
    design, targets = rng.normal(size=(12, 3)), rng.normal(size=(12, 2))
    rows, wanted = design[present], targets[present]
    expected = np.linalg.solve(rows.T @ rows + 0.5 * np.eye(3), rows.T @ wanted)
    design[~present], targets[~present] = np.nan, np.nan
    np.testing.assert_allclose(
        jax.jit(masked_ridge)(design, targets, 1.0 * present, 0.5)[0], expected, atol=1e-4
    )
