"""What every reader of contours returns."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from tongue_jax.errors import InputError


@dataclass(frozen=True)
class ContourSet:
    """Contours from the root to the tip. A missing point is NaN; equal point numbers correspond.

    px: image pixels, from the centre of the top-left one, y down.
    mm: x towards the lips, y up. At least one of `px` and `mm` is given.
    confidence: from 0 to 1.
    landmarks: the hyoid, mandible and short tendon in pixels, where `px` holds DeepLabCut's 11 tongue points.
    columns: whatever else the file says of each contour, such as `recording`, `image`, `time` or `label`.
    corresponding: false where the points are fan lines or a tracer's samples, not places on the tongue.
    """

    source: Path
    frames: Int[np.ndarray, " contours"]
    px: Float[np.ndarray, "contours points 2"] | None = None
    mm: Float[np.ndarray, "contours points 2"] | None = None
    confidence: Float[np.ndarray, "contours points"] | None = None
    landmarks: Float[np.ndarray, "contours 3 2"] | None = None
    columns: dict[str, Shaped[np.ndarray, " contours"]] = field(default_factory=dict)
    corresponding: bool = True

    def __len__(self) -> int:
        return len(self.frames)

    def points(self, unit: Literal["px", "mm"]) -> Float[np.ndarray, "contours points 2"]:
        points = self.px if unit == "px" else self.mm
        if points is None:
            remedy = "Track with --mm-per-pixel." if unit == "mm" else "Give contours in the image's pixels."
            raise InputError(f"{self.source} has no coordinates in {unit}. {remedy}")
        return points

    def select(
        self, rows: Int[np.ndarray, " chosen"] | Bool[np.ndarray, " contours"] | slice
    ) -> "ContourSet":
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        columns = {name: values[rows] for name, values in self.columns.items()}
        return dataclasses.replace(self, **(arrays | {"columns": columns}))  # type: ignore[arg-type]
