"""An unstructured grid as NumPy arrays, and back. Neither direction copies what it can share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkCellArray

from geo_rom.datasets.elements import CELL_DIMENSION
from geo_rom.errors import InputError

PATCH_ARRAY = "geo_rom_patch"
"""Cell array: 0, or 1 + the index of the cell's patch in the field array `PATCH_NAMES`."""
PATCH_NAMES = "geo_rom_patch_names"
DEGREES = "HigherOrderDegrees"

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of differing length: row i is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray
    values: np.ndarray

    @classmethod
    def of_sizes(cls, sizes: np.ndarray, values: np.ndarray) -> "Ragged":
        return cls(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]), values)

    @classmethod
    def join(cls, parts: list["Ragged"]) -> "Ragged":
        sizes = np.concatenate([part.sizes for part in parts])
        return cls.of_sizes(sizes, np.concatenate([part.values for part in parts]))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, rows: np.ndarray) -> "Ragged":
        sizes = self.offsets[rows + 1] - self.offsets[rows]
        shift = np.repeat(self.offsets[rows] - np.cumsum(sizes) + sizes, sizes)
        return Ragged.of_sizes(sizes, self.values[shift + np.arange(len(shift))])

    def table(self, rows: np.ndarray, size: int) -> np.ndarray:
        """[rows, size] values of increasing `rows` that all have that size."""
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            return self.values[self.offsets[rows[0]] : self.offsets[rows[-1] + 1]].reshape(-1, size)
        return self.values[self.offsets[rows, None] + np.arange(size)]


@dataclass(eq=False)
class GridArrays:
    """All that a grid holds. Polyhedra list their `faces` through `cell_faces`."""

    points: np.ndarray
    types: np.ndarray
    cells: Ragged
    faces: Ragged | None = None
    cell_faces: Ragged | None = None
    point_data: Arrays = field(default_factory=dict)
    cell_data: Arrays = field(default_factory=dict)
    field_data: Arrays = field(default_factory=dict)

    @classmethod
    def of(cls, grid: Any) -> "GridArrays":
        """Views of the arrays of a VTK unstructured grid."""
        points = vtk_to_numpy(grid.GetPoints().GetData()) if grid.GetPoints() else np.empty((0, 3))
        types = (
            np.asarray(pv.wrap(grid).celltypes) if grid.GetNumberOfCells() else np.empty(0, "u1")
        )
        mesh = cls(points, types, _ragged(grid.GetCells()))
        if (faces := grid.GetPolyhedronFaces()) and faces.GetNumberOfCells():
            mesh.faces, mesh.cell_faces = _ragged(faces), _ragged(grid.GetPolyhedronFaceLocations())
        mesh.point_data = _arrays(grid.GetPointData())
        mesh.cell_data = _arrays(grid.GetCellData())
        mesh.field_data = _arrays(grid.GetFieldData())
        return mesh

    @property
    def dimension(self) -> int:
        """The highest dimension of any cell."""
        return int(CELL_DIMENSION[self.types].max(initial=0))

    def grid(self) -> pv.UnstructuredGrid:
        """A grid that shares these arrays."""
        grid = pv.UnstructuredGrid()
        grid.SetPoints(pv.vtk_points(_native(self.points), deep=False))
        types = numpy_to_vtk(np.ascontiguousarray(self.types, np.uint8))
        if self.faces is None or self.cell_faces is None:
            grid.SetCells(types, _cell_array(self.cells))
        else:
            grid.SetPolyhedralCells(
                types, *map(_cell_array, (self.cells, self.cell_faces, self.faces))
            )
        for arrays, target in (
            (self.point_data, grid.GetPointData()),
            (self.cell_data, grid.GetCellData()),
            (self.field_data, grid.GetFieldData()),
        ):
            for name, values in arrays.items():
                target.AddArray(pv.convert_array(_native(values), name=name))
        if DEGREES in self.cell_data:
            grid.GetCellData().SetHigherOrderDegrees(grid.GetCellData().GetArray(DEGREES))
        return grid

    def check(self) -> "GridArrays":
        """Raise an InputError if the arrays contradict each other, as after a partial read."""
        points, cells = len(self.points), len(self.types)
        if not np.isfinite(self.points).all():
            raise InputError("some coordinates are NaN or infinite. Export the mesh again.")
        lists = [(self.cells, cells, points)]
        if self.faces is not None and self.cell_faces is not None:
            faces = len(self.faces.offsets) - 1
            lists += [(self.faces, faces, points), (self.cell_faces, cells, faces)]
        for rows, count, bound in lists:
            if (
                len(rows.offsets) != count + 1
                or rows.offsets[-1] != len(rows.values)
                or (rows.offsets[1:] < rows.offsets[:-1]).any()
                or rows.values.min(initial=0) < 0
                or rows.values.max(initial=-1) >= bound
            ):
                raise InputError("its cells refer to points that it lacks. Export the mesh again.")
        for arrays, count, kind in (
            (self.point_data, points, "points"),
            (self.cell_data, cells, "cells"),
        ):
            for name, values in arrays.items():
                if len(values) != count:
                    raise InputError(
                        f"array '{name}' has {len(values)} values for {count} {kind}. "
                        "Export the mesh again."
                    )
        return self


def in_space(points: np.ndarray) -> np.ndarray:
    """[n, 3] floating-point coordinates from [n] or [n, 1..3] ones."""
    points = np.asarray(points)
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not 1 <= points.shape[1] <= 3 or points.dtype.kind not in "fiu":
        raise InputError(
            f"the points are {points.dtype} of shape {points.shape}. Give [n, 1 to 3] numbers."
        )
    points = points.astype(np.result_type(points.dtype, np.float32), copy=False)
    return points if points.shape[1] == 3 else np.pad(points, [(0, 0), (0, 3 - points.shape[1])])


def uniform_cells(points: np.ndarray, cell_type: int, nodes: np.ndarray) -> GridArrays:
    """A mesh of one cell type, from [cells, m] indices into the points."""
    cells = Ragged(
        np.arange(len(nodes) + 1) * nodes.shape[1], nodes.ravel().astype(np.int64, copy=False)
    )
    return GridArrays(in_space(points), np.full(len(nodes), cell_type, np.uint8), cells)


def node_set(points: np.ndarray, nodes: np.ndarray) -> GridArrays:
    """A vertex cell at each of `nodes`."""
    return uniform_cells(points, pv.CellType.VERTEX, np.asarray(nodes).reshape(-1, 1))


def structured(points: np.ndarray, sizes: list[int]) -> GridArrays:
    """A lattice with `sizes` points in each of up to three directions, the first one fastest."""
    grid = pv.StructuredGrid()
    grid.points, grid.dimensions = in_space(points), [*sizes, 1, 1][:3]
    return GridArrays.of(grid.cast_to_unstructured_grid())


def cloud(points: np.ndarray) -> GridArrays:
    """A mesh with one vertex cell for each point, so that viewers show it."""
    return node_set(points, np.arange(len(points)))


def _native(values: np.ndarray) -> np.ndarray:
    """`values` as VTK can hold them: [n] or [n, c], contiguous, in this machine's byte order."""
    values = np.asarray(values)
    if values.dtype.kind == "U":  # VTK holds UTF-8, but PyVista passes on only ASCII or bytes.
        values = np.char.encode(values, "utf-8")
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], axis=-1)
    if values.ndim > 2:
        values = values.reshape(len(values), -1)
    dtype = {"b1": "u1", "f2": "f4"}.get(values.dtype.str[1:], values.dtype.newbyteorder("="))
    return np.ascontiguousarray(values, dtype)


def _ragged(cells: vtkCellArray | None) -> Ragged:
    if cells is None or not cells.GetNumberOfCells():
        return Ragged(np.zeros(1, np.int64), np.empty(0, np.int64))
    arrays = cells.GetOffsetsArray(), cells.GetConnectivityArray()
    return Ragged(*(vtk_to_numpy(array).astype(np.int64, copy=False) for array in arrays))


def _cell_array(rows: Ragged) -> vtkCellArray:
    cells = vtkCellArray()
    arrays = (np.ascontiguousarray(array, np.int64) for array in (rows.offsets, rows.values))
    cells.SetData(*map(numpy_to_vtkIdTypeArray, arrays))
    return cells


def _arrays(data: Any) -> Arrays:
    found = (data.GetAbstractArray(index) for index in range(data.GetNumberOfArrays()))
    return {
        array.GetName(): pv.convert_array(array)
        for array in found
        if array.GetName() and (array.IsA("vtkDataArray") or array.IsA("vtkStringArray"))
    }
