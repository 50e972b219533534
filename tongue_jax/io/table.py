"""The contour table: UTF-8 CSV, one row a point. docs/contour-formats.md lists the columns."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from jaxtyping import Shaped

from tongue_jax.errors import require
from tongue_jax.io.contour_set import ContourSet
from tongue_jax.io.text import LINE, as_text, find_header, from_text, numbers, read_columns

PLACE_COLUMNS = ("x_px", "y_px", "x_mm", "y_mm", "sd_px", "sd_mm")
COLUMNS = ("recording", "frame", "time", "image", "point", *PLACE_COLUMNS, "visible", "quality")
MAX_POINTS = 2000
MAX_CELLS = 10**8
FALSE = ["false", "f", "0", "0.0", "no", "n", "falsch", "faux", "falso"]


def long_table(
    per_contour: dict[str, Shaped[np.ndarray, " contours"]],
    per_point: dict[str, Shaped[np.ndarray, "contours points"]],
    columns: tuple[str, ...] = COLUMNS,
) -> pl.DataFrame:
    """One row a point, with `columns` first, empty where they are not given. NaN becomes empty too."""
    contours, points = next(iter(per_point.values())).shape
    table = pl.DataFrame(per_contour, nan_to_null=True)[np.repeat(np.arange(contours), points)]
    flat = {"point": np.tile(np.arange(points), contours)} if "point" in columns else {}
    flat |= {name: values.ravel() for name, values in per_point.items()}
    table = table.hstack(pl.DataFrame(flat, nan_to_null=True))
    empty = [pl.lit(None).alias(name) for name in columns if name not in table.columns]
    return table.with_columns(empty).select(*columns, pl.exclude(columns))


def write_rows(file: BinaryIO, table: pl.DataFrame, *, header: bool = True) -> None:
    """Append rows, with times to a microsecond, other numbers to three decimals, and text kept as text."""
    texts = [name for name, kind in table.schema.items() if kind == pl.String]
    safe = [
        # Few values differ, and the regular expression is slow.
        pl.col(name).replace(unique := table[name].unique(), pl.select(as_text(pl.lit(unique))).to_series())
        for name in texts
    ]
    if table.schema.get("time") == pl.Float64:
        safe.append(pl.col("time").cast(pl.Decimal(18, 6)))
    table.with_columns(safe).write_csv(file, include_header=header, float_precision=3)


def is_table(text: str) -> bool:
    return find_header(text, "[xy][_ ](?:px|mm)") is not None


def read_table(path: Path, text: str) -> ContourSet:
    """Needs `frame`, `point` and one pair of coordinates. A missing point is an absent row or empty cells."""
    rows = read_columns(path, text, "[xy][_ ](?:px|mm)")
    index = numbers(path, rows, ["frame", "point"])
    wrong = rows[LINE].filter(~((index >= 0) & (index == np.round(index)) & (index < 2**53)).all(1))
    require(
        wrong.is_empty(),
        f"{path}, line {wrong.first()!s}: frame and point must be whole numbers from 0. Correct the row.",
    )
    frame, point = index.astype(np.int64).T
    texts: list[str] = [name for name in ("recording", "image", "speaker", "label") if name in rows.columns]
    rows = rows.with_columns(from_text(pl.col(texts)), frame=frame, point=point)
    keys = [name for name in ("speaker", "recording", "image", "frame") if name in rows.columns]
    repeated = rows.filter(~pl.struct(*keys, "point").is_first_distinct())[LINE]
    require(
        repeated.is_empty(),
        f"{path}, line {repeated.first()!s}: this frame and point came before. Remove the repeat, or tell "
        "recordings apart with a 'recording' column.",
    )
    first_line = rows.select(pl.col(LINE).min().over(keys)).to_series().to_numpy()
    _, first, contour = np.unique(first_line, return_index=True, return_inverse=True)
    points = int(point.max()) + 1
    require(
        points <= MAX_POINTS and len(first) * points <= MAX_CELLS,
        f"{path} is over the limit of {MAX_POINTS} points a contour or {MAX_CELLS:,} in all. "
        "Number each contour's points from 0, or split the table.",
    )

    def coordinates(unit: str) -> np.ndarray | None:
        if f"x_{unit}" not in rows.columns and f"y_{unit}" not in rows.columns:
            return None
        values = numbers(path, rows, [f"x_{unit}", f"y_{unit}"])
        present = np.isfinite(values).all(1)
        dense = np.full((len(first), points, 2), np.nan)
        dense[contour[present], point[present]] = values[present]
        return dense

    px, mm = coordinates("px"), coordinates("mm")
    if px is not None and mm is not None:
        px, mm = (px, None) if np.isnan(mm).all() else (None, mm) if np.isnan(px).all() else (px, mm)
    heads = rows[first]
    columns = {name: heads[name].to_numpy().astype(str) for name in texts if (heads[name] != "").any()}
    columns |= {name: numbers(path, heads, [name])[:, 0] for name in ("time", "quality") if name in heads}
    confidence = None
    if "visible" in rows.columns:
        confidence = np.ones((len(first), points))
        confidence[contour, point] = ~rows["visible"].str.to_lowercase().is_in(FALSE).to_numpy()
    return ContourSet(path, frame[first], px, mm, confidence, columns=columns)
