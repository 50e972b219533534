"""Text tables as people and spreadsheets save them: in the usual encodings, separators and decimal marks."""

import csv
import locale
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import chardet
import numpy as np
import polars as pl
from jaxtyping import Float

from tongue_jax.errors import InputError, require
from tongue_jax.io.files import damage_as, require_file

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Among numbers, a few letters cannot tell one alphabet's code page from another's. East Asian ones stand out.
CODE_PAGES = ("cp1252", "gb18030", "cp932", "cp949", locale.getencoding())
# Whole numbers are exact up to here, and no sum or product of a few overflows.
MAX_NUMBER = 1e15
MISSING = ["", "*", "na", "nan", "n/a", "#n/a", "null"]
LINE = "line number"
FORMULA_START = r"[=+\-@\t\r]"


def read_text(path: Path, code_pages: Sequence[str] = CODE_PAGES, max_gigabytes: float = 8) -> str:
    """The text of a file in Unicode or one of the `code_pages`, with lines that end in a line feed."""
    require_file(path, max_gigabytes)
    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=len(content), include_encodings=[*UNICODE, *code_pages])
    if found["encoding"] is None:
        raise InputError(
            f"{path} is not a text file. Check that it is the file you meant, or save it as CSV."
        )
    return content.decode(found["encoding"], "replace").replace("\r\n", "\n").replace("\r", "\n")


def find_header(text: str, word: str) -> re.Match | None:
    """The first row near the top with a cell that matches the regular expression `word`, in any case."""
    cell = rf'[ "]*(?:{word})[ "]*'
    return re.search(rf"(?im)^(?:.*([,;\t|]){cell}(?:\1.*)?|{cell}([,;\t|]).*)$", text[:100_000])


def find_numbers(text: str, count: int) -> tuple[int, str] | None:
    """Where the first row with `count` numbers side by side starts, and what separates them."""
    for separator in "\t;|,":
        between = re.escape(separator)
        number = r"(?:[-+\u2212]?\d[\d.]*(?:e[-+]?\d+)?|\*|nan?)"
        cell = rf'(?:{number}|"{number}(?:,\d+)?")' if separator == "," else rf'"?{number}(?:,\d+)?"?'
        if run := re.search(
            rf"(?im)(?:^|{between})(?: *{cell} *{between}){{{count - 1}}} *{cell}", text[:100_000]
        ):
            return text.rfind("\n", 0, run.start()) + 1, separator
    return None


def read_cells(path: Path, text: str, header_word: str, *, whole_rows: bool = True) -> pl.DataFrame:
    """The rows that are not empty, from the header on, as trimmed strings. The last column is `LINE`."""
    header = find_header(text, header_word)
    if header is None:
        raise InputError(f"{path} has no header row with a {header_word!r} column. Check the kind of file.")
    separator = header[1] or header[2]
    cells = split_cells(path, text, header.start(), separator)
    if whole_rows:
        require_whole_rows(
            path, text, header.start(), separator, len(header[0].rstrip(separator).split(separator))
        )
    return cells


def split_cells(path: Path, text: str, start: int, separator: str) -> pl.DataFrame:
    """`read_cells` from the character `start` on. The first row sets the number of columns."""
    try:
        rows = (
            pl.scan_csv(text[start:].encode(), separator=separator, has_header=False, infer_schema=False)
            .select(pl.all().str.strip_chars().fill_null(""))
            .with_row_index(LINE, text.count("\n", 0, start) + 1)
            .filter(pl.any_horizontal(pl.exclude(LINE) != ""))
            .select(pl.exclude(LINE), LINE)
            .collect(engine="streaming")  # which holds the cells once, and not once for each step
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{path} has a row with more cells than its first, or a quote that never closes. If its "
            "numbers have decimal commas, save it with semicolons or tabs between the cells."
        ) from error
    if '"' in text:
        # Two stray quotes, such as SAMPA's stress marks from R's write.table, make one cell of all between.
        cells = pl.exclude(LINE)
        row_wide = cells.str.count_matches(separator, literal=True) >= rows.width - 2
        joined = rows.filter(pl.any_horizontal(cells.str.contains("\n", literal=True) & row_wide))
        require(
            joined.is_empty(),
            f"{path}, line {joined[LINE].first()!s}: a quote runs on into the next row. Save the file with "
            "the quotes in its text doubled, as R's write.csv does.",
        )
    require(
        len(rows) < 2 or rows[-1, 0].lower() != "total" or rows[-2, 0].lower() == "total",
        f"{path}, line {rows[LINE].last()!s}: a row of totals is not a measurement. Remove it.",
    )
    return rows


def split_row(path: Path, line: str, separator: str) -> list[str]:
    with damage_as(f"{path} has a quote that never closes. Remove it, or export the file again.", csv.Error):
        return next(csv.reader([line], delimiter=separator))


def read_columns(path: Path, text: str, header_word: str, *, whole_rows: bool = True) -> pl.DataFrame:
    """`read_cells` for a table with one header row, whose cells name the columns, in lower case."""
    cells = read_cells(path, text, header_word, whole_rows=whole_rows)
    names = [re.sub(r"[ -]", "_", name.lower()) for name in cells.row(0)[:-1]]
    repeated = sorted({name for name in names if name and names.count(name) > 1})
    require(not repeated, f"{path} has more than one column called {', '.join(repeated)}. Keep one of each.")
    named = [pl.col(old).alias(new) for old, new in zip(cells.columns, names, strict=False) if new]
    rows = cells.slice(1).select(*named, LINE)
    require(len(rows), f"{path} has a header but no rows. Export it again.")
    return rows


def numbers(path: Path, rows: pl.DataFrame, columns: list[str]) -> Float[np.ndarray, "rows columns"]:
    """Columns as numbers, with a decimal point or comma. Missing cells are NaN; anything else is an error."""
    absent = [name for name in columns if name not in rows.columns]
    require(not absent, f"{path} has no column called {', '.join(absent)}. Add it, or check the header.")
    values = rows.select(pl.col(columns).cast(pl.Float64, strict=False)).to_numpy(writable=True)
    for name, column in zip(columns, values.T, strict=True):
        gaps = np.flatnonzero(~(np.abs(column) < MAX_NUMBER))
        if not len(gaps):
            continue
        cells = rows[name].gather(gaps).cast(pl.String).fill_null("")
        cleaned = cells.str.replace(",", ".", literal=True).str.replace("\u2212", "-", literal=True)
        column[gaps] = cleaned.cast(pl.Float64, strict=False).to_numpy()
        wrong = np.flatnonzero(
            ~(np.abs(column[gaps]) < MAX_NUMBER) & ~cells.str.to_lowercase().is_in(MISSING).to_numpy()
        )
        if len(wrong):
            cell, line = cells[int(wrong[0])], rows[LINE][int(gaps[wrong[0]])]
            fault = "is not a number" if np.isnan(column[gaps[wrong[0]]]) else "is too large"
            raise InputError(f"{path}, line {line}: {cell[:40]!r} {fault}. Correct it, or leave it empty.")
    return values


def read_matrix(path: Path, text: str, width: int | None = None) -> Float[np.ndarray, "rows columns"]:
    """Bare numbers, `width` to a row if that is given. Spaces separate them, if nothing else does."""
    text, start, separator = _find_matrix(path, text, width or 2)
    rows = without_empty_margins(split_cells(path, text, start, separator))
    require(
        width in (None, rows.width - 1),
        f"{path} has {rows.width - 1} columns, where this format has {width}. Export it again.",
    )
    require_whole_rows(path, text, start, separator, rows.width - 1)
    return numbers(path, rows, rows.columns[:-1])


def read_wide_matrix(path: Path, text: str) -> Float[np.ndarray, "rows columns"]:
    """`read_matrix` for few rows of any length, where a data frame's cost for each column would tell."""
    text, start, separator = _find_matrix(path, text, 2)
    lines = enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1)
    rows = {
        number: split_row(path, line, separator) for number, line in lines if line.strip(f' "{separator}')
    }
    widths = [len(cells) for cells in rows.values()]
    for number, width in zip(rows, widths, strict=True):
        require(
            width == widths[0],
            f"{path}, line {number}: the row has {width} cells, and the first has {widths[0]}. Remove it if "
            "it is a remark; if the file is cut off, export or copy it again.",
        )
    with suppress(ValueError):  # a folder may have thousands of small files, and most are plain
        if np.abs(plain := np.array(list(rows.values()), float)).max() < MAX_NUMBER:
            return plain
    cells = pl.Series([cell for row in rows.values() for cell in row]).str.strip_chars()
    flat = pl.DataFrame({"cell": cells, LINE: np.repeat(list(rows), widths)})
    filled = np.flatnonzero((cells != "").to_numpy().reshape(len(rows), -1).any(0))
    return numbers(path, flat, ["cell"]).reshape(len(rows), -1)[:, filled[0] : filled[-1] + 1]


def _find_matrix(path: Path, text: str, width: int) -> tuple[str, int, str]:
    """The text with one character between cells, where its numbers start, and that character."""
    count = max(2, width // 2)
    # Two numbers with decimal commas, between spaces, would pass for four between commas.
    if re.search(r"(?m)^ *[-+]?\d+(,\d+)? +[-+]?\d", text[:100_000]) or not find_numbers(text, count):
        text = re.sub(r"[ \t]+", "\t", re.sub(r"(?m)^[ \t]+|[ \t]+$", "", text))
    found = find_numbers(text, count)
    if found is None:
        raise InputError(f"{path} has no row of {width} numbers. Check that it is the file you meant.")
    start, separator = found
    # A row just above that is as wide, and partly numbers, has a bad cell. It must not pass for a title.
    above = text.rfind("\n", 0, max(start - 1, 0)) + 1
    cells, first = text[above:start].split(separator), text[start:].partition("\n")[0].split(separator)
    is_data = len(cells) == len(first) and any(re.fullmatch(r"\W*\d[\d.,]*\W*", cell) for cell in cells)
    return text, above if is_data else start, separator


def without_empty_margins(rows: pl.DataFrame) -> pl.DataFrame:
    """Spreadsheets leave empty columns before a table and after it."""
    filled = np.flatnonzero(rows.drop(LINE).select((pl.all() != "").any()).row(0))
    return rows.select(*rows.columns[filled[0] : filled[-1] + 1], LINE)


def require_whole_rows(path: Path, text: str, start: int, separator: str, width: int) -> None:
    """Some programs leave out a row's last points if they are empty. One cell less shifts the others."""
    lines = text[start:].split("\n")
    require(
        not lines[-1].strip() or lines[-1].count(separator) >= width - 1,
        f"{path} is cut off in the middle of its last row. Export or copy it again.",
    )
    for number, line in enumerate(lines, text.count("\n", 0, start) + 1):
        if line.count(separator) == width - 2 and line.strip(f" {separator}"):
            raise InputError(f"{path}, line {number}: the row lacks a cell. Put it back, even if empty.")


def as_text(column: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return column.str.replace(f"^('*{FORMULA_START})", "'${1}")


def from_text(column: pl.Expr) -> pl.Expr:
    """The inverse of `as_text`."""
    return column.str.replace(f"^'('*{FORMULA_START})", "${1}")
