"""The sector of the image that the probe sees."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array


@dataclass(frozen=True)
class Fan:
    """An annular sector about a vertical axis, in pixels and radians. It opens upwards if `upright`."""

    apex_x: float
    apex_y: float
    inner_radius: float
    outer_radius: float
    half_angle: float
    upright: bool = True

    @property
    def apex(self) -> Float[np.ndarray, "2"]:
        return np.array([self.apex_x, self.apex_y])

    @property
    def size(self) -> Float[np.ndarray, "3"]:
        return np.array([self.inner_radius, self.outer_radius, self.half_angle])

    def polar(
        self, points: Float[np.ndarray, "*shape 2"]
    ) -> tuple[Float[np.ndarray, "*shape"], Float[np.ndarray, "*shape"]]:
        """Radius, and angle from the central beam, positive to the right."""
        across, down = points[..., 0] - self.apex_x, points[..., 1] - self.apex_y
        return np.hypot(across, down), np.arctan2(across, -down if self.upright else down)

    def cartesian(
        self, radius: Float[np.ndarray, "*#shape"], angle: Float[np.ndarray, "*#shape"]
    ) -> Float[np.ndarray, "*shape 2"]:
        depth = radius * np.cos(angle)
        return self.apex + np.stack([radius * np.sin(angle), -depth if self.upright else depth], axis=-1)

    def margin(self, points: Float[np.ndarray, "*shape 2"]) -> Float[np.ndarray, "*shape"]:
        """How far inside the fan's border each point lies; negative outside."""
        across, down = points[..., 0] - self.apex_x, points[..., 1] - self.apex_y
        return np.asarray(sector_margin(across, -down if self.upright else down, self.size))

    def outline(self) -> Float[np.ndarray, "points 2"]:
        """The border, as a closed polyline."""
        angles = np.linspace(-self.half_angle, self.half_angle, 41)
        radii = np.repeat([self.inner_radius, self.outer_radius, self.inner_radius], [41, 41, 1])
        return self.cartesian(radii.astype(float), np.concatenate([angles, angles[::-1], angles[:1]]))


def sector_margin(
    across: Float[Array, "*#shape"], depth: Float[Array, "*#shape"], size: Float[Array, "3 ..."]
) -> Float[Array, "*shape"]:
    """`Fan.margin` for offsets from the apex, in NumPy or JAX. `size` is both radii and the half angle."""
    xp = across.__array_namespace__()
    radius = xp.sqrt(across**2 + depth**2)
    from_side = depth * xp.sin(size[2]) - xp.abs(across) * xp.cos(size[2])
    return xp.minimum(from_side, xp.minimum(radius - size[0], size[1] - radius))


def fan_mask(margin: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """From 0 to 1, given the margin in samples. The outermost sample is mixed with the surround."""
    return (margin - 1).clip(0, 1)
