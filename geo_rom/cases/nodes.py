"""An NGSolve mesh as VTK cells, and its functions as arrays on them."""

from typing import NamedTuple

import ngsolve as ng
import numpy as np
import pyvista as pv
from pyvista import CellType

from geo_rom.cases.matrices import incidence
from geo_rom.cases.simulation import PATCH_ARRAY, SolveError
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Location


class Element(NamedTuple):
    """A kind of cell. Its quadratic form adds the middles of `edges`, then perhaps its centre."""

    corners: list[list[int]]
    """NGSolve's reference coordinates of the vertices."""
    edges: list[list[int]]
    linear: CellType
    quadratic: CellType


ELEMENTS = {  # by dimension and number of vertices
    (1, 2): Element([[1], [0]], [[0, 1]], CellType.LINE, CellType.QUADRATIC_EDGE),
    (2, 3): Element(
        [[1, 0], [0, 1], [0, 0]],
        [[0, 1], [1, 2], [2, 0]],
        CellType.TRIANGLE,
        CellType.QUADRATIC_TRIANGLE,
    ),
    (2, 4): Element(
        [[0, 0], [1, 0], [1, 1], [0, 1]],
        [[0, 1], [1, 2], [2, 3], [3, 0]],
        CellType.QUAD,
        CellType.BIQUADRATIC_QUAD,
    ),
    (3, 4): Element(
        [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]],
        [[0, 1], [1, 2], [2, 0], [0, 3], [1, 3], [2, 3]],
        CellType.TETRA,
        CellType.QUADRATIC_TETRA,
    ),
}


class Nodes:
    """The nodes of order 1 or 2 of a mesh of triangles, quadrilaterals or tetrahedra."""

    def __init__(self, mesh: ng.Mesh, order: int, patches: tuple[str, ...]) -> None:
        if not mesh.ne:
            raise SolveError("the mesher made no cells")
        self._mesh = mesh  # NGSolve's points refer to their mesh without keeping it alive.
        cell, cells, _ = _elements(mesh, mesh.dim)
        facet, facets, boundary = _elements(mesh, mesh.dim - 1)
        corners = np.array(cell.corners, dtype=float)
        if mesh.dim == 3:  # Netgen's tetrahedra are inside out by VTK's convention.
            cells, corners = cells[:, [1, 0, 2, 3]], corners[[1, 0, 2, 3]]
        centre = corners.mean(axis=0, keepdims=True)
        self._centres = _in_every_cell(mesh, centre)
        self._neighbours = _neighbours(cells, facets)

        local = corners
        if order == 2:  # An edge's node is named after its two ends, a centre after its cell.
            local = np.vstack([corners, corners[cell.edges].mean(axis=1)])
            cells = _with_edges(cells, cell, mesh.nv)
            facets = _with_edges(facets, facet, mesh.nv)
            if cell.linear == CellType.QUAD:
                local = np.vstack([local, centre])
                cells = np.column_stack([cells, cells.max() + 1 + np.arange(len(cells))])
        names, first = np.unique(cells, return_index=True)
        self._nodes = _in_every_cell(mesh, local)[first]

        kinds = [element.quadratic if order == 2 else element.linear for element in (cell, facet)]
        blocks = {kinds[0]: names.searchsorted(cells), kinds[1]: names.searchsorted(facets)}
        self.grid = pv.UnstructuredGrid(blocks, ng.CF((ng.x, ng.y, ng.z))(self._nodes))
        labels = [np.zeros(len(cells)), _patch_ids(mesh, patches)[boundary]]
        self.grid.cell_data[PATCH_ARRAY] = np.concatenate(labels).astype(np.int32)

    def evaluate(self, function: ng.CoefficientFunction, location: Location) -> np.ndarray:
        """[n] or [n, components] float32 values. A boundary facet takes its cell's value."""
        if location == "point":
            values = function(self._nodes)
        else:
            values = function(self._centres)
            values = np.vstack([values, values[self._neighbours]])
        with np.errstate(over="ignore"):  # The caller reports what is not finite.
            return (values[:, 0] if function.dim == 1 else values).astype(np.float32)


def _elements(mesh: ng.Mesh, dimension: int) -> tuple[Element, np.ndarray, np.ndarray]:
    """The kind, the vertices [m, k] and the region numbers [m] of the elements of a dimension."""
    table = getattr(mesh.ngmesh, f"Elements{dimension}D")().NumPy()
    vertices = table["nodes"][:, : 2 if dimension == 1 else None].astype(np.int64) - 1
    kind = (dimension, vertices.shape[1])
    if kind not in ELEMENTS or (dimension > 1 and np.ptp(table["type"])):
        raise InputError(
            "The case's mesh has cells that cannot be written. "
            "Use only triangles, only quadrilaterals or only tetrahedra."
        )
    return ELEMENTS[kind], vertices, table["index"] - 1


def _in_every_cell(mesh: ng.Mesh, local: np.ndarray) -> np.ndarray:
    rule = ng.IntegrationRule([tuple(point) for point in local], [0.0] * len(local))
    return mesh.MapToAllElements(rule, ng.VOL)


def _with_edges(vertices: np.ndarray, element: Element, count: int) -> np.ndarray:
    ends = vertices[:, element.edges]
    return np.hstack([vertices, (ends.min(axis=2) + 1) * count + ends.max(axis=2)])


def _neighbours(cells: np.ndarray, facets: np.ndarray) -> np.ndarray:
    """For each facet, the cell that shares most vertices with it."""
    count = cells.max() + 1
    return (incidence(facets, count) @ incidence(cells, count).T).argmax(axis=1)


def _patch_ids(mesh: ng.Mesh, patches: tuple[str, ...]) -> np.ndarray:
    if unknown := sorted(set(mesh.GetBoundaries()) - set(patches)):
        raise InputError(
            f"The case's mesh has the boundaries {unknown}, which its `patches` lacks. "
            "Name every boundary, and list the names in `patches`."
        )
    return np.array([patches.index(name) + 1 for name in mesh.GetBoundaries()])
