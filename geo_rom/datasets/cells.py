"""Sort the cells of a mesh into groups of one shape, and measure and cut each group at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonDataModel import vtkPolygon

from geo_rom.datasets.arrays import DEGREES, GridArrays, Ragged, in_space
from geo_rom.datasets.elements import (
    element,
    ids_of,
    is_isoparametric,
    reference_cell,
    simplices_of,
)
from geo_rom.errors import InputError
from geo_rom.geometry import weights
from geo_rom.geometry.boundary import Faces, position_keys

_BLOCK = 2**20
_Polygons = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Group:
    """c cells of one shape. A poly-line or a strip has a row for each of its parts."""

    cells: np.ndarray
    """[c] indices into the mesh's cells"""
    nodes: np.ndarray
    """[c, m]"""
    measures: weights.Measures
    simplices: np.ndarray
    faces: list[Faces]


def in_blocks(cells: np.ndarray) -> Iterator[np.ndarray]:
    """The numbers of the cells in a mask, few enough at a time to bound what is made of them."""
    for start in range(0, len(cells), _BLOCK):
        if len(block := start + np.flatnonzero(cells[start : start + _BLOCK])):
            yield block


def without_repeats(mesh: GridArrays, points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The mask `cells`, less those that lie exactly on an earlier one, as where blocks overlap."""
    point_keys, keys = position_keys(points), np.empty(np.count_nonzero(cells), np.uint64)

    def hashed() -> np.ndarray:
        done = 0
        for block in in_blocks(cells):
            offsets = mesh.cells.offsets[block[0] : block[-1] + 2]
            sums = np.zeros(offsets[-1] - offsets[0] + 1, np.uint64)
            np.cumsum(point_keys[mesh.cells.values[offsets[0] : offsets[-1]]], out=sums[1:])
            keys[done : done + len(block)] = np.diff(sums[offsets - offsets[0]])[block - block[0]]
            done += len(block)
        return keys

    hashed().sort()
    if (keys[1:] != keys[:-1]).all():
        return cells
    first = np.zeros_like(cells)
    first[np.flatnonzero(cells)[np.unique(hashed(), return_index=True)[1]]] = True
    return first


def groups_of(mesh: GridArrays, points: np.ndarray, cells: np.ndarray) -> Iterator[Group]:
    """The groups that `cells` (increasing) fall into. `points` [n, d] stand in for the mesh's."""
    sizes = mesh.cells.offsets[cells + 1] - mesh.cells.offsets[cells]
    keys = sizes * 256 + mesh.types[cells]
    degrees = mesh.cell_data.get(DEGREES)
    if degrees is not None:
        keys += degrees[cells].astype(np.int64) @ (1 << np.array([40, 47, 54]))
    for rows in _equal_rows(keys):
        ids, size = cells[rows], int(sizes[rows[0]])
        kind, nodes = int(mesh.types[ids[0]]), mesh.cells.table(ids, max(size, 1))
        if kind in (pv.CellType.POLY_LINE, pv.CellType.TRIANGLE_STRIP):
            kind, width = (3, 2) if kind == pv.CellType.POLY_LINE else (5, 3)
            parts = np.lib.stride_tricks.sliding_window_view(nodes, min(width, size), axis=1)
            yield _isoparametric(
                points, np.repeat(ids, parts.shape[1]), np.concatenate(parts), kind
            )
        elif is_isoparametric(kind):
            own = () if degrees is None or kind < 68 else tuple(map(int, degrees[ids[0]]))
            yield _isoparametric(points, ids, nodes, kind, own)
        elif kind == pv.CellType.POLYGON:
            yield _polygons(points, ids, nodes)
        elif kind == pv.CellType.QUADRATIC_POLYGON:
            yield _polygons(points, ids, nodes[:, np.arange(size).reshape(2, -1).T.ravel()])
        elif kind in (pv.CellType.PENTAGONAL_PRISM, pv.CellType.HEXAGONAL_PRISM):
            cell = reference_cell(kind, size)
            sides = map(cell.GetFace, range(cell.GetNumberOfFaces()))
            columns = [ids_of(side.GetPointIds()) for side in sides]
            yield _polyhedra(
                points, ids, nodes, [(nodes[:, c], np.arange(len(ids))) for c in columns]
            )
        elif kind == pv.CellType.POLYHEDRON and mesh.faces and mesh.cell_faces:
            yield _polyhedra(points, ids, nodes, _faces_of(mesh.faces, mesh.cell_faces.take(ids)))
        else:
            raise InputError(f"cells of VTK type {kind} are not supported. Tetrahedralise them.")


def _equal_rows(keys: np.ndarray) -> list[np.ndarray]:
    if keys.min() == keys.max():
        return [np.arange(len(keys))]
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _isoparametric(
    points: np.ndarray, ids: np.ndarray, nodes: np.ndarray, kind: int, degrees: tuple[int, ...] = ()
) -> Group:
    cell = element(kind, nodes.shape[1], degrees)
    measures = weights.cell_measures(points, nodes, cell.rule)
    simplices = nodes.take(cell.simplices.ravel(), axis=1).reshape(-1, cell.simplices.shape[1])
    faces = [Faces(nodes, corners, facets) for corners, facets in cell.faces]
    return Group(ids, nodes, measures, simplices, faces)


def _polygons(points: np.ndarray, ids: np.ndarray, nodes: np.ndarray) -> Group:
    measures = weights.polygon_measures(points, nodes)
    edges = np.column_stack([np.arange(nodes.shape[1]), np.roll(np.arange(nodes.shape[1]), -1)])
    triangles = [nodes[rows][:, cut].reshape(-1, 3) for rows, cut in _cuts(points, nodes)]
    faces = [Faces(nodes, edge, edge[None], measures.centroid) for edge in edges]
    return Group(ids, nodes, measures, np.concatenate(triangles), faces)


def _faces_of(faces: Ragged, cell_faces: Ragged) -> _Polygons:
    """The polyhedra's faces by size: each as nodes [f, j], and the rows [f] of their cells."""
    owner = np.repeat(np.arange(len(cell_faces.sizes)), cell_faces.sizes)
    own = faces.take(cell_faces.values)
    sizes = own.sizes
    return [(own.table(rows, sizes[rows[0]]), owner[rows]) for rows in _equal_rows(sizes)]


def _polyhedra(points: np.ndarray, ids: np.ndarray, nodes: np.ndarray, sides: _Polygons) -> Group:
    measures = weights.polyhedron_measures(points, nodes, sides)
    faces, simplices = [], []
    for all_polygons, owner in sides:
        for rows, cut in _cuts(points, all_polygons):
            polygons, cell = all_polygons[rows], owner[rows]
            faces.append(
                Faces(polygons, np.arange(polygons.shape[1]), cut, measures.centroid[cell])
            )
            # Cones from each cell's first node to the faces that do not touch it.
            apex = nodes[cell, :1]
            away = (polygons != apex).all(axis=1)
            cones = np.column_stack([cut, np.full(len(cut), -1)])
            simplices.append(np.hstack([polygons, apex])[away][:, cones].reshape(-1, 4))
    return Group(ids, nodes, measures, np.concatenate(simplices), faces)


def _cuts(points: np.ndarray, polygons: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows of `polygons` [c, m] with the columns [t, 3] that cut them into triangles.

    A polygon is a fan around the first corner that sees all of it. VTK cuts those that have none.
    """
    size, rows = polygons.shape[1], np.arange(len(polygons))
    if size < 3:
        raise InputError(f"a polygon has {size} corners. Export the mesh again.")
    x = in_space(points[polygons].reshape(-1, points.shape[1])).reshape(-1, size, 3)
    for corner in range(size):
        order = np.roll(np.arange(size), -corner)
        arms = x[rows[:, None], order[1:]] - x[rows, corner, None]
        areas = np.cross(arms[:, :-1], arms[:, 1:])
        total = areas.sum(axis=1)
        fits = np.einsum("ctd,cd->ct", areas, total).min(axis=1) >= -1e-6 * (total**2).sum(axis=1)
        if fits.any():
            yield rows[fits], np.column_stack([np.full(size - 2, corner), order[1:-1], order[2:]])
        if not len(rows := rows[~fits]):
            return
    by_cut: dict[bytes, list[int]] = {}
    for row in rows:
        polygon = vtkPolygon()
        for index, point in enumerate(x[row]):
            polygon.GetPointIds().InsertNextId(index)
            polygon.GetPoints().InsertNextPoint(point)
        by_cut.setdefault(simplices_of(polygon).tobytes(), []).append(int(row))
    for cut, alike in by_cut.items():
        yield np.array(alike), np.frombuffer(cut, np.int64).reshape(-1, 3)
