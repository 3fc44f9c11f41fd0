"""XDMF, plain and as time series.

VTK's reader crashes on what DOLFINx writes, and meshio's reads one function of several, so the
XML is walked here and h5py reads the arrays.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import pyvista as pv

from geo_rom.datasets.arrays import GridArrays, Ragged, cloud, in_space, structured, uniform_cells
from geo_rom.datasets.merging import Blocks
from geo_rom.datasets.readers.guards import within_limit
from geo_rom.datasets.readers.result import Source
from geo_rom.datasets.readers.xdmf_items import Document
from geo_rom.errors import InputError

# XDMF's number for a cell type: its names, its VTK type, and its nodes if their count is fixed.
_CELLS = {
    1: ("polyvertex", 2, 0),
    2: ("polyline", 4, 0),
    3: ("polygon", 7, 0),
    4: ("triangle", 5, 3),
    5: ("quadrilateral", 9, 4),
    6: ("tetrahedron", 10, 4),
    7: ("pyramid", 14, 5),
    8: ("wedge", 13, 6),
    9: ("hexahedron", 12, 8),
    34: ("edge_3", 21, 3),
    35: ("quadrilateral_9 quad_9", 28, 9),
    36: ("triangle_6 tri_6", 22, 6),
    37: ("quadrilateral_8 quad_8", 23, 8),
    38: ("tetrahedron_10 tet_10", 24, 10),
    39: ("pyramid_13", 27, 13),
    40: ("wedge_15", 26, 15),
    41: ("wedge_18", 32, 18),
    48: ("hexahedron_20 hex_20", 25, 20),
    49: ("hexahedron_24 hex_24", 33, 24),
    50: ("hexahedron_27 hex_27", 29, 27),
}
_NAMED = {name: (kind, size) for names, kind, size in _CELLS.values() for name in names.split()}


def xdmf(path: Path) -> Source:
    """Every grid of the file. Grids with no time belong to all steps."""
    document = Document(path)
    steady: list[Element] = []
    steps: dict[float, list[Element]] = {}
    for domain in document.root.iter("Domain"):
        for time, grid in _leaves(document, domain, None):
            (steady if time is None else steps.setdefault(time, [])).append(grid)
    times = list(steps)
    meshes: dict[tuple[str, ...], GridArrays] = {}  # Those of the last step read

    def load(index: int) -> Blocks:
        current: dict[tuple[str, ...], GridArrays] = {}
        blocks: dict[tuple[str, ...], tuple[str, GridArrays]] = {}
        for grid in (steps[times[index]] if times else []) + steady:
            parts = [document.resolved(grid.findall(tag)[0]) for tag in ("Topology", "Geometry")]
            key = _identity(parts)
            if key not in current:
                mesh = meshes.get(key) or _mesh(document, *parts)
                twin = next((k for k, other in current.items() if _same(mesh, other)), key)
                current[key] = mesh
                blocks[key] = blocks.get(twin) or (
                    grid.get("Name", ""),
                    replace(mesh, point_data={}, cell_data={}),
                )
            elif not grid.findall("Attribute"):
                continue
            _add_attributes(document, grid, blocks[key][1])
        meshes.clear()
        meshes.update(current)
        distinct = list({id(block): block for block in blocks.values()}.values())
        return _tidied(distinct, timed=bool(times))

    return Source(load, times, document.files)


def _leaves(
    document: Document, node: Element, time: float | None
) -> Iterator[tuple[float | None, Element]]:
    """The uniform grids under `node`, with their times."""
    node = document.resolved(node)
    grids, own = node.findall("Grid"), node.find("Time")
    listed: list[float | None] = [time] * len(grids)
    if own is not None and own.get("Value") is not None:
        time = float(own.attrib["Value"])
        listed = [time] * len(grids)
    elif own is not None and len(own):
        values = document.array(own[0]).ravel().astype(float)
        if own.get("TimeType") == "HyperSlab":
            values = values[0] + values[1] * np.arange(len(grids))
        listed = values.tolist()
    elif node.get("CollectionType") == "Temporal":
        listed = list(range(len(grids)))
    if node.tag == "Grid" and not grids and node.get("GridType") != "Collection":
        yield time, node
    seen: set[tuple[float | None, str | None]] = set()
    for grid, moment in zip(grids, listed, strict=False):
        leaves = list(_leaves(document, grid, moment))
        names = {(when, a.get("Name")) for when, leaf in leaves for a in leaf.iter("Attribute")}
        if node.get("CollectionType") == "Temporal" and names & seen:
            raise InputError("two of its steps have the same time. Give each step its own.")
        seen |= names
        yield from leaves


def _identity(parts: list[Element]) -> tuple[str, ...]:
    return tuple(f"{node.attrib}{node.text}" for part in parts for node in part.iter())


def _same(a: GridArrays, b: GridArrays) -> bool:
    return np.array_equal(a.cells.values, b.cells.values) and np.array_equal(a.points, b.points)


def _mesh(document: Document, topology: Element, geometry: Element) -> GridArrays:
    name = topology.get("TopologyType", topology.get("Type", "")).lower()
    layout = geometry.get("GeometryType", geometry.get("Type", "XYZ")).upper()
    arrays = [document.array(item) for item in geometry.findall("DataItem")]
    if name.endswith("mesh"):
        text = topology.get("Dimensions") or topology.attrib["NumberOfElements"]
        return _structured([int(size) for size in reversed(text.split())], layout, arrays)
    points = _points(layout, arrays)
    if topology.find("DataItem") is None and name == "polyvertex":
        return cloud(points)
    nodes = document.array(topology.findall("DataItem")[0]).astype(np.int64, copy=False)
    if name == "mixed":
        return _mixed(points, nodes.ravel())
    if name not in _NAMED:
        raise InputError(f"its cells of type '{name}' are not supported. Export it as VTU.")
    kind, size = _NAMED[name]
    size = size or int(topology.get("NodesPerElement", nodes.shape[-1] if nodes.ndim > 1 else 1))
    return uniform_cells(points, kind, nodes.reshape(-1, size) - int(topology.get("BaseOffset", 0)))


def _points(layout: str, arrays: list[np.ndarray]) -> np.ndarray:
    if "_" in layout:
        return in_space(np.column_stack([array.ravel() for array in arrays]))
    return in_space(arrays[0].reshape(-1, len(layout)))


def _structured(sizes: list[int], layout: str, arrays: list[np.ndarray]) -> GridArrays:
    within_limit(np.prod(sizes, dtype=float), "points")
    if layout.startswith("ORIGIN"):
        origin, spacing = (array.ravel()[::-1].astype(float) for array in arrays)
        arrays = [origin[axis] + spacing[axis] * np.arange(size) for axis, size in enumerate(sizes)]
    if layout.startswith(("ORIGIN", "VX")):
        return GridArrays.of(pv.RectilinearGrid(*arrays).cast_to_unstructured_grid())
    return structured(_points(layout, arrays), sizes)


def _mixed(points: np.ndarray, stream: np.ndarray) -> GridArrays:
    """Cells from a stream of: type, the count of nodes if the type leaves it open, nodes."""
    types, sizes, is_node, at = [], [], np.ones(len(stream), bool), 0
    while at < len(stream):
        if stream.item(at) not in _CELLS:
            raise InputError(f"its cells of type {stream[at]} are not supported. Export it as VTU.")
        _, kind, size = _CELLS[stream.item(at)]
        head, size = (1, size) if size else (2, max(stream.item(at + 1), 0))
        is_node[at] = is_node[at + head - 1] = False
        types.append(kind)
        sizes.append(size)
        at += head + size
    return GridArrays(
        points, np.array(types, np.uint8), Ragged.of_sizes(np.array(sizes), stream[is_node])
    )


def _add_attributes(document: Document, grid: Element, mesh: GridArrays) -> None:
    for attribute in map(document.resolved, grid.findall("Attribute")):
        name, centre = attribute.attrib["Name"], attribute.get("Center", "Node")
        if attribute.get("ItemType") == "FiniteElementFunction":
            raise InputError(
                f"'{name}' is a checkpoint of finite-element coefficients. "
                "Save it with XDMFFile.write, not write_checkpoint."
            )
        if centre in ("Node", "Cell"):
            data, count = (
                (mesh.point_data, len(mesh.points))
                if centre == "Node"
                else (mesh.cell_data, len(mesh.types))
            )
            values = document.array(attribute.findall("DataItem")[0])
            if values.size % count == 0:
                values = values.reshape(count, -1)
            data.setdefault(name, values.ravel() if values.size == count else values)


def _tidied(blocks: Blocks, *, timed: bool) -> Blocks:
    """Drop the bare copies of a mesh with fields, and make a patch of each tag of its facets."""
    top = max(mesh.dimension for _, mesh in blocks)
    solved = [
        mesh
        for _, mesh in blocks
        if mesh.dimension == top
        and any(a.dtype.kind == "f" for a in (*mesh.point_data.values(), *mesh.cell_data.values()))
    ]
    result: Blocks = []
    for name, mesh in blocks:
        tags = [a for a in mesh.cell_data.values() if a.dtype.kind in "iu" and a.ndim == 1]
        if mesh.dimension < top and len(tags) == 1:
            for tag in np.unique(tags[0]):
                rows = np.flatnonzero(tags[0] == tag)
                part = GridArrays(mesh.points, mesh.types[rows], mesh.cells.take(rows))
                result.append((str(tag), part))
        elif (
            mesh.dimension < top
            or mesh in solved
            or not any(timed or np.array_equal(mesh.points, other.points) for other in solved)
        ):
            result.append((name, mesh))
    return result
