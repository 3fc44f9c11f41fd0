"""Delimited text as spreadsheets and scripts save it: any usual separator and decimal mark."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from geo_rom.errors import InputError

MAX_BYTES = 2**30
MAX_TITLE_ROWS = 100

_SEPARATORS = (",", ";", "\t", "|", " ")
# Neither "#12" nor a spreadsheet's "#N/A" or "#DIV/0!" starts a comment.
_COMMENT = re.compile(r"#(?!\d|N/A$|[A-Z/0]+[!?]$)")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}'’ \u00a0\u202f]\d{{3}})+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eEdD][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}dD", ".ee", f"{other}'’ \u00a0\u202f")
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Delimited:
    """A table of stripped text. Every column has one cell per row, and empty rows are left out."""

    header: list[str]
    columns: list[list[str]]
    lines: list[int]
    """The line of the file on which each row ends."""
    decimal: str
    """The decimal mark, or "" if nothing tells whether 1,234 or 1.234 is a thousand or one."""

    def numbers(self, column: int) -> np.ndarray:
        """[rows] float64, with NaN where a cell is not a number or reads in two ways."""
        cells = self.columns[column]
        if self.decimal == ".":
            try:
                if "_" not in "".join(cells):
                    return np.array(cells, dtype=np.float64)
            except ValueError:
                pass
        return np.array([_number(cell, self.decimal) for cell in cells], dtype=np.float64)


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(pattern.fullmatch(cell.replace("−", "-")) for pattern in _NUMBER.values())


def read_delimited(
    path: Path,
    *,
    is_header: Callable[[list[str]], bool],
    expected: str,
    decimal: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> Delimited:
    """Read the table under the first row whose lower-case cells satisfy `is_header`.

    That row also decides the separator. `expected` describes it in the error, as in "a column
    named file". Lines that start with # are comments.
    """
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is past the limit of {max_bytes >> 20} MB for this table.")
        text = path.read_text(encoding="utf-8-sig")
        return _parse(path, text, *_find_header(path, text, is_header, expected), decimal)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Check its quotes.") from None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _find_header(
    path: Path, text: str, is_header: Callable[[list[str]], bool], expected: str
) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the header.

    A title can hold a header's words, so the widest match wins, and spaces are the last resort.
    """
    start = text[: csv.field_size_limit()]
    found = []
    for separator in _SEPARATORS:
        for line, cells in islice(_rows(start, separator), MAX_TITLE_ROWS):
            if len(cells[0]) > 1:
                cells[0] = cells[0].lstrip("#% ")
            if is_header([cell.lower() for cell in cells]):
                found.append((separator, line, cells))
    if not found:
        raise InputError(f"{path} has no header row with {expected}. Add one above the values.")
    return max(found, key=lambda match: (match[0] != " ", sum(map(bool, match[2]))))


def _parse(
    path: Path, text: str, separator: str, start: int, header: list[str], decimal: str | None
) -> Delimited:
    width = len(header)
    rows, lines = [], []
    for line, cells in _rows(text, separator):
        if line <= start or cells == header or _COMMENT.match(cells[0]):
            continue
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line} has {len(cells)} cells, but the header has {width}. "
                f"Put quotes around any value that contains {separator!r}."
            )
        rows.append(cells + [""] * (width - len(cells)))
        lines.append(line)
    columns = [[row[i] for row in rows] for i in range(width)]
    if decimal is None:
        plain = separator == "," and '"' not in text
        decimal = "." if plain else _decimal_mark(chain.from_iterable(columns), separator)
    return Delimited(header, columns, lines, decimal)


def _decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark of most numbers that read in one way only, or else the separator's usual one."""
    votes = {".": 0, ",": 0}
    unclear = set()
    for cell in islice((cell for cell in cells if "." in cell or "," in cell), 100_000):
        if _EITHER_WAY.fullmatch(cell):
            unclear.add(cell[-4])
        else:
            for mark in votes:
                votes[mark] += bool(_NUMBER[mark].fullmatch(cell.replace("−", "-")))
    if any(votes.values()):
        mark = max(votes, key=votes.__getitem__)
        return "" if all(votes.values()) and unclear else mark
    usual = "," if separator == ";" else "."
    return usual if unclear <= {usual} else ""


def _number(cell: str, decimal: str) -> float:
    cell = cell.replace("−", "-")
    if not decimal and _EITHER_WAY.fullmatch(cell):
        return np.nan
    for mark in decimal or ".,":
        if _NUMBER[mark].fullmatch(cell):
            return float(cell.translate(_TO_PYTHON[mark]))
    return np.nan
