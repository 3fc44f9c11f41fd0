"""meshio's meshes, and the formats that meshio reads."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import meshio
import numpy as np
from meshio._mesh import topological_dimension
from meshio._vtk_common import meshio_to_vtk_type
from meshio.med._med import med_to_meshio_type
from pyvista import CellType

from geo_rom.datasets.arrays import (
    Arrays,
    GridArrays,
    Ragged,
    cloud,
    in_space,
    node_set,
    uniform_cells,
)
from geo_rom.datasets.merging import Blocks, concatenated
from geo_rom.datasets.readers.guards import cut_short, within_limit
from geo_rom.datasets.readers.result import Source
from geo_rom.errors import InputError

# meshio's readers know these two types, but its meshes refuse them.
topological_dimension.setdefault("wedge15", 3)
topological_dimension.setdefault("pyramid13", 3)

_LAGRANGE = {"line": CellType.LAGRANGE_CURVE, "triangle": CellType.LAGRANGE_TRIANGLE}


def rows_of(tags: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` stands in `tags`."""
    if (np.diff(tags) == 1).all():
        rows = (wanted - tags[0]).clip(0, len(tags) - 1)
    else:
        order = np.argsort(tags)
        rows = order.take(np.searchsorted(tags[order], wanted), mode="clip")
    if (tags[rows] != wanted).any():
        raise InputError("its cells or sets refer to entries that it lacks. Export the mesh again.")
    return rows


def cells_of(points: np.ndarray, blocks: Sequence[tuple[str, Any]]) -> GridArrays:
    """One mesh from blocks of (meshio's cell type, nodes)."""
    points, parts = in_space(points), []
    for name, nodes in blocks:
        if name.startswith("polyhedron"):
            parts.append(_polyhedra(points, nodes))
        elif kind := meshio_to_vtk_type.get(name) or _LAGRANGE.get(name.rstrip("0123456789")):
            parts.append(uniform_cells(points, kind, np.asarray(nodes)))
        else:
            raise InputError(f"cells of type {name} are not supported. Export it as VTU.")
    return parts[0] if len(parts) == 1 else concatenated(points, [(part, None) for part in parts])


def meshio_blocks(mesh: meshio.Mesh, names: Mapping[int, str] | None = None) -> Blocks:
    """The body of a mesh and its named boundary parts. `names` are those of its cells' tags."""
    points = in_space(mesh.points)
    filled = [index for index, block in enumerate(mesh.cells) if len(block)]
    top = max((mesh.cells[index].dim for index in filled), default=0)
    lower = [index for index in filled if mesh.cells[index].dim < top]
    parts: dict[str, list[tuple[str, Any]]] = defaultdict(list)
    for index in lower:
        for name, rows in _groups(mesh, index, names or {}):
            parts[name].append((mesh.cells[index].type, mesh.cells[index].data[rows]))
    # With no groups to make of them, boundary cells stay where they are, with their arrays.
    kept = [index for index in filled if not parts or index not in lower]
    blocks = [(mesh.cells[index].type, mesh.cells[index].data) for index in kept]
    body = cells_of(points, blocks) if blocks else cloud(points)
    body.point_data = {name: np.asarray(values) for name, values in mesh.point_data.items()}
    for name, arrays in mesh.cell_data.items():
        if kept and all(arrays[index] is not None for index in kept):
            body.cell_data[name] = np.concatenate([arrays[index] for index in kept])
    patches = [(name, cells_of(points, part)) for name, part in parts.items()]
    patches += [(name, node_set(points, nodes)) for name, nodes in mesh.point_sets.items()]
    return [("", body), *patches]


def _groups(
    mesh: meshio.Mesh, index: int, names: Mapping[int, str]
) -> list[tuple[str, np.ndarray]]:
    """The named groups in one block of cells, each with its rows."""
    for key in "gmsh:physical", "su2:tag", "cell_tags", "medit:ref":
        if key in mesh.cell_data:
            if key == "gmsh:physical":
                k = mesh.cells[index].dim
                names = {
                    v[0]: name for name, v in mesh.field_data.items() if len(v) == 2 and v[1] == k
                }
            tags = np.asarray(mesh.cell_data[key][index])
            return [
                (names.get(tag, str(tag)), np.flatnonzero(tags == tag))
                for tag in np.unique(tags)
                if tag
            ]
    sets = {name: rows[index] for name, rows in mesh.cell_sets.items() if "gmsh:" not in name}
    return [
        (name, np.asarray(rows)) for name, rows in sets.items() if rows is not None and len(rows)
    ]


def _polyhedra(points: np.ndarray, cells: Sequence[Sequence[Any]]) -> GridArrays:
    def ragged(rows: Sequence[Any]) -> Ragged:
        return Ragged.of_sizes(
            np.array([len(row) for row in rows]), np.concatenate(rows).astype(int)
        )

    faces = ragged([face for cell in cells for face in cell])
    counts = np.array([len(cell) for cell in cells])
    nodes = ragged([np.unique(np.concatenate(cell)) for cell in cells])
    types = np.full(len(cells), CellType.POLYHEDRON, np.uint8)
    return GridArrays(points, types, nodes, faces, Ragged.of_sizes(counts, np.arange(counts.sum())))


def su2(path: Path) -> Source:
    """An SU2 mesh, with its markers as patches."""
    text = path.read_text(errors="replace")
    keys = re.findall(r"^\s*(\w+)\s*=\s*(\S+)", text, re.MULTILINE)
    counts = {key: [value for name, value in keys if name == key] for key, _ in keys}
    if len(counts.get("NDIME", ())) != 1 or "NPOIN" not in counts or "NELEM" not in counts:
        raise InputError("it is no SU2 mesh of one zone. Export each zone to a file of its own.")
    within_limit(int(counts["NPOIN"][0]), "points")
    declared = sum(map(int, counts["NELEM"] + counts.get("MARKER_ELEMS", [])))
    within_limit(declared, "cells")
    mesh = meshio.su2.read(path)
    markers = counts.get("MARKER_TAG", [])
    if declared != sum(map(len, mesh.cells)) or [str(len(markers))] != counts.get("NMARK"):
        raise cut_short(path.name)
    names, tag = {}, 0
    for name in markers:  # meshio keeps numbers, and counts on from them for words.
        tag = int(name) if name.isdigit() else tag + 1
        names[tag] = name
    return Source(lambda _: meshio_blocks(mesh, names))


def med(path: Path) -> Source:
    """A MED file, with its groups as patches. A field with one step belongs to all steps."""
    import h5py

    with h5py.File(path, "r") as file:
        steps = (step for own in file["ENS_MAA"].values() for step in own.values())
        if unknown := {kind for step in steps for kind in step.get("MAI", ())} - set(
            med_to_meshio_type
        ):
            raise InputError(f"cells of type {min(unknown)} are not supported. Export it as VTU.")
        stamps = {
            name: [float(steps[key].attrs["PDT"]) for key in sorted(steps)]
            for name, steps in file.get("CHA", {}).items()
            if len(steps) > 1
        }
    mesh = meshio.med.read(path)
    times = sorted({time for own in stamps.values() for time in own})
    # meshio gives each step of a field a name of its own.
    stamped = {
        f"{name}[{index}] - {time:g}": (name, time)
        for name, own in stamps.items()
        for index, time in enumerate(own)
    }
    for arrays in mesh.cell_data.values():  # Values at Gauss points become their cell's mean.
        arrays[:] = [a.mean(axis=1) if np.ndim(a) == 3 else a for a in arrays]
    names = {tag: "+".join(groups) for tag, groups in mesh.cell_tags.items() if groups}
    (_, body), *patches = meshio_blocks(mesh, names)

    def at(arrays: Arrays, index: int) -> Arrays:
        return {
            stamped[key][0] if key in stamped else key: values
            for key, values in arrays.items()
            if key not in stamped or stamped[key][1] == times[index]
        }

    def load(index: int) -> Blocks:
        step = replace(
            body, point_data=at(body.point_data, index), cell_data=at(body.cell_data, index)
        )
        return [("", step), *patches]

    return Source(load, times)
