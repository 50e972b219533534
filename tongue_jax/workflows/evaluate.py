"""Scoring tracked contours against labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float

from tongue_jax.errors import require
from tongue_jax.geometry.distances import Distances, contour_distances
from tongue_jax.geometry.splines import length
from tongue_jax.io.contour_set import ContourSet
from tongue_jax.io.contours import read_contours
from tongue_jax.io.labels import usable
from tongue_jax.workflows.options import require_scale

# Charged for a labelled frame without a contour, so that skipping a hard frame never pays.
UNTRACKED_PX = 20.0
FAILURE_MM = 2.0
# Without a scale: 2 mm of an adult's tongue.
FAILURE_SHARE = 0.025
NAMES = {"msd": "MSD", "rms": "Symmetric RMS distance", "ends": "End-point error"}


@dataclass(frozen=True)
class Evaluation:
    """`frames` has a row for each label that was scored; `skipped` counts the others."""

    frames: pl.DataFrame
    skipped: int

    def mean(self, column: str) -> float | None:
        return self.frames.select(pl.col(column).mean()).item()

    def __str__(self) -> str:
        scaled = self.frames["msd_mm"].null_count() == 0
        lines = [
            f"{name}: {self.mean(f'{key}_px'):.2f} px"
            + (f", {self.mean(f'{key}_mm'):.2f} mm" if scaled else "")
            for key, name in NAMES.items()
        ]
        limit = f"{FAILURE_MM:g} mm" if scaled else f"{FAILURE_SHARE:.1%} of the label's length"
        lines.append(
            f"Failure rate: {self.mean('failed'):.1%} of {len(self.frames)} frames (MSD over {limit})"
        )
        if untracked := int((~self.frames["tracked"]).sum()):
            lines.append(
                f"{untracked} labelled frames have no contour, and count as {UNTRACKED_PX:g} px each."
            )
        if self.skipped:
            lines.append(f"{self.skipped} labels were left out for a stray click or a missing landmark.")
        return "\n".join(lines)


def evaluate(
    tables: Sequence[Path | str] | Path | str, labels: Path | str, *, mm_per_pixel: float | None = None
) -> Evaluation:
    """Compare whole contours. Frames are matched by image name where both sides have one, else by number."""
    require_scale(mm_per_pixel)
    tracked = [read_contours(path) for path in ([tables] if isinstance(tables, Path | str) else tables)]
    given = read_contours(labels)
    scored = usable(given)
    complete = scored & np.isfinite(given.points("px")).all((1, 2))
    # A label that lacks a landmark is shorter than the tongue, which is no fault of the tracker's.
    truth = given.select(complete if given.landmarks is not None and complete.any() else scored)
    require(len(truth), f"{labels} has no labelled contours. Label some frames, or check the file.")

    by_image = all("image" in each.columns for each in (truth, *tracked))
    by_recording = len(set(truth.columns.get("recording", []))) > 1
    wanted, found = _keys(truth, by_image, by_recording), {}
    for table in tracked:
        keys, scale = _keys(table, by_image, by_recording), mm_per_pixel or _scale(table)
        for row in np.flatnonzero(np.isin(keys, wanted)):
            require(
                keys[row] not in found,
                f"{table.source} repeats frame {keys[row]}. Give only the table that {labels} belongs to.",
            )
            found[keys[row]] = (table.points("px")[row], scale)
    require(found, f"No frame that {labels} labels is in the tables. Check that they belong together.")
    usual_scale = next(iter(found.values()))[1]
    rows = [
        {"frame": str(key)} | _score(label, *found.get(key, (np.zeros((0, 2)), usual_scale)))
        for key, label in zip(wanted, truth.points("px"), strict=True)
    ]
    return Evaluation(pl.DataFrame(rows, infer_schema_length=None), len(given) - len(truth))


def _keys(contours: ContourSet, by_image: bool, by_recording: bool) -> np.ndarray:
    keys = contours.columns["image"] if by_image else contours.frames.astype(str)
    if by_recording:
        return np.char.add(
            np.char.add(keys, " of "), contours.columns.get("recording", np.array(contours.source.stem))
        )
    return keys


def _scale(table: ContourSet) -> float | None:
    if table.px is None or table.mm is None:
        return None
    return float(np.nanstd(table.mm[..., 1]) / np.nanstd(table.px[..., 1]))


def _score(
    label: Float[np.ndarray, "points 2"], contour: Float[np.ndarray, "others 2"], scale: float | None
) -> dict[str, float | bool | None]:
    tracked = bool(np.isfinite(contour).all(1).sum() > 1)
    px = contour_distances(contour, label) if tracked else Distances(UNTRACKED_PX, UNTRACKED_PX, UNTRACKED_PX)
    limit = FAILURE_MM / scale if scale else FAILURE_SHARE * length(label)
    scores: dict[str, float | bool | None] = {f"{key}_px": value for key, value in px._asdict().items()}
    scores |= {f"{key}_mm": value * scale if scale else None for key, value in px._asdict().items()}
    return scores | {"tracked": tracked, "failed": bool(px.msd > limit or not tracked)}
