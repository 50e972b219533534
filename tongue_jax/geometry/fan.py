"""The sector of the image that the probe sees."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float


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
        radius, angle = self.polar(points)
        from_side = radius * np.sin(np.clip(self.half_angle - np.abs(angle), -np.pi / 2, np.pi / 2))
        return np.minimum(from_side, np.minimum(radius - self.inner_radius, self.outer_radius - radius))

    def outline(self) -> Float[np.ndarray, "points 2"]:
        """The border, as a closed polyline."""
        angles = np.linspace(-self.half_angle, self.half_angle, 41)
        radii = np.repeat([self.inner_radius, self.outer_radius, self.inner_radius], [41, 41, 1])
        return self.cartesian(radii.astype(float), np.concatenate([angles, angles[::-1], angles[:1]]))
