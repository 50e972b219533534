"""How a contour follows when one of its points is dragged.

The drag is evidence like any other: the change of shape is the most probable one under the prior, given that
the grabbed point moves, and that points which the image supports would rather stay.
"""

import jax
import numpy as np
from jaxtyping import Bool, Float

from tongue_jax.geometry.registration import register
from tongue_jax.linear import full_precision
from tongue_jax.shape.predictors import spline_matrix
from tongue_jax.shape.prior import ShapePrior, principal_modes
from tongue_jax.solvers import masked_ridge

# Local bends, which a prior over a few landmarks lacks: their size and width, as shares of the length.
BEND_SIZE, BEND_WIDTH, BEND_MODES = 0.012, 0.05, 20
# Precisions, in the inverse square of the length. A seen point has STAYING at the drag's reach.
FIXED, STAYING = 1e7, 4e3
HIDDEN_SHARE = 0.01

_solve = jax.jit(full_precision(masked_ridge))


def contour_prior(landmarks: ShapePrior, points: int) -> ShapePrior:
    """A prior over landmarks as one over evenly spaced points, on a tongue of length 1."""
    mean = np.asarray(landmarks.mean, float).reshape(-1, 2)
    arc = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(mean, axis=0), axis=1))])
    along = np.linspace(0, 1, points)
    spline = np.kron(spline_matrix(arc / arc[-1], along), np.eye(2))
    nearness = np.exp(-0.5 * ((along[:, None] - along) / BEND_WIDTH) ** 2)
    bends = np.kron(principal_modes(BEND_SIZE**2 * nearness, BEND_MODES), np.eye(2))
    return ShapePrior(spline @ mean.ravel() / arc[-1], np.hstack([spline @ landmarks.modes / arc[-1], bends]))


def drag_response(
    prior: ShapePrior,
    contour: Float[np.ndarray, "points 2"],
    visible: Bool[np.ndarray, " points"],
    pinned: Bool[np.ndarray, " points"],
    grabbed: int,
    reach: float,
) -> Float[np.ndarray, "points 2 2"]:
    """For each point, the matrix that takes the grabbed point's displacement to its own.

    `prior` is a `contour_prior`. `pinned` points stay. Seen ones resist with their distance from the grabbed
    one, and hardly move beyond `reach`, a share of the length.
    """
    points = len(contour)
    distance = np.abs(np.arange(points) - grabbed) / (points - 1)
    weights = np.minimum(STAYING * (distance / reach) ** 6, FIXED / 100) * np.where(visible, 1, HIDDEN_SHARE)
    weights[pinned] = weights[grabbed] = FIXED
    pulls = np.zeros((points, 2, 2))
    pulls[grabbed] = np.eye(2)
    parameters, _ = _solve(prior.modes, pulls.reshape(-1, 2), np.repeat(weights, 2))
    response = (prior.modes @ np.asarray(parameters)).reshape(points, 2, 2)
    response[pinned & (distance > 0)] = 0
    response = response @ np.linalg.inv(response[grabbed])
    turn = register(np.asarray(prior.mean).reshape(-1, 2), contour, reflect=True)[:2, :2]
    return turn @ response @ turn.T
