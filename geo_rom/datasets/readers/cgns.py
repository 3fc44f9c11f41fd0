"""CGNS. VTK reads the zones. It skips most kinds of boundary condition, so h5py reads those."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from pyvista import CellType

from geo_rom.datasets.arrays import GridArrays, Ragged, in_space, node_set
from geo_rom.datasets.merging import Blocks, with_patches
from geo_rom.datasets.readers.guards import within_limit
from geo_rom.datasets.readers.result import Source
from geo_rom.datasets.readers.vtk_files import source_of, vtk_reader

_MIXED, _NGON = 20, 22
# The corner and node counts of CGNS's lines, triangles and quadrilaterals, by element type.
_FACES = {
    3: (2, 2), 4: (2, 3), 24: (2, 4), 40: (2, 5),
    5: (3, 3), 6: (3, 6), 25: (3, 9), 26: (3, 10), 41: (3, 12), 42: (3, 15),
    7: (4, 4), 8: (4, 8), 9: (4, 9), 27: (4, 12), 28: (4, 16), 43: (4, 16), 44: (4, 25),
}  # fmt: skip
_VOLUME_NODES = {10: 4, 11: 10, 12: 5, 13: 14, 14: 6, 15: 15, 16: 18, 17: 8, 18: 20, 19: 27, 21: 13}


def cgns(path: Path) -> Source:
    """All bases and zones, with boundary conditions as patches under their family's name."""
    reader = vtk_reader("vtkIOCGNSReader", "vtkCGNSReader", path)
    patches: Blocks = []
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            zones = [z for base in _nodes(file, "CGNSBase_t") for z in _nodes(base, "Zone_t")]
            patches = [patch for zone in zones for patch in _conditions(zone)]
    else:  # The older ADF container
        reader.LoadBndPatchOn()
    reader.SetLoadSurfacePatch(not patches)
    reader.DoublePrecisionMeshOn()
    reader.CacheConnectivityOn()
    reader.UpdateInformation()
    for what in "Bases", "Families", "PointArrays", "CellArrays":
        getattr(reader, f"EnableAll{what}")()
    source = source_of(reader)

    def load(index: int) -> Blocks:
        body: Blocks = []
        sets = list(patches)
        for block in source.load(index):
            (sets if np.any(block[1].field_data.get("ispatch", 0)) else body).append(block)
        return with_patches(body, sets)

    return Source(load, () if source.times == (0,) else source.times)  # VTK's time for "steady"


def _nodes(parent: h5py.Group, *labels: str) -> list[h5py.Group]:
    children = filter(lambda child: child is not None, parent.values())
    return [child for child in children if child.attrs.get("label", b"").decode() in labels]


def _text(parent: h5py.Group, label: str) -> str:
    return "".join(
        node[" data"][:].tobytes().decode().strip(" \0") for node in _nodes(parent, label)
    )


def _conditions(zone: h5py.Group) -> Iterator[tuple[str, GridArrays]]:
    sizes = zone[" data"][:].reshape(3, -1)[0].astype(int)
    within_limit(sizes.prod(dtype=float), "points")
    conditions = [bc for group in _nodes(zone, "ZoneBC_t") for bc in _nodes(group, "BC_t")]
    keys = [f"GridCoordinates/Coordinate{axis}/ data" for axis in "XYZ"]
    if not conditions or keys[0] not in zone:
        return
    points = in_space(np.column_stack([zone[key][:].ravel() for key in keys if key in zone]))
    sections = list(filter(None, map(_section, _nodes(zone, "Elements_t"))))
    for condition in conditions:
        name = _text(condition, "FamilyName_t") or condition.name.rpartition("/")[2]
        where = _text(condition, "GridLocation_t") or "Vertex"
        for selection in _nodes(condition, "IndexRange_t", "IndexArray_t"):
            key, ids = selection.name.rpartition("/")[2], selection[" data"][:].astype(int) - 1
            if key == "InwardNormalList":
                continue
            ids = ids.reshape(-1, len(sizes))
            if key.endswith("Range"):
                ranges = np.meshgrid(*map(np.arange, ids.min(axis=0), ids.max(axis=0) + 1))
                ids = np.column_stack([axis.ravel() for axis in ranges])
            if where == "Vertex" and key.startswith("Point"):
                yield name, node_set(points, np.ravel_multi_index(tuple(ids.T), sizes, order="F"))
                continue
            for first, faces in sections:
                rows = ids.ravel() - first
                cells = faces.take(rows[(rows >= 0) & (rows < len(faces.sizes))])
                if len(cells.values):
                    types = np.where(cells.sizes == 2, CellType.LINE, CellType.POLYGON)
                    yield name, GridArrays(points, types.astype(np.uint8), cells)


def _section(section: h5py.Group) -> tuple[int, Ragged] | None:
    """The number of a section's first element and its faces' corners, unless it holds volumes."""
    kind = section[" data"][0]
    if kind not in (*_FACES, _MIXED, _NGON):
        return None
    first, last = section["ElementRange/ data"][:].ravel().astype(int) - 1
    stream, count = section["ElementConnectivity/ data"][:].ravel().astype(int), last - first + 1
    if kind in _FACES:
        corners = stream.reshape(count, -1)[:, : _FACES[kind][0]]
        return first, Ragged.of_sizes(np.full(count, corners.shape[1]), corners.ravel() - 1)
    if "ElementStartOffset" in section:
        starts = section["ElementStartOffset/ data"][:].ravel().astype(int)
        if kind == _NGON:
            return first, Ragged(starts, stream - 1)
    else:  # Each element starts with its type, or with its size if it is a polygon.
        nodes = _VOLUME_NODES | {face: size for face, (_, size) in _FACES.items()}
        starts = np.zeros(count + 1, int)
        for index in range(count):
            head = stream.item(at := starts.item(index))
            starts[index + 1] = at + 1 + (head if kind == _NGON else nodes[head])
    heads, inverse = np.unique(stream[starts[:-1]], return_inverse=True)
    sizes = np.array([h if kind == _NGON else _FACES.get(h, [0])[0] for h in heads])[inverse]
    bounds = np.column_stack([starts[:-1] + 1, starts[:-1] + 1 + sizes]).ravel()
    return first, Ragged(bounds, stream - 1).take(2 * np.arange(count))
