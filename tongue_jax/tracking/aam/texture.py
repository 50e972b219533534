"""The texture model g = mean + Q lambda + residual (Roussos et al., section 3.3)."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float

from tongue_jax.arrays import Array

# Eigenvectors past the modes that get a residual variance of their own.
RESIDUAL_AXES = 13


class TextureModel(eqx.Module):
    """Q is `axes * spreads`. The residual has `variances` along the axes, and `pooled` in all others.

    Entries on lines that are not `active` count for nothing, and unused axes are zero, so that models of
    any amount of data have the same shapes.
    """

    active: Bool[Array, " size"]
    mean: Float[Array, " size"]
    axes: Float[Array, "size axes"]
    spreads: Float[Array, " axes"]
    variances: Float[Array, " axes"]
    pooled: Float[Array, ""]

    def best_parameters(self, texture: Float[Array, " size"]) -> Float[Array, " axes"]:
        """The most probable lambda, which has a closed form."""
        return self.spreads * ((texture - self.mean) @ self.axes) / (self.spreads**2 + self.variances)

    def energy(self, texture: Float[Array, " size"], parameters: Float[Array, " axes"]) -> Float[Array, ""]:
        """Half of |lambda|^2 + residual' inverse(covariance) residual."""
        centred = self.active * (texture - self.mean)
        along = centred @ self.axes
        beyond = (centred @ centred - along @ along) / self.pooled
        within = jnp.sum((along - self.spreads * parameters) ** 2 / self.variances)
        return 0.5 * (parameters @ parameters + within + beyond)

    def curvature(self, slopes: Float[Array, "lines window"]) -> Float[Array, "lines lines"]:
        """Gauss-Newton curvature in the shape vector, with lambda at its best, from each window's slopes."""
        slopes = slopes * self.active.reshape(slopes.shape)
        along = jnp.einsum("lw,lwa->la", slopes, self.axes.reshape(*slopes.shape, -1))
        explained = 1 / self.pooled - 1 / (self.spreads**2 + self.variances)
        return jnp.diag(jnp.sum(slopes**2, 1) / self.pooled) - (along * explained) @ along.T


def fit_texture(
    textures: Float[np.ndarray, "frames size"], active: Bool[np.ndarray, " size"], modes: int
) -> TextureModel:
    """Modes from two thirds of the frames, and the residual's covariance from the others."""
    second = np.arange(len(textures)) % 3 == 2
    mean = textures[~second].mean(0)
    first, held_out = active * (textures[~second] - mean), active * (textures[second] - mean)
    _, singular, rows = np.linalg.svd(first, full_matrices=False)
    rank = min(len(first) - 1, modes + RESIDUAL_AXES, int(active.sum()) - 1)
    kept = min(modes, max(len(first) // 3, 1), rank)
    axes = np.zeros((len(active), modes + RESIDUAL_AXES))
    axes[:, :rank] = rows[:rank].T * active[:, None]
    spreads = np.zeros(axes.shape[1])
    spreads[:kept] = singular[:kept] / np.sqrt(len(first) - 1)
    along = np.mean((held_out @ axes) ** 2, axis=0)
    pooled = max((np.mean(np.sum(held_out**2, 1)) - along.sum()) / (active.sum() - rank), 1e-6)
    # A projection leaves no residual along its own modes, which would make them infinitely precise.
    variances = np.maximum(np.where(spreads > 0, 0, along), pooled)
    arrays = (np.asarray(array, np.float32) for array in (mean, axes, spreads, variances, pooled))
    return TextureModel(active, *arrays)
