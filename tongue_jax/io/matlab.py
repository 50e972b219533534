"""MATLAB files of contours: GetContours' and DeepEdge's struct array, and Qin's matrix."""

from pathlib import Path
from typing import Any

import numpy as np

from tongue_jax.errors import InputError, require
from tongue_jax.io.contour_set import ContourSet
from tongue_jax.io.files import require_file

MAX_MATLAB_BYTES = 2**31


def read_variables(path: Path) -> dict[str, Any]:
    """The file's variables, with a struct array as a list of dictionaries."""
    from scipy.io import loadmat  # slow to import

    require_file(path)
    require(path.stat().st_size <= MAX_MATLAB_BYTES, f"{path} is over the limit of 2 GB. Split it.")
    try:
        variables = loadmat(path, simplify_cells=True)
    except Exception as error:  # SciPy raises a dozen kinds on damaged files
        raise InputError(
            f"{path} is damaged, or is not a MATLAB file of version 7 or older. Save it again with -v7."
        ) from error
    return {name: [value] if isinstance(value, dict) else value for name, value in variables.items()}


def find_records(variables: dict[str, Any], *fields: str) -> list[dict[str, Any]]:
    """The first struct array that has these fields, or an empty list."""
    for value in variables.values():
        rows = value if isinstance(value, list) else []
        if rows and all(isinstance(row, dict) and set(fields) <= set(row) for row in rows):
            return rows
    return []


def read_matlab(path: Path) -> ContourSet:
    variables = read_variables(path)
    if records := find_records(variables, "XY", "FRAME"):
        return _getcontours(path, records)
    matrix = variables.get("Y")
    if not (isinstance(matrix, np.ndarray) and matrix.ndim == 2 and matrix.shape[1] % 2 == 0 and matrix.size):
        raise InputError(
            f"{path} holds no contours. Give a GetContours or DeepEdge file, or a matrix Y of x, y pairs."
        )
    # Qin's contours run from the tip, with y down.
    mm = matrix.astype(float).reshape(len(matrix), -1, 2)[:, ::-1] * [1, -1]
    return ContourSet(path, np.arange(len(mm)), mm=mm)


def _getcontours(path: Path, records: list[dict[str, Any]]) -> ContourSet:
    traced = [row for row in records if np.ndim(row["XY"]) == 2 and np.shape(row["XY"])[1] == 2]
    require(traced, f"{path} has no traced frames. Trace some, and save it again.")
    numbered = all(np.ndim(row["FRAME"]) == 0 and row["FRAME"] >= 1 for row in traced)
    require(numbered, f"{path} has a contour without a frame number from 1. Save it again.")
    traced.sort(key=lambda row: row["FRAME"])
    px = np.full((len(traced), max(len(row["XY"]) for row in traced), 2), np.nan)
    for contour, row in zip(px, traced, strict=True):
        contour[: len(row["XY"])] = row["XY"] - 1.0  # MATLAB counts pixels and frames from 1
    frames = np.array([int(row["FRAME"]) - 1 for row in traced])
    times = np.array([float(row["TIME"]) if np.size(row.get("TIME", [])) == 1 else np.nan for row in traced])
    return ContourSet(path, frames, px=px, columns={"time": times}, corresponding=False)
