"""The image along the grid's lines, which is all that the appearance model sees of a frame."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.contours import even_positions, points_at
from tongue_jax.geometry.grid import Grid
from tongue_jax.geometry.registration import transform
from tongue_jax.geometry.sampling import blur_matrix, cubic, cubic_run, sample_image
from tongue_jax.tracking.aam.settings import AamSettings
from tongue_jax.tracking.speckle import speckle_filter

TYPICAL_TONGUE_MM = 85.0
RAYS_PER_LINE = 3
# In lengths of the tongue: the stretch of a line over which brightness and contrast count as local.
LOCAL = 0.075


class PlacedGrid(eqx.Module):
    """The grid in a tracker's window.

    A shape vector holds the distance along each line, then the positions of the root and the tip among
    the lines, all in the grid's units. Lines are sampled `step` apart about `centres`.
    """

    grid: Grid = eqx.field(static=True)
    settings: AamSettings = eqx.field(static=True)
    pose: Float[Array, "3 3"]
    centres: Float[Array, " lines"]
    step: Float[Array, ""]
    apex: Float[Array, "2"]

    def places(self, shape: Float[Array, "*batch size"]) -> Float[Array, "*batch lines"]:
        """Where a shape crosses each profile, as a fractional sample number."""
        return (shape[..., : self.grid.lines] - self.centres) / self.step + (self.settings.samples - 1) / 2

    def along(
        self, picture: Float[Array, "height width"], motion: Float[Array, "3 3"], rays: Float[Array, " rays"]
    ) -> Float[Array, "rays samples"]:
        """The picture on lines with these fractional numbers."""
        offsets = self.step * (jnp.arange(self.settings.samples) - (self.settings.samples - 1) / 2)
        points = self.grid.points(rays[:, None], cubic(self.centres, rays)[:, None] + offsets)
        return sample_image(picture, transform(motion @ self.pose, points))

    def profiles(
        self, picture: Float[Array, "height width"], motion: Float[Array, "3 3"]
    ) -> Float[Array, "lines samples"]:
        """`motion` takes the grid from its resting pose to this frame's."""
        settings, lines = self.settings, self.grid.lines
        if settings.speckle_filter:
            picture = speckle_filter(picture, self.apex, TYPICAL_TONGUE_MM / settings.resolution)
        # Averaging neighbouring rays, which follow the mean shape, removes speckle and spares the band.
        rays = (jnp.arange(lines * RAYS_PER_LINE) - RAYS_PER_LINE // 2) / RAYS_PER_LINE
        levels = self.along(picture, motion, rays)
        profiles = blur_matrix(len(rays), 0.35 * RAYS_PER_LINE)[RAYS_PER_LINE // 2 :: RAYS_PER_LINE] @ levels
        if not settings.normalise:
            return profiles / 255
        local = blur_matrix(settings.samples, LOCAL * settings.samples / (2 * settings.reach)).T
        profiles -= profiles @ local
        return profiles * jax.lax.rsqrt(profiles**2 @ local + 0.1 * jnp.mean(profiles**2) + 0.1)

    def windows(
        self, profiles: Float[Array, "lines samples"], shape: Float[Array, " size"]
    ) -> Float[Array, "lines window"]:
        """The texture about a shape, on every line."""
        return jax.vmap(cubic_run, (0, 0, None))(profiles, self.places(shape), self.settings.window)

    def contour(
        self, shape: Float[Array, " size"], motion: Float[Array, "3 3"], points: int
    ) -> tuple[Float[Array, "points 2"], Float[Array, " points"]]:
        """Evenly spaced points from the root to the tip, and the fractional line on which each lies."""
        distances, (root, tip) = shape[:-2], shape[-2:] / self.grid.spacing
        tip = jnp.maximum(tip, root + self.grid.lines / 5)
        lines = jnp.linspace(root, tip, 2 * self.grid.lines)
        # Past the outermost lines, the contour goes straight on.
        first_slope, last_slope = distances[1] - distances[0], distances[-1] - distances[-2]
        past = jnp.minimum(lines, 0) * first_slope + jnp.maximum(lines - len(distances) + 1, 0) * last_slope
        # Lines meet at distance 0, so a contour that stays beyond it cannot cross itself.
        dense = self.grid.points(lines, jnp.maximum(cubic(distances, lines) + past, 0.05))
        positions = even_positions(dense, points)
        return transform(motion @ self.pose, points_at(dense, positions)), cubic(lines, positions)
