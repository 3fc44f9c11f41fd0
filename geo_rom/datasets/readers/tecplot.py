"""Tecplot's text format.

VTK's reader fills a file that was cut short with zeros, and knows neither times nor shared
variables.
"""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from pyvista import CellType

from geo_rom.datasets.arrays import Arrays, GridArrays, structured, uniform_cells
from geo_rom.datasets.merging import Blocks
from geo_rom.datasets.readers.clouds import pop_coordinates
from geo_rom.datasets.readers.guards import within_limit
from geo_rom.datasets.readers.result import Source
from geo_rom.errors import InputError

_CELLS = {
    "LINESEG": (CellType.LINE, 2),
    "TRIANGLE": (CellType.TRIANGLE, 3),
    "QUADRILATERAL": (CellType.QUAD, 4),
    "TETRAHEDRON": (CellType.TETRA, 4),
    "BRICK": (CellType.HEXAHEDRON, 8),
}
_OPTION = re.compile(r'(\w+)\s*=\s*("[^"]*"|\([^)]*\)|[^,\s]+)')
_Zone = tuple[dict[str, str], Arrays, set[str], np.ndarray | None]
"""A zone's options, variables, the names of the cell-centred ones, and its cells' nodes."""


def tecplot(path: Path) -> Source:
    """Ordered and finite-element zones. Those with one SOLUTIONTIME form one step."""
    text = re.sub(r"\n[ \t]*#.*", "", "\n" + path.read_text("utf-8-sig", errors="replace"))
    head, *records = re.split(r"\n\s*ZONE\b", text, flags=re.IGNORECASE)
    listed = re.search(r'VARIABLES\s*=(.*(?:\n\s*".*)*)', head, re.IGNORECASE)
    if not listed or not records:
        raise InputError("it has no Tecplot variables and zones. Export it as Tecplot ASCII.")
    names = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^,\s]+)', listed[1])]
    zones: list[_Zone] = []
    for record in records:
        zones.append(_zone(record, names, zones))
    blocks = [(zone[0].get("T", "").strip(), _mesh(zone)) for zone in zones]
    moments = [float(zone[0].get("SOLUTIONTIME", "nan")) for zone in zones]
    # Strand 0 marks a zone that does not change.
    static = [
        math.isnan(t) or z[0].get("STRANDID") == "0" for z, t in zip(zones, moments, strict=True)
    ]
    if all(static) and len(set(filter(math.isfinite, moments))) > 1:
        static = list(map(math.isnan, moments))
    times = sorted({t for t, fixed in zip(moments, static, strict=True) if not fixed})

    def load(index: int) -> Blocks:
        rows = zip(blocks, moments, static, strict=True)
        return [block for block, moment, fixed in rows if fixed or moment == times[index]]

    return Source(load, times if len(times) > 1 else ())


def _zone(record: str, names: list[str], earlier: list[_Zone]) -> _Zone:
    header, data = [*re.split(r"\n(?=\s*[-+.\d])", record, maxsplit=1), ""][:2]
    options = {key.upper(): value.strip('"') for key, value in _OPTION.findall(header)}
    data = re.split(r"\n\s*(?:TEXT|GEOMETRY|CUSTOMLABELS|\w*AUXDATA)\b", data, maxsplit=1)[0]
    numbers = np.fromstring(data.translate(str.maketrans(",Dd", " EE")), sep=" ")
    kind, sizes = _cell_type(options), _sizes(options)
    nodes = within_limit(math.prod(sizes), "points")
    cells = math.prod(max(size - 1, 1) for size in sizes)
    if kind:
        cells = within_limit(int(options.get("E") or options["ELEMENTS"]), "cells")

    def variables(ranges: str) -> list[str]:
        pairs = re.findall(r"(\d+)(?:\s*-\s*(\d+))?", ranges)
        return [name for low, high in pairs for name in names[int(low) - 1 : int(high or low)]]

    places = re.findall(r"\[([^\]]*)\]\s*=\s*CELL", options.get("VARLOCATION", "").upper())
    centred = set(variables(",".join(places)))
    values: Arrays = {}
    for ranges, source in re.findall(
        r"\[([^\]]*)\](?:\s*=\s*(\d+))?", options.get("VARSHARELIST", "")
    ):
        _, shared, shared_centred, _ = earlier[int(source or 0) - 1]
        values |= {name: shared[name] for name in variables(ranges)}
        centred |= shared_centred & set(variables(ranges))
    passive = variables("".join(re.findall(r"PASSIVEVARLIST\s*=\s*\[([^\]]*)", header.upper())))
    own = [name for name in names if name not in values and name not in passive]
    ends = np.cumsum([0] + [cells if name in centred else nodes for name in own])
    share = options.get("CONNECTIVITYSHAREZONE")
    expected = ends[-1] + (cells * _CELLS[kind][1] if kind and not share else 0)
    if len(numbers) != expected:
        raise InputError(
            f"zone {len(earlier) + 1} has {len(numbers):,} numbers, and its header asks for "
            f"{expected:,}. Export or copy the file again."
        )
    packing = (options.get("DATAPACKING") or options.get("F") or "POINT").upper()
    if "BLOCK" in packing or centred:
        values |= dict(zip(own, np.split(numbers, ends[1:]), strict=False))
    else:
        values |= dict(zip(own, numbers[: ends[-1]].reshape(nodes, -1).T, strict=True))
    table = numbers[ends[-1] :].astype(int).reshape(cells, -1) - 1 if kind else None
    ordered = {name: values[name] for name in names if name in values}
    return options, ordered, centred, earlier[int(share) - 1][3] if share else table


def _cell_type(options: dict[str, str]) -> str:
    """A key of `_CELLS`, or nothing for an ordered zone."""
    kind = (options.get("ZONETYPE") or options.get("ET") or "").upper()
    kind = kind.removeprefix("FE").removeprefix("ORDERED")
    if kind and kind not in _CELLS:
        raise InputError(f"zones of type FE{kind} are not supported. Export it as CGNS or VTU.")
    return kind


def _sizes(options: dict[str, str]) -> list[int]:
    if _cell_type(options):
        return [int(options.get("N") or options["NODES"])]
    return [int(options.get(key, 1)) for key in "IJK"]


def _mesh(zone: _Zone) -> GridArrays:
    options, values, centred, table = zone
    values = dict(values)
    points = pop_coordinates(values, list(values))
    if table is None:
        mesh = structured(points, _sizes(options))
    else:
        mesh = uniform_cells(points, _CELLS[_cell_type(options)][0], table)
    point_data = {name: array for name, array in values.items() if name not in centred}
    cell_data = {name: array for name, array in values.items() if name in centred}
    return replace(mesh, point_data=point_data, cell_data=cell_data)
