"""Join the blocks of a result into one mesh, and turn its boundary blocks into named patches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyvista as pv
from scipy.spatial import KDTree

from geo_rom.datasets.arrays import PATCH_ARRAY, PATCH_NAMES, Arrays, GridArrays, Ragged
from geo_rom.errors import InputError

Blocks = list[tuple[str, GridArrays]]
"""The parts of a mesh with their names. An empty name makes no patch."""

_GHOSTS = "vtkGhostType"


def blocks_of(data: Any, name: str = "") -> Iterator[tuple[str, GridArrays]]:
    """The leaves of a VTK data object, each under the innermost name that it has."""
    if data is None:
        return
    if data.IsA("vtkDataSet"):
        if data.GetNumberOfPoints():
            data = pv.wrap(data)
            grid = data if data.IsA("vtkUnstructuredGrid") else data.cast_to_unstructured_grid()
            yield name, GridArrays.of(grid)
        return
    if data.IsA("vtkMultiBlockDataSet"):
        children = map(data.GetBlock, range(data.GetNumberOfBlocks()))
    elif data.IsA("vtkPartitionedDataSetCollection"):
        children = map(data.GetPartitionedDataSet, range(data.GetNumberOfPartitionedDataSets()))
    elif data.IsA("vtkPartitionedDataSet"):
        children = map(data.GetPartition, range(data.GetNumberOfPartitions()))
    else:
        raise InputError(f"it holds a {data.GetClassName()}. Export it as an unstructured grid.")
    for index, child in enumerate(children):
        own = data.HasChildMetaData(index) and data.GetChildMetaData(index).Get(data.NAME())
        yield from blocks_of(child, own or name)


def with_patches(body: Blocks, sets: Blocks) -> Blocks:
    """`body` and those `sets` that can bound it. Sets of its own cells would count it twice."""
    top = max((mesh.dimension for _, mesh in body), default=0)
    return body + [(name, mesh) for name, mesh in sets if mesh.dimension < top]


class Merger:
    """Joins the blocks of one time step after another, and reuses the mesh while it is unchanged.

    The blocks of the highest dimension are the body. Their points and cells come first and keep
    their order, and only arrays that all of them have are kept. The cells of other blocks follow,
    on the body's own points, labelled with their block's name.
    """

    def __init__(self) -> None:
        self._meshes: list[GridArrays] = []

    def __call__(self, blocks: Blocks) -> GridArrays:
        blocks = [(name, mesh) for name, mesh in blocks if len(mesh.points)]
        if not blocks:
            raise InputError("it holds no points. Export the mesh again.")
        meshes = [mesh.check() for _, mesh in blocks]
        if len(meshes) == 1:
            return meshes[0]
        if len(meshes) != len(self._meshes) or not all(map(_same, meshes, self._meshes)):
            self._plan(blocks)
        self._meshes = meshes
        bodies = [meshes[index] for index in self._bodies]
        point_data = _joined(
            [(m.point_data, len(m.points)) for m in (meshes[i] for i in self._owners)]
        )
        cell_data = _joined([(mesh.cell_data, len(mesh.types)) for mesh in bodies])
        for name, values in cell_data.items():
            rest = [
                _values(meshes[i].cell_data, name, len(meshes[i].types), values) for i in self._rest
            ]
            cell_data[name] = np.concatenate([values, *rest])
        return replace(
            self._mesh,
            point_data=point_data,
            cell_data=cell_data | self._mesh.cell_data,
            field_data=bodies[0].field_data | self._mesh.field_data,
        )

    def _plan(self, blocks: Blocks) -> None:
        meshes = [mesh for _, mesh in blocks]
        dimensions = [mesh.dimension for mesh in meshes]
        self._bodies = [i for i, k in enumerate(dimensions) if k == max(dimensions)]
        first = meshes[self._bodies[0]].points
        shared = all(_equal(first, meshes[i].points) for i in self._bodies)
        self._owners = self._bodies[:1] if shared else self._bodies
        points = np.concatenate([meshes[i].points for i in self._owners])
        starts = np.cumsum([0] + [0 if shared else len(meshes[i].points) for i in self._bodies])
        ids = {
            i: start + np.arange(len(meshes[i].points))
            for i, start in zip(self._bodies, starts, strict=False)
        }
        tree = None
        for i in sorted(set(range(len(meshes))) - set(ids)):
            if dimensions[i] == 0 and not 0 < len(meshes[i].types) < len(points):
                continue  # The set of all nodes is no patch.
            if _equal(points, meshes[i].points):
                ids[i] = np.arange(len(points))
                continue
            tree = tree or KDTree(points, balanced_tree=False, compact_nodes=False)
            distance, nearest = tree.query(meshes[i].points)
            # A block that is not on the body, such as a slice or particles, is no patch.
            if (distance[meshes[i].cells.values] <= 1e-6 * np.abs(points).max()).all():
                ids[i] = nearest
        self._rest = [i for i in ids if i not in self._bodies]
        self._mesh = concatenated(points, [(meshes[i], nodes) for i, nodes in ids.items()])
        if names := sorted({blocks[i][0] for i in self._rest} - {""}):
            number = {name: index + 1 for index, name in enumerate(names)}
            labels = [number.get(blocks[i][0], 0) if i in self._rest else 0 for i in ids]
            counts = [len(meshes[i].types) for i in ids]
            self._mesh.cell_data[PATCH_ARRAY] = np.repeat(np.array(labels, np.int32), counts)
            self._mesh.field_data[PATCH_NAMES] = np.array(names)


def _equal(a: np.ndarray, b: np.ndarray) -> bool:
    return a is b or np.array_equal(a, b)


def _same(a: GridArrays, b: GridArrays) -> bool:
    return (
        _equal(a.points, b.points)
        and _equal(a.types, b.types)
        and _equal(a.cells.values, b.cells.values)
    )


def concatenated(points: np.ndarray, parts: list[tuple[GridArrays, Any]]) -> GridArrays:
    """The cells of all parts, each with its points' indices into `points`, or None if the same."""
    same = np.arange(len(points))
    parts = [(mesh, same if ids is None else ids) for mesh, ids in parts]
    types = np.concatenate([mesh.types for mesh, _ in parts])
    cells = Ragged.join([Ragged(mesh.cells.offsets, ids[mesh.cells.values]) for mesh, ids in parts])
    faces, cell_faces, count = [], [], 0
    for mesh, ids in parts:
        if mesh.faces is None or mesh.cell_faces is None:
            cell_faces.append(Ragged(np.zeros(len(mesh.types) + 1, int), np.empty(0, int)))
        else:
            faces.append(Ragged(mesh.faces.offsets, ids[mesh.faces.values]))
            cell_faces.append(Ragged(mesh.cell_faces.offsets, mesh.cell_faces.values + count))
            count += len(mesh.faces.offsets) - 1
    if not faces:
        return GridArrays(points, types, cells)
    return GridArrays(points, types, cells, Ragged.join(faces), Ragged.join(cell_faces))


def _values(arrays: Arrays, name: str, count: int, like: np.ndarray) -> np.ndarray:
    """The named array, or zeros where a block has none of that shape."""
    if name in arrays and arrays[name].shape[1:] == like.shape[1:]:
        return arrays[name]
    return np.zeros((count, *like.shape[1:]), like.dtype)


def _joined(parts: list[tuple[Arrays, int]]) -> Arrays:
    """The arrays that all parts have, end to end. A part with no ghost flags has no ghosts."""
    examples = {name: values for arrays, _ in parts for name, values in arrays.items()}
    return {
        name: np.concatenate([_values(arrays, name, count, like) for arrays, count in parts])
        for name, like in examples.items()
        if name == _GHOSTS
        or all(name in arrays and arrays[name].shape[1:] == like.shape[1:] for arrays, _ in parts)
    }
