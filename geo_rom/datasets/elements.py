"""Reference cells. VTK supplies the shape functions, faces and simplices of each cell type."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from vtkmodules.vtkCommonCore import vtkIdList
from vtkmodules.vtkCommonDataModel import vtkGenericCell

from geo_rom.errors import InputError
from geo_rom.geometry.weights import Rule, gauss_points

# Each reference shape as a product of simplices, and the VTK cell types that have it, linear ones
# first. VTK maps its pyramids from the unit cube.
_SHAPES: dict[tuple[int, ...], tuple[tuple[int, ...], tuple[int, ...]]] = {
    (1,): ((3,), (21, 35, 68, 75)),
    (2,): ((5,), (22, 34, 69, 76)),
    (1, 1): ((8, 9), (23, 28, 30, 70, 77)),
    (3,): ((10,), (24, 71, 78)),
    (2, 1): ((13,), (26, 31, 32, 73, 80)),
    (1, 1, 1): ((11, 12, 14), (25, 27, 29, 33, 37, 72, 79)),
}
_SHAPE_OF = {kind: shape for shape, (low, high) in _SHAPES.items() for kind in low + high}
_LINEAR = {kind for low, _ in _SHAPES.values() for kind in low}
_CUBIC_LINE, _TRIQUADRATIC_PYRAMID, _LAGRANGE = 35, 37, 68

CELL_DIMENSION = np.zeros(256, np.int8)
"""The dimension of each VTK cell type."""
CELL_DIMENSION[list(_SHAPE_OF)] = [sum(shape) for shape in _SHAPE_OF.values()]
CELL_DIMENSION[[4, 6, 7, 36, 15, 16, 41, 42, 74, 81]] = 1, 2, 2, 2, 3, 3, 3, 3, 3, 3


@dataclass(frozen=True, eq=False)
class Element:
    """One cell type of dimension k, in indices of its own nodes."""

    rule: Rule
    simplices: np.ndarray
    """[s, k + 1]"""
    faces: list[tuple[np.ndarray, np.ndarray]]
    """Each face's corners [j] in order, and its facets [t, k]."""


@cache
def element(kind: int, size: int, degrees: tuple[int, ...] = ()) -> Element:
    """The reference cell of a VTK type with `size` nodes, and these `degrees` if they differ."""
    cell = reference_cell(kind, size, degrees)
    k = cell.GetCellDimension()
    if k == 1:
        faces = [(np.array([end]), np.array([[end]])) for end in (0, 1)]
    else:
        sides = (
            map(cell.GetEdge, range(cell.GetNumberOfEdges()))
            if k == 2
            else map(cell.GetFace, range(cell.GetNumberOfFaces()))
        )
        faces = [
            (ids_of(side.GetPointIds())[: max(2, side.GetNumberOfEdges())], simplices_of(side))
            for side in sides
        ]
    return Element(_rule(cell, kind, degrees), simplices_of(cell), faces)


def reference_cell(kind: int, size: int, degrees: tuple[int, ...] = ()) -> Any:
    """A VTK cell whose points are its own parametric coordinates."""
    generic = vtkGenericCell()
    generic.SetCellType(kind)
    cell: Any = generic.GetRepresentativeCell()
    if not (cell.GetNumberOfPoints() == size if kind < _LAGRANGE else _fits(kind, size, degrees)):
        raise InputError(f"a cell of VTK type {kind} has {size} nodes. Export the mesh again.")
    cell.GetPoints().SetDataTypeToDouble()
    cell.GetPoints().SetNumberOfPoints(size)
    cell.GetPointIds().SetNumberOfIds(size)
    for index in range(size):
        cell.GetPointIds().SetId(index, index)
    if kind >= _LAGRANGE and len(_SHAPE_OF.get(kind, ())) > 1:
        k = cell.GetCellDimension()
        if degrees:
            cell.SetOrder(*degrees[:k], *([size] if _SHAPE_OF[kind] == (2, 1) else []))
        else:
            cell.SetUniformOrderFromNumPoints(size)
    cell.Initialize()
    for index, point in enumerate(np.reshape(cell.GetParametricCoords(), (size, 3))):
        cell.GetPoints().SetPoint(index, point)
    return cell


def _fits(kind: int, size: int, degrees: tuple[int, ...]) -> bool:
    """Whether a Lagrange or Bézier cell can have that many nodes. VTK would crash otherwise."""
    shape = _SHAPE_OF[kind]
    if size == {(2,): 7, (3,): 15, (2, 1): 21}.get(shape):  # Quadratic, with bubbles
        return True
    own = degrees[::2] if shape == (2, 1) else degrees
    choices = [own] if own and len(shape) > 1 else [(order,) * 3 for order in range(1, 33)]
    return any(
        min(orders[: len(shape)]) > 0
        and size == math.prod(math.comb(p + k, k) for p, k in zip(orders, shape, strict=False))
        for orders in choices
    )


def is_isoparametric(kind: int) -> bool:
    """Whether `element` knows this VTK cell type."""
    return kind in _SHAPE_OF


def simplices_of(cell: Any) -> np.ndarray:
    """[s, k + 1] point ids: VTK's cut of one cell into straight simplices."""
    local = vtkIdList()
    cell.TriangulateLocalIds(0, local)
    return ids_of(cell.GetPointIds())[ids_of(local)].reshape(-1, cell.GetCellDimension() + 1)


def ids_of(ids: vtkIdList) -> np.ndarray:
    return np.array([ids.GetId(index) for index in range(ids.GetNumberOfIds())], np.int64)


def _rule(cell: Any, kind: int, degrees: tuple[int, ...]) -> Rule:
    shape, size = _SHAPE_OF[kind], cell.GetNumberOfPoints()
    k = sum(shape)

    def functions(points: np.ndarray) -> np.ndarray:
        values = np.empty((len(points), size))
        if kind == _CUBIC_LINE:  # It runs from −1 to 1.
            points = 2 * points - 1
        elif (
            kind == _TRIQUADRATIC_PYRAMID
        ):  # Its reference shape is a true pyramid, from z = ½ to 1.
            points = points + (0.5 - points) * points[:, 2:] * [1, 1, 0]
            points[:, 2] = (1 + points[:, 2]) / 2
        for point, row in zip(np.pad(points, [(0, 0), (0, 3 - k)]), values, strict=True):
            cell.InterpolateFunctions(point, row)
        return values

    simplex = len(shape) == 1
    if kind in _LINEAR:
        order, count = 1, 1 if simplex else 2
    else:
        order = max(degrees or [cell.GetEdge(0).GetNumberOfPoints() - 1 if k > 1 else size - 1])
        order = max(order, 2)
        count = order if shape == (3,) and order == 2 else (k * order + 1) // 2 + (k < 3)
    points, weight = gauss_points(shape, count)
    values = functions(points)
    # VTK's own derivatives differ in layout and scale from one cell type to the next.
    h = 2.0**-12
    gradient = np.array(
        [
            sum(
                c * (functions(points + s * e) - functions(points - s * e))
                for s, c in ((h, 8), (2 * h, -1))
            )
            for e in np.eye(k)
        ]
    ) / (12 * h)
    if kind in _LINEAR:
        return Rule(weight, values, gradient.round() if simplex else gradient, values)
    # ∫N is zero or negative at the corners of many high-order cells, so share by ∫N² instead.
    fine, fine_weight = gauss_points(shape, order + 1)
    share = fine_weight @ functions(fine) ** 2
    return Rule(weight, values, gradient, np.broadcast_to(share / share.sum(), values.shape))
