"""How a recording's pixels relate to the speaker."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from tongue_jax.errors import require
from tongue_jax.geometry.fan import Fan
from tongue_jax.io.poses import Poses


@dataclass(frozen=True)
class Setup:
    """In square pixels, which are the file's own unless those are not square."""

    fan: Fan
    tip: Literal["left", "right"]
    mm_per_pixel: float | None

    @property
    def to_mm(self) -> Float[np.ndarray, "3 3"]:
        """The map to mm from the fan's apex, x towards the lips and y up. NaN without a scale."""
        signs = np.array([1 if self.tip == "right" else -1, -1 if self.fan.upright else 1])
        scales = signs * (self.mm_per_pixel or np.nan)
        matrix = np.diag([*scales, 1])
        matrix[:2, 2] = -scales * self.fan.apex
        return matrix

    def head_poses(self, poses: Poses, frames: Int[np.ndarray, " frames"]) -> Float[np.ndarray, "frames 3 3"]:
        """The head's pose in the picture. Only its changes matter."""
        if not poses.from_sensors:
            return poses.at(frames)
        require(self.mm_per_pixel, f"The sensors in {poses.source} are in mm. Pass --mm-per-pixel.")
        return np.linalg.inv(self.to_mm) @ poses.at(frames) @ self.to_mm
