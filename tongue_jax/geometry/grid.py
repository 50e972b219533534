"""The semipolar vocal-tract grid, and contours as distances along its lines (Roussos et al., section 3.1)."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from tongue_jax.arrays import Array
from tongue_jax.geometry.registration import register, transform


@dataclass(frozen=True)
class Grid:
    """Parallel lines in the pharynx, a polar fan, then parallel lines in the mouth.

    In the grid's own coordinates the fan opens upwards (y down) from the origin over `span` radians, with
    the mouth on the right, and the lines are evenly spaced one unit from their starts. A pose is the
    similarity that takes these coordinates to an image. With no parallel lines it is a plain fan.
    """

    pharynx_lines: int
    polar_lines: int
    mouth_lines: int
    span: float

    @property
    def lines(self) -> int:
        return self.pharynx_lines + self.polar_lines + self.mouth_lines

    @property
    def spacing(self) -> float:
        return self.span / (self.polar_lines - 1)

    def points(
        self, line: Float[Array, "*#shape"], distance: Float[Array, "*#shape"]
    ) -> Float[Array, "*shape 2"]:
        """The points at a distance along lines, whose numbers may be fractional."""
        xp = (line + distance).__array_namespace__()
        unrolled = (line - self.pharynx_lines) * self.spacing - self.span / 2
        angle = xp.clip(unrolled, -self.span / 2, self.span / 2)
        slide, sin, cos = unrolled - angle, xp.sin(angle), xp.cos(angle)
        return xp.stack([distance * sin + slide * cos, slide * sin - distance * cos], axis=-1)

    def locate(
        self, points: Float[np.ndarray, "*shape 2"]
    ) -> tuple[Float[np.ndarray, "*shape"], Float[np.ndarray, "*shape"]]:
        """The inverse of `points`: each point's fractional line number, and its distance along that line."""
        x, y = points[..., 0], points[..., 1]
        angle = np.clip(np.arctan2(x, -y), -self.span / 2, self.span / 2)
        slide = x * np.cos(angle) + y * np.sin(angle)
        line = (angle + slide + self.span / 2) / self.spacing + self.pharynx_lines
        return line, x * np.sin(angle) - y * np.cos(angle)

    def crossings(self, contour: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, " lines"]:
        """The shape vector of a dense contour: the farthest crossing of each line, or NaN where none."""
        line, distance = self.locate(contour)
        with np.errstate(divide="ignore", invalid="ignore"):
            share = (np.arange(self.lines)[:, None] - line[:-1]) / np.diff(line)
            crossing = np.where(
                (share >= 0) & (share <= 1), distance[:-1] + share * np.diff(distance), np.nan
            )
        return np.fmax.reduce(crossing, axis=1)


def fit_pose(grid: Grid, contours: Float[np.ndarray, "frames points 2"]) -> Float[np.ndarray, "3 3"]:
    """The pose at which the lines cross the mean contour squarely and just cover all the contours.

    Contours have evenly spaced points from root to tip; the tip may be on either side.
    """
    mean, last = contours.mean(0), grid.lines - 1
    covered = np.array([0.1, 0.9]) * last
    for _ in range(12):
        arc = grid.points(np.linspace(covered[0], covered[1], len(mean)), np.ones(1))
        pose = register(np.asarray(arc), mean, scale=True, reflect=True)
        line, _ = grid.locate(np.asarray(transform(np.linalg.inv(pose), contours)))
        reached = np.array([np.quantile(line.min(1), 0.02), np.quantile(line.max(1), 0.98)])
        covered += 0.5 * (np.array([0, last]) - reached)
        covered = np.clip(covered, np.array([0, 0.6]) * last, np.array([0.4, 1]) * last)
    return pose
