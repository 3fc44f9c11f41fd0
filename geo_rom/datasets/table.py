"""cases.csv as a list of runs: which files belong together, and their parameters."""

import os
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np

from geo_rom.datasets.columns import FILE_HEADERS, Columns, classify
from geo_rom.datasets.delimited import read_delimited
from geo_rom.datasets.options import Options, match_name
from geo_rom.datasets.problems import listed
from geo_rom.errors import InputError

TABLE_FILE = "cases.csv"
MAX_TABLE_BYTES = 2**28
MAX_RUNS = 50_000
"""Each run is one memory map, and Linux gives a process 65,530."""

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "": "",
}


@dataclass(frozen=True)
class Run:
    """One simulation: a file, or one file for each of `times`."""

    files: tuple[str, ...]
    times: tuple[float, ...] | None
    values: tuple[float, ...]
    split: str
    """The split that the table gives, or "" if it is to be drawn."""


@dataclass(frozen=True)
class Table:
    """The runs of a data set, the names of their `values`, and the columns left out."""

    names: tuple[str, ...]
    runs: list[Run]
    ignored: dict[str, str] = field(default_factory=dict)
    time: float | None = None
    """The value of a time column that is the same in every row."""


def read_table(folder: Path, options: Options, problems: list[str]) -> Table:
    """Read the folder's cases.csv. Add to `problems`, and leave out rows that have no file."""
    path = folder / TABLE_FILE
    if not path.is_file():
        raise InputError(
            f"{folder} has no {TABLE_FILE}. Add one with a column named file, a column for each "
            "parameter, and a row for each result."
        )
    text = read_delimited(
        path,
        is_header=lambda cells: any(name in cells for name in FILE_HEADERS),
        expected="a column named file",
        decimal=options.decimal,
        max_bytes=MAX_TABLE_BYTES,
    )
    if not text.lines:
        raise InputError(f"{path} has no rows under its header. Add one for each result.")
    columns = classify(text, options)
    problems += columns.problems
    places = [f"{TABLE_FILE}, line {line}" for line in text.lines]
    _check_size(len(places) if columns.times is None else 0)
    spellings = cache(_spellings)
    files, first_use = [], dict[str, int]()
    for cell, line, place in zip(columns.files, text.lines, places, strict=True):
        file = _locate(folder, cell, spellings) if cell else ""
        if not file:
            cause = f"there is no file {cell}" if cell else "the file's name is missing"
            problems.append(f"{place}: {cause}. Correct the name or remove the row.")
        elif first_use.setdefault(file, line) != line:
            problems.append(
                f"{place}: {cell} is also on line {first_use[file]}. List each file once."
            )
            file = ""
        files.append(file)
    return tabulate(replace(columns, files=files), places, problems)


def tabulate(columns: Columns, places: list[str], problems: list[str]) -> Table:
    """Gather rows into runs. With a time column, rows of equal parameters are one run."""
    splits = [_SPLITS.get(cell.lower()) for cell in columns.splits]
    for place, cell, split in zip(places, columns.splits, splits, strict=True):
        if split is None:
            problems.append(f"{place}: the split is {cell!r}. Use train, val, test or nothing.")
    matrix = np.array([*columns.parameters.values()], dtype=np.float64).reshape(-1, len(places))
    values = [tuple(row) for row in (matrix.T + 0.0).tolist()]
    rows = [row for row, file in enumerate(columns.files) if file]
    times, time = columns.times, None
    if times is None or not np.isfinite(times).all() or np.ptp(times) == 0:
        time = None if times is None else float(times[0])
        runs = [Run((columns.files[i],), None, values[i], splits[i] or "") for i in rows]
    else:
        runs, series = [], dict[tuple[float, ...], list[int]]()
        for i in rows:
            series.setdefault(values[i], []).append(i)
        for members in series.values():
            members.sort(key=lambda i: (times[i], columns.files[i]))
            given = sorted({splits[i] or "" for i in members} - {""}) or [""]
            for split in given:
                part = [i for i in members if (splits[i] or given[-1]) == split]
                files = tuple(columns.files[i] for i in part)
                runs.append(Run(files, tuple(times[part].tolist()), values[part[0]], split))
    _check_size(len(runs))
    return Table(tuple(columns.parameters), runs, columns.ignored, time)


def parameter_roles(
    table: Table, options: Options, problems: list[str]
) -> tuple[set[str], tuple[str, ...]]:
    """The geometric and the linear parameters, as the table spells them."""

    def resolve(option: str, names: tuple[str, ...]) -> list[str]:
        matches = {name: match_name(name, table.names) for name in names}
        if unknown := [name for name, match in matches.items() if match is None]:
            problems.append(
                f"The option {option} names {listed(unknown)}, which is not a parameter. "
                f"Choose among: {listed(table.names, 50)}."
            )
        return list(dict.fromkeys(filter(None, matches.values())))

    linear = resolve("linear", options.linear)
    if options.geometry is None:
        return set(table.names).difference(linear), tuple(linear)
    geometric = set(resolve("geometry", options.geometry))
    if both := sorted(geometric.intersection(linear)):
        problems.append(f"{listed(both)} cannot be both geometric and linear. Choose one.")
    return geometric, tuple(linear)


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"{runs:,} cases are past the limit of {MAX_RUNS:,}. Use fewer.")


def _locate(folder: Path, cell: str, spellings: Callable[[Path], dict[str, list[str]]]) -> str:
    """The path that a cell means, relative to the folder if it can be, or "" if there is none.

    An absolute path from another machine means the longest end of it that is found here. Letter
    case is free, as on Windows, where only one file matches.
    """
    name = cell.replace("\\", "/")
    candidates = [name]
    if name.startswith("/") or PureWindowsPath(name).drive:
        parts = PurePosixPath(name).parts
        candidates += ["/".join(parts[i:]) for i in range(1, len(parts))]
    for candidate in candidates:
        if os.path.exists(os.path.join(folder, candidate)):  # noqa: PTH110, PTH118 (much faster)
            return os.path.normpath(candidate).replace(os.sep, "/")
    for candidate in candidates:
        found = folder
        for part in PurePosixPath(candidate).parts:
            alike = spellings(found).get(_folded(part), [])
            match = alike[0] if len(alike) == 1 else match_name(part, alike)
            if match is None:
                break
            found /= match
        else:
            return found.relative_to(folder).as_posix()
    return ""


def _spellings(folder: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in folder.glob("*"):
        found.setdefault(_folded(path.name), []).append(path.name)
    return found


def _folded(name: str) -> str:
    """macOS stores an accented letter as two characters, where others store one."""
    return unicodedata.normalize("NFC", name).casefold()
