"""Functions from K landmarks to P points: Gaussian RBF, linear and spline, and the paper's adapted form."""

from collections.abc import Sequence
from typing import TypeAlias

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from tongue_jax.arrays import Array, in_batches
from tongue_jax.geometry.contours import arc_lengths
from tongue_jax.geometry.registration import transform
from tongue_jax.linear import jax_setting

BATCH = 512
# A decorator, which leaves JAX's global setting alone. Wide RBFs have huge weights that nearly cancel.
double_precision = jax_setting(jax.enable_x64, True)


def basis(
    inputs: Float[Array, " inputs"],
    centres: Float[Array, "centres inputs"],
    widths: Float[Array, "*#centres"] | float,
) -> Float[Array, " centres"]:
    """phi_m(x) = exp(-|x - mu_m|^2 / 2 sigma^2), expanded so that a batch is one matrix product."""
    squares = inputs @ inputs - 2 * (centres @ inputs) + jnp.sum(centres**2, axis=1)
    return jnp.exp(squares * (-0.5 / widths**2))


class Predictor(eqx.Module):
    """f(x) = bias + x @ linear + phi(x) @ weights, on flattened landmarks x, in mm.

    The paper's RBF has no linear term. The linear and spline predictors have no centres.
    """

    bias: Float[Array, " outputs"]
    linear: Float[Array, "inputs outputs"]
    centres: Float[Array, "centres inputs"]
    widths: Float[Array, " centres"]
    weights: Float[Array, "centres outputs"]

    def __call__(self, landmarks: Float[Array, "landmarks 2"]) -> Float[Array, "points 2"]:
        inputs = landmarks.ravel()
        curved = basis(inputs, self.centres, self.widths) @ self.weights
        return (self.bias + inputs @ self.linear + curved).reshape(-1, 2)


class MappedPredictor(eqx.Module):
    """g_y^-1(f(g_x(x))): a reference speaker's predictor between affine maps, one a landmark or point."""

    reference: Predictor
    inward: Float[Array, "landmarks 3 3"]
    outward: Float[Array, "points 3 3"]

    def __call__(self, landmarks: Float[Array, "landmarks 2"]) -> Float[Array, "points 2"]:
        each = jax.vmap(transform)
        return each(self.outward, self.reference(each(self.inward, landmarks)))


class EvenPredictor(eqx.Module):
    """Slides another predictor's points along their contour, to lie evenly between the landmarks."""

    uneven: Predictor
    landmarks: tuple[int, ...] = eqx.field(static=True)

    def __call__(self, landmarks: Float[Array, "landmarks 2"]) -> Float[Array, "points 2"]:
        contour = self.uneven(landmarks)
        numbers, held = np.arange(len(contour)), np.array(self.landmarks)
        # Distances along the contour are interpolated between landmarks; beyond them, the mean step goes on.
        shares = np.stack([np.interp(numbers, held, unit) for unit in np.eye(len(held))], axis=1)
        shares[:, [0, -1]] += np.outer(numbers - np.clip(numbers, held[0], held[-1]), [-1, 1]) / np.ptp(held)
        arc = arc_lengths(contour)
        wanted = shares @ arc[held]
        segment = jnp.sum(wanted[:, None] >= arc[1:-1], axis=1)
        fraction = (wanted - arc[segment]) / jnp.maximum(arc[segment + 1] - arc[segment], 1e-9)
        return contour[segment] + fraction[:, None] * (contour[segment + 1] - contour[segment])


AnyPredictor: TypeAlias = Predictor | MappedPredictor | EvenPredictor


@double_precision
def predict(
    predictor: AnyPredictor, landmarks: Float[np.ndarray, "contours landmarks 2"]
) -> Float[np.ndarray, "contours points 2"]:
    """The predictor alone, for landmarks that are all present."""
    return in_batches(lambda batch: _predict(predictor, batch), landmarks, size=BATCH)


@jax.jit
def _predict(
    predictor: AnyPredictor, landmarks: Float[Array, "batch landmarks 2"]
) -> Float[Array, "batch points 2"]:
    return jax.vmap(predictor)(landmarks)


def coordinates_of(
    points: Sequence[int] | Int[np.ndarray, "... points"],
) -> Int[np.ndarray, "... coordinates"]:
    """Where these points' x and y lie in a flattened contour."""
    return (2 * np.asarray(points, int)[..., None] + [0, 1]).reshape(*np.shape(points)[:-1], -1)


def affine_predictor(
    bias: Float[np.ndarray, " outputs"], linear: Float[np.ndarray, "inputs outputs"]
) -> Predictor:
    return Predictor(bias, linear, np.zeros((0, len(linear))), np.zeros(0), np.zeros((0, len(bias))))


def conditional_mean(
    mean: Float[np.ndarray, " size"],
    covariance: Float[np.ndarray, "size size"],
    landmarks: Sequence[int] | Int[np.ndarray, " landmarks"],
) -> Predictor:
    """The most probable contour under a Gaussian, given its landmarks."""
    given = coordinates_of(landmarks)
    # The jitter, of a micrometre, is for landmarks that coincide or never move.
    linear = np.linalg.solve(covariance[np.ix_(given, given)] + 1e-6 * np.eye(len(given)), covariance[given])
    linear[:, given] = np.eye(len(given))
    return affine_predictor(mean - mean[given] @ linear, linear)


def spline_matrix(
    known: Float[np.ndarray, " known"], wanted: Float[np.ndarray, " wanted"]
) -> Float[np.ndarray, "wanted known"]:
    """Takes values at `known` to a natural cubic spline's at `wanted`. It runs on straight past its ends."""
    from scipy.interpolate import CubicSpline  # slow to import, and reconstruction does not need it

    spline = CubicSpline(known, np.eye(len(known)), bc_type="natural")
    inside = np.clip(wanted, known[0], known[-1])
    return spline(inside) + (wanted - inside)[:, None] * spline(inside, 1)


def spline_predictor(landmarks: Sequence[int], points: int) -> Predictor:
    """The spline through the landmarks, as a function of point number."""
    matrix = spline_matrix(np.array(landmarks, float), np.arange(float(points)))
    return affine_predictor(np.zeros(2 * points), np.kron(matrix.T, np.eye(2)))
