"""The appearance model, and its energy (Roussos et al., section 3.4)."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.sampling import cubic, cubic_run
from tongue_jax.geometry.window import Window
from tongue_jax.shape.prior import ShapePrior
from tongue_jax.solvers import Objective
from tongue_jax.tracking.aam.band import BandModel
from tongue_jax.tracking.aam.profiles import PlacedGrid
from tongue_jax.tracking.aam.texture import TextureModel


class Appearance(eqx.Module):
    """All that the fit needs.

    candidates: shape parameters from which the global search begins.
    typical_evidence: the mean log likelihood ratio of a line in the labelled frames.
    """

    placed: PlacedGrid
    prior: ShapePrior
    texture: TextureModel
    band: BandModel
    candidates: Float[Array, "candidates modes"]
    typical_evidence: Float[Array, ""]


class AppearanceModel(eqx.Module):
    """One speaker under one probe, in a `window` of frames of `frame_size` (height, width).

    rest: the head's pose at which the grid was fitted, if poses were given in training.
    """

    appearance: Appearance
    window: Window
    frame_size: tuple[int, int]
    rest: Float[Array, "3 3"] | None = None


def paper_energy(
    model: Appearance,
    profiles: Float[Array, "lines samples"],
    shape_parameters: Float[Array, " modes"],
    texture_parameters: Float[Array, " axes"] | None = None,
) -> Float[Array, ""]:
    """E(b, lambda), with the texture's part tempered. Without lambda, the best one is taken."""
    texture = model.placed.windows(profiles, model.prior.shape(shape_parameters)).ravel()
    if texture_parameters is None:
        # The energy is stationary in the best lambda, so its change with b adds nothing to the gradient.
        texture_parameters = jax.lax.stop_gradient(model.texture.best_parameters(texture))
    misfit = model.texture.energy(texture, texture_parameters)
    return 0.5 * shape_parameters @ shape_parameters + model.placed.settings.texture_weight * misfit


def band_energy(
    model: Appearance, costs: Float[Array, "lines samples"], shape_parameters: Float[Array, " modes"]
) -> Float[Array, ""]:
    return jax.vmap(cubic)(costs, model.placed.places(model.prior.shape(shape_parameters))).sum()


def objective(
    model: Appearance, profiles: Float[Array, "lines samples"], costs: Float[Array, "lines samples"]
) -> Objective:
    """The energy of one frame as a function of the shape parameters."""
    placed, settings = model.placed, model.placed.settings

    def value(parameters: Float[Array, " modes"]) -> Float[Array, ""]:
        band = settings.band_weight * band_energy(model, costs, parameters)
        return paper_energy(model, profiles, parameters) + band

    def curvature(parameters: Float[Array, " modes"]) -> Float[Array, "modes modes"]:
        shape = model.prior.shape(parameters)
        slopes = jnp.asarray(jnp.gradient(placed.windows(profiles, shape), axis=1))
        near = jax.vmap(cubic_run, (0, 0, None))(costs, placed.places(shape), 3)
        bends = jnp.maximum(near[:, 0] - 2 * near[:, 1] + near[:, 2], 0)
        lines = settings.texture_weight * model.texture.curvature(slopes) + settings.band_weight * jnp.diag(
            bends
        )
        modes = model.prior.modes[: placed.grid.lines] / placed.step
        return jnp.eye(len(parameters)) + modes.T @ lines @ modes

    return Objective(value, curvature)
