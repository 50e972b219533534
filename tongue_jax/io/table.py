"""The contour table: UTF-8 CSV, one row a point. docs/contour-formats.md lists the columns."""

import dataclasses
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from jaxtyping import Shaped

from tongue_jax.errors import InputError, require
from tongue_jax.io.contour_set import DOUBTFUL, ContourSet, require_size
from tongue_jax.io.files import damage_as, whole_file
from tongue_jax.io.text import LINE, as_text, find_header, from_text, numbers, read_columns
from tongue_jax.tracking.landmarks import LANDMARKS, TONGUE, TONGUE_LANDMARKS

PLACE_COLUMNS = ("x_px", "y_px", "x_mm", "y_mm", "sd_px", "sd_mm")
COLUMNS = ("recording", "frame", "time", "image", "point", *PLACE_COLUMNS, "visible", "quality")
SPREADS = ("sd_px", "sd_mm", "sd_x_mm", "sd_y_mm", "correlation")
HEADER = "[xy][_ ](?:px|mm)"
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


def write_rows(
    file: BinaryIO, table: pl.DataFrame, *, header: bool = True, separator: str = ",", missing: str = ""
) -> None:
    """Append rows, with times to a microsecond, other numbers to three decimals, and text kept as text."""
    texts = [name for name, kind in table.schema.items() if kind == pl.String]
    safe = [
        # Few values differ, and the regular expression is slow.
        pl.col(name).replace(unique := table[name].unique(), pl.select(as_text(pl.lit(unique))).to_series())
        for name in texts
    ]
    if table.schema.get("time") == pl.Float64:
        safe.append(pl.col("time").cast(pl.Decimal(18, 6)))
    # The trackers' numbers fill the longest tables, and print in half the time as decimals.
    table.with_columns(*safe, pl.col(pl.Float32).cast(pl.Decimal(38, 3), strict=False)).write_csv(
        file, include_header=header, separator=separator, null_value=missing, float_precision=3
    )


def write_tables(
    path: Path, tables: Iterator[pl.DataFrame], *, parquet: bool = False, missing: str = ""
) -> None:
    """One under another, with all their columns. They wait on the disk, so that memory stays flat.

    A name that ends in `.parquet` or `.tsv` chooses that format.
    """
    parquet = parquet or path.suffix.lower() == ".parquet"
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with (
        whole_file(path) as draft,
        tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder,
    ):
        parts, heads = [], []
        for number, table in enumerate(tables):
            parts.append(Path(folder, str(number)))
            heads.append(table.clear())
            with parts[-1].open("wb") as file:
                without_empty_text(table).write_ipc(file)
        head = pl.concat(heads, how="diagonal_relaxed")
        head = head.with_columns(pl.col(pl.Null).cast(pl.Float64)).with_columns(
            pl.col("^image$").cast(pl.String)
        )
        unchecked = [pl.col("corrected").fill_null(False)] if "corrected" in head.columns else []

        def aligned(part: pl.LazyFrame) -> pl.LazyFrame:
            return pl.concat([head.lazy(), part], how="diagonal_relaxed").with_columns(unchecked)

        waiting = (aligned(pl.scan_ipc(part, glob=False)) for part in parts)
        with draft.open("wb") as file:
            if parquet:
                pl.concat(waiting).with_columns(pl.col(pl.Decimal).cast(pl.Float64)).sink_parquet(file)
            for number, part in enumerate(waiting):
                write_rows(file, part.collect(), header=number == 0, separator=separator, missing=missing)


def contour_table(contours: ContourSet) -> pl.DataFrame:
    """The contour table, with whatever else is known of the contours after the usual columns."""
    per_point: dict[str, np.ndarray] = {}
    for unit, points in (("px", contours.px), ("mm", contours.mm)):
        if points is not None:
            per_point |= {f"x_{unit}": points[..., 0], f"y_{unit}": points[..., 1]}
    per_point |= contours.per_point | {"visible": contours.visible}
    if contours.confidence is not None and not contours.whole:
        per_point["confidence"] = contours.confidence
    described = {"recording": np.full(len(contours), contours.source.stem), "frame": contours.frames}
    return long_table(described | contours.columns, per_point)


def landmark_table(contours: ContourSet) -> pl.DataFrame:
    """The table of DeepLabCut's 14 landmarks, for contours that are the first 11."""
    px, mm = (
        None if tongue is None or others is None else np.concatenate([tongue, others], axis=1)
        for tongue, others in ((contours.px, contours.landmarks), (contours.mm, contours.landmarks_mm))
    )
    table = contour_table(ContourSet(contours.source, contours.frames, px, mm, columns=contours.columns))
    names = pl.Series(LANDMARKS).gather(table["point"])
    return table.with_columns(point=names).rename({"point": "landmark"}).drop("visible", "quality")


def without_empty_text(table: pl.DataFrame) -> pl.DataFrame:
    """Empty text would be written as a pair of quotes."""
    return table.with_columns(pl.col(pl.String).replace("", None))


def is_table(text: str) -> bool:
    return find_header(text, HEADER) is not None


def read_table(path: Path, text: str) -> ContourSet:
    """Needs `frame`, `point` and one pair of coordinates. A missing point is an absent row or empty cells."""
    return contours_in(path, read_columns(path, text, HEADER, whole_rows=False))


def read_parquet(path: Path) -> ContourSet:
    damaged = f"{path} is damaged, or is no flat Parquet table. Export it again."
    with damage_as(damaged, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        with path.open("rb") as file:  # polars would take a name with brackets for a pattern
            rows = pl.read_parquet(file)
        texts = pl.exclude(pl.Float32, pl.Float64).cast(pl.String).fill_null("")
        rows = rows.rename(str.lower).with_columns(texts).with_row_index(LINE, 1)
    require(len(rows), f"{path} has no rows. Export it again.")
    return contours_in(path, rows, guarded=False)


def contours_in(path: Path, rows: pl.DataFrame, *, first: int = 0, guarded: bool = True) -> ContourSet:
    """From rows with the table's columns, whose frames and points count from `first`.

    `guarded` text may have an apostrophe against spreadsheets.
    """
    if "landmark" in rows.columns and "point" not in rows.columns:
        return _landmarks_in(path, rows, guarded)
    index = numbers(path, rows, ["frame", "point"]) - first
    wrong = rows[LINE].filter(~((index >= 0) & (index == np.round(index))).all(1))
    require(
        wrong.is_empty(),
        f"{path}, line {wrong.first()!s}: frame and point must be whole numbers from {first}. Correct them.",
    )
    frame, point = index.astype(np.int64).T
    heads, contour = _grouped(rows, frame)
    shape = (len(heads), int(point.max()) + 1)
    require_size(path, *shape)
    cell = contour * shape[1] + point
    if np.bincount(cell).max() > 1:
        line = rows[LINE].filter(~pl.Series(cell).is_first_distinct()).first()
        raise InputError(
            f"{path}, line {line!s}: this frame and point came before. Remove the repeat, or tell "
            "recordings apart with a 'recording' column."
        )

    def dense(values: np.ndarray) -> np.ndarray:
        spread = np.full((shape[0] * shape[1], *values.shape[1:]), np.nan)
        spread[cell] = values
        return spread.reshape(*shape, *values.shape[1:])

    def coordinates(unit: str) -> np.ndarray | None:
        if f"x_{unit}" not in rows.columns and f"y_{unit}" not in rows.columns:
            return None
        values = numbers(path, rows, [f"x_{unit}", f"y_{unit}"])
        values[np.isnan(values[:, 0] + values[:, 1])] = np.nan
        return dense(values)

    px, mm = coordinates("px"), coordinates("mm")
    require(px is not None or mm is not None, f"{path} has no x_px, y_px or x_mm, y_mm columns. Add a pair.")
    # These are only carried along, so a cell that is no number need not stop the command.
    extras = {
        name: rows[name].cast(pl.String).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        for name in (*SPREADS, "confidence")
        if name in rows.columns
    }
    per_point = {name: dense(cells.to_numpy()) for name, cells in extras.items() if cells.count()}
    graded, confidence = per_point.pop("confidence", None), None
    if "visible" in rows.columns:
        confidence = np.nan_to_num(dense(~_is_false(rows["visible"])), nan=1)
        if graded is not None:
            # Where the two disagree, somebody has edited `visible`.
            confidence = np.where((graded > DOUBTFUL) == confidence, graded.clip(0, 1), confidence)
    columns = _descriptions(path, rows, heads, contour, guarded)
    return ContourSet(
        path, frame[heads], px, mm, confidence, columns=columns, per_point=per_point, whole=graded is None
    ).without_empty_unit()


def _grouped(rows: pl.DataFrame, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each contour, and each row's contour. Runs of rows are grouped, since they are few."""
    keys = rows.select(pl.col("^(speaker|recording|image|frame)$")).with_columns(frame=frame)
    starts = keys.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series().to_numpy()
    runs = keys.with_row_index(LINE).filter(starts)
    earliest = runs.select(pl.col(LINE).min().over(keys.columns)).to_series().to_numpy()
    heads, contour = np.unique(earliest, return_inverse=True)
    return heads, contour[np.cumsum(starts) - 1]


def _descriptions(
    path: Path, rows: pl.DataFrame, heads: np.ndarray, contour: np.ndarray, guarded: bool
) -> dict[str, np.ndarray]:
    """The columns that describe whole contours. One of the user's own counts if no contour varies in it."""
    firsts, columns = rows[heads], {}
    # R writes NA for an empty cell. That can be a label or a name too, but never one of these.
    from_r = (firsts.select(pl.col("^(image|time|token)$").cast(pl.String)).to_numpy() == "NA").any()
    # Any other name could pass for a formula or, in polars, for a pattern.
    for name in filter(re.compile(r"\w").match, rows.columns):
        if name in ("time", "quality"):
            columns[name] = numbers(path, firsts, [name])[:, 0]
        elif name == "corrected":
            columns[name] = ~_is_false(firsts[name], "", "na")
        elif name not in (LINE, "frame", "point", "visible", "confidence", *PLACE_COLUMNS, *SPREADS):
            cells = firsts[name].cast(pl.String).fill_null("")
            if from_r and (cells != "").all():
                cells = cells.replace("NA", "")
            if (cells != "").any() and (name == "label" or firsts[name].gather(contour).equals(rows[name])):
                cells = pl.select(from_text(pl.lit(cells))).to_series() if guarded else cells
                columns[name] = cells.to_numpy().astype(str)
    return columns


def _is_false(cells: pl.Series, *others: str) -> np.ndarray:
    spellings = cells.unique()
    false = spellings.filter(spellings.cast(pl.String).str.to_lowercase().is_in([*FALSE, *others]))
    return cells.is_in(false.to_list()).fill_null(False).to_numpy()


def _landmarks_in(path: Path, rows: pl.DataFrame, guarded: bool) -> ContourSet:
    known = {name.lower(): str(number) for number, name in enumerate(LANDMARKS)}
    point = rows["landmark"].str.to_lowercase().replace_strict(known, default=None)
    require(
        not point.has_nulls(),
        f"{path}, line {rows[LINE].filter(point.is_null()).first()!s}: the landmark is none of "
        f"{', '.join(LANDMARKS)}. Correct its name.",
    )
    found = contours_in(path, rows.drop("landmark").with_columns(point=point), guarded=guarded)
    parts = {}
    for unit, others in (("px", "landmarks"), ("mm", "landmarks_mm")):
        if (points := getattr(found, unit)) is not None:
            absent = ((0, 0), (0, len(LANDMARKS) - points.shape[1]), (0, 0))
            parts[unit], parts[others] = np.split(np.pad(points, absent, constant_values=np.nan), [TONGUE], 1)
    return dataclasses.replace(found, confidence=None, per_point={}, names=TONGUE_LANDMARKS, **parts)  # type: ignore[arg-type]
