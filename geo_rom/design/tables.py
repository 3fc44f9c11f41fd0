"""Tables of designs and of sensor readings as people save them, and tables of results."""

import csv
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from geo_rom.datasets.delimited import Delimited, is_number, read_delimited
from geo_rom.design.quantities import Quantity
from geo_rom.errors import InputError
from geo_rom.files import atomic_path
from geo_rom.surrogate.record import Record

MAX_READINGS = 20_000

_FILES, _TIMES = ("file", "mesh"), ("t", "time")
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]{0,256}[=+\-@＝＋－＠]|[\s"]{257})""")


def read_designs(
    path: Path, record: Record
) -> tuple[dict[str, np.ndarray], dict[str, list[str]], list[Path] | None]:
    """The parameters' columns, the other columns as text, and any mesh files that they name."""
    known = [*record.ranges, *record.schema.constants]
    spelt = {name.lower(): name for name in known}
    table = _read(
        path, [*spelt, *_FILES], f"a column for a parameter, such as {(known or ['file'])[0]}"
    )
    numbers, texts, files = {}, {}, None
    for column, heading in enumerate(table.header):
        name = heading if heading in known else spelt.get(heading.lower(), heading)
        if name in numbers or name in texts:
            raise InputError(f"{path} has two columns named {name}. Remove or rename one.")
        if name in known:
            numbers[name] = _numbers(path, table, column)
        elif name.lower() in _TIMES and record.schema.unsteady:
            raise InputError(
                f"{path} has a column {name}, but the time belongs to a quantity, as in "
                "mean(FIELD, t=2). Remove the column."
            )
        elif name:
            texts[name] = table.columns[column]
            if name.lower() in _FILES:
                files = [path.parent / cell.replace("\\", "/") for cell in texts[name]]
    return numbers, texts, files


def read_sensors(
    path: Path, record: Record
) -> tuple[list[Quantity], np.ndarray, np.ndarray | None]:
    """Probes, their readings and any sigmas, from columns x, y, z, value, field, t and sigma."""
    table, schema = _read(path, ["value"], "a column named value"), record.schema
    place = {heading.lower(): column for column, heading in enumerate(table.header)}
    axes = ["xyz"[axis] for axis in schema.axes]
    when = next((name for name in _TIMES if name in place), "t")
    needed = [*axes, *[when] * schema.unsteady, *["field"] * (len(schema.fields) > 1)]
    if missing := [name for name in needed if name not in place]:
        raise InputError(f"{path} lacks the column {', '.join(missing)}. Add it for each sensor.")
    if (count := len(table.lines)) > MAX_READINGS:
        raise InputError(f"{path} has {count:,} readings. Give at most {MAX_READINGS:,}.")

    def numbers(name: str) -> np.ndarray:
        return _numbers(path, table, place[name])

    fields = table.columns[place["field"]] if "field" in place else [*schema.fields] * count
    points = np.column_stack([numbers(axis) for axis in axes]).tolist()
    times = [f", t={t}" for t in numbers(when).tolist()] if schema.unsteady else [""] * count
    sensors = [
        Quantity.parse(f"probe({field}, {', '.join(map(str, point))}{time})", record)
        for field, point, time in zip(fields, points, times, strict=True)
    ]
    return sensors, numbers("value"), numbers("sigma") if "sigma" in place else None


def write_table(path: str | os.PathLike[str], columns: Mapping[str, Any]) -> None:
    """Write columns of numbers or text as CSV, in which no text can act as a formula."""
    cells = [c.tolist() if isinstance(c, np.ndarray) else c for c in columns.values()]
    with atomic_path(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(_inert, columns))
        writer.writerows(map(_inert, row) for row in zip(*cells, strict=True))


def _inert(cell: Any) -> Any:
    """An apostrophe before a formula's sign: at the start, and where other locales split cells."""
    if not isinstance(cell, str) or is_number(cell):
        return cell
    return _FORMULA.sub(r"\1'", cell)


def _read(path: Path, headings: Iterable[str], expected: str) -> Delimited:
    wanted = set(headings)
    table = read_delimited(path, is_header=lambda row: bool(wanted & {*row}), expected=expected)
    if not table.lines:
        raise InputError(f"{path} has no rows under its headings. Add at least one.")
    return table


def _numbers(path: Path, table: Delimited, column: int) -> np.ndarray:
    values = table.numbers(column)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"{path}, line {table.lines[bad[0]]}: {table.header[column]} is "
            f"'{table.columns[column][bad[0]]}'. Give a number that reads one way, such as 0.25."
        )
    return values
