"""Recognising a file of contours by its content."""

from pathlib import Path

from tongue_jax.errors import InputError
from tongue_jax.io.aaa_splines import is_aaa, read_aaa
from tongue_jax.io.contour_set import ContourSet
from tongue_jax.io.deeplabcut import is_deeplabcut, read_deeplabcut
from tongue_jax.io.matlab import read_matlab
from tongue_jax.io.table import is_table, read_table
from tongue_jax.io.text import read_text


def read_contours(path: Path | str) -> ContourSet:
    """Read contours in any format that docs/contour-formats.md lists."""
    path = Path(path)
    if path.suffix.lower() == ".mat":
        return read_matlab(path)
    text = read_text(path)
    if is_deeplabcut(text):
        return read_deeplabcut(path, text)
    if is_table(text):
        return read_table(path, text)
    if is_aaa(text):
        return read_aaa(path, text)
    raise InputError(
        f"{path} is not a file of contours that can be read. Give an AAA spline export, a DeepLabCut CSV, a "
        "GetContours .mat file, or a table with the columns frame, point, and x_px, y_px or x_mm, y_mm."
    )
