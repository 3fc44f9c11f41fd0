"""Points with values and no cells, as a CSV table or a NumPy archive."""

import io
import math
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from geo_rom.datasets.arrays import Arrays, cloud
from geo_rom.datasets.merging import Blocks
from geo_rom.datasets.readers.guards import within_limit
from geo_rom.datasets.readers.result import Source
from geo_rom.errors import InputError

_UNIT = r"\s*(\[.*\]|\(.*\))?"
_AXES = [
    re.compile(rf"(points?[:_ ]?{index}|(coordinate[_ ]?)?{axis}([-_ ]?coordinate)?){_UNIT}", re.I)
    for index, axis in enumerate("xyz")
]
_TIME = re.compile(rf"(t|[Tt]imes?|TIME){_UNIT}")  # A capital T is a temperature.
_POINTS = re.compile("points|pos|coords|coordinates|nodes|xy|xyz", re.IGNORECASE)
_COMPONENT = re.compile(r"(.+?)(?::(\d+)|_([xyz]))")


def csv(path: Path) -> Source:
    """One row for each point, or for each point and time. Columns `u:0, u:1` are one field."""
    try:
        text = path.read_text("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InputError('it is not UTF-8 text. Save it as "CSV UTF-8".') from None
    within_limit(text.count("\n"), "points")
    header, _, rows = text.partition("\n")
    separator = next((mark for mark in "\t;," if mark in header), None)
    names = [name.strip(' "\r') for name in header.lstrip("#% ").split(separator)]
    if len(set(names)) < len(names) or not any(map(_AXES[0].fullmatch, names)) or not rows:
        raise InputError(
            "it is no table of points. Give a header of distinct names, with x, y and (in 3D) z, "
            "and then one row for each point."
        )
    import pandas as pd

    comma = separator != "," and "," in rows and "." not in rows
    table = pd.read_csv(
        io.StringIO(rows),
        sep=separator or r"\s+",
        names=names,
        index_col=False,
        decimal="," if comma else ".",
        skipinitialspace=True,
        float_precision="round_trip",
    ).dropna(how="all")
    columns = {name: table[name].to_numpy() for name in table.select_dtypes("number") if name}
    points = pop_coordinates(columns, names)
    time = next((columns.pop(name) for name in list(columns) if _TIME.fullmatch(name)), None)
    fields = _vectors(columns)
    times, step = np.unique(np.zeros(len(points)) if time is None else time, return_inverse=True)
    steps = np.split(np.argsort(step, kind="stable"), np.cumsum(np.bincount(step))[:-1])

    def load(index: int) -> Blocks:
        values = {name: column[steps[index]] for name, column in fields.items()}
        return [("", replace(cloud(points[steps[index]]), point_data=values))]

    return Source(load, () if time is None else times.tolist())


def npz(path: Path) -> Source:
    """`points` [n, d] or `x`, `y`, `z`; fields [n, ...], or [steps, n, ...] beside `times`."""
    with zipfile.ZipFile(path) as archive:
        within_limit(math.ceil(sum(entry.file_size for entry in archive.infolist()) / 8), "values")
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    named = next(filter(_POINTS.fullmatch, arrays), None)
    mesh = cloud(arrays.pop(named) if named else pop_coordinates(arrays, list(arrays)))
    n = within_limit(len(mesh.points), "points")
    stamps = [name for name in arrays if _TIME.fullmatch(name) and arrays[name].ndim <= 1]
    times = arrays.pop(stamps[0]).ravel().tolist() if stamps else []

    def load(index: int) -> Blocks:
        values = {}
        for name, array in arrays.items():
            if array.shape[:2] == (len(times), n):
                values[name] = array[index]
            elif times and array.shape[:2] == (n, len(times)):
                values[name] = array[:, index]
            elif array.shape[:1] == (n,):
                values[name] = array
            elif n in array.shape:
                raise InputError(
                    f"'{name}' has shape {array.shape}. Give [{n}, ...], or [steps, {n}, ...] "
                    "together with an array 'times'."
                )
        return [("", replace(mesh, point_data=values))]

    return Source(load, times)


def pop_coordinates(columns: Arrays, names: list[str]) -> np.ndarray:
    """[n, 3] coordinates, which are taken out of `columns`."""
    found = [next(filter(axis.fullmatch, names), None) for axis in _AXES]
    if found[0] is None or any(name and name not in columns for name in found):
        raise InputError("it has no numeric coordinates. Name them x, y and z, or points.")
    count = columns[found[0]].size
    return np.column_stack(
        [columns.pop(name).ravel() if name else np.zeros(count) for name in found]
    )


def _vectors(columns: Arrays) -> Arrays:
    """Join columns such as `u:0, u:1` or `u_x, u_y` into one array `u`."""
    parts: dict[str, list[tuple[int, str]]] = {}
    for name in columns:
        if (match := _COMPONENT.fullmatch(name)) and match[1] not in columns:
            index = int(match[2]) if match[2] else "xyz".index(match[3])
            parts.setdefault(match[1], []).append((index, name))
    for name, components in parts.items():
        if len(components) > 1:
            columns[name] = np.column_stack([columns.pop(key) for _, key in sorted(components)])
    return columns
