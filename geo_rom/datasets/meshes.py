"""From any mesh to an unstructured grid, and from there to the plain arrays of a `Domain`."""

import hashlib
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyvista as pv

from geo_rom.datasets import readers
from geo_rom.datasets.arrays import GridArrays, cloud, in_space
from geo_rom.datasets.cells import groups_of, in_blocks, without_repeats
from geo_rom.datasets.elements import CELL_DIMENSION
from geo_rom.datasets.isolation import isolated
from geo_rom.datasets.labels import patches_of
from geo_rom.datasets.merging import Merger, blocks_of
from geo_rom.datasets.readers.guards import about
from geo_rom.datasets.sites import SiteSums, middles
from geo_rom.errors import InputError
from geo_rom.geometry.boundary import find_boundary
from geo_rom.geometry.domain import Domain, Location

_NOT_OWNED = 1 | 8 | 32
"""VTK's flags for a cell that another piece owns, that finer cells replace, or that is blanked."""


def as_grid(mesh: Any) -> pv.UnstructuredGrid:
    """One grid from a PyVista data set or MultiBlock, a meshio mesh, or points [n, 1..3].

    The grid may share arrays with `mesh`, but adding or replacing arrays leaves `mesh` as it was.
    """
    with about("The mesh"):
        if isinstance(mesh, np.ndarray | list | tuple):
            blocks = [("", cloud(in_space(np.array(mesh))))]
        elif hasattr(mesh, "GetDataObjectType"):
            blocks = list(blocks_of(mesh))
        elif hasattr(mesh, "cell_sets"):
            from geo_rom.datasets.readers.meshio_formats import meshio_blocks

            blocks = meshio_blocks(mesh)
        else:
            raise InputError(
                f"it is a {type(mesh).__name__}. Give a PyVista or meshio mesh, or points."
            )
        return Merger()(blocks).grid()


def domain_of(
    grid: pv.UnstructuredGrid,
    *,
    location: Location = "point",
    patch_array: str | None = None,
    patch_ids: Mapping[str, int] | None = None,
    interior: bool = True,
) -> Domain:
    """The sites, weights, simplices and boundary of a grid.

    `patch_array` names a point or cell array that labels the boundary, and `patch_ids` maps names
    to its values. Without it, patches are those that the file named, or else "outer" and "inner".
    Without `interior`, the only simplices are the outermost nodes, which spares most of the memory.
    """
    with about("The mesh"):
        mesh = GridArrays.of(grid).check()
        if not len(mesh.points):
            raise InputError("it holds no points. Export the mesh again.")
        k, cells = _body(mesh)
        axes = _axes(mesh, cells, k)
        nodes = np.ascontiguousarray(mesh.points[:, axes], np.float64)
        if k == 0:
            pos = nodes if location == "point" else middles(mesh, nodes, np.arange(len(mesh.types)))
            none = np.empty((0, 1), np.int64)
            weight = np.ones(len(pos)) / len(pos)
            return Domain(nodes, axes, none, none[:, :0], none[:, 0], (), location, pos, weight)
        sites, faces, parts = SiteSums(mesh, nodes, location), [], []
        used = np.zeros(len(nodes), bool)
        for block in in_blocks(without_repeats(mesh, nodes, cells)):
            for group in groups_of(mesh, nodes, block):
                sites.add(group)
                faces += group.faces
                if interior:
                    parts.append(group.simplices)
                else:
                    used[group.nodes] = True
        if not sites.weight.sum() > 0:
            raise InputError("all its cells have zero size. Export the mesh again.")
        boundary = find_boundary(nodes, faces)
        patch, names = patches_of(mesh, nodes, boundary, array=patch_array, ids=patch_ids)
    parts = parts or [_outermost(nodes, used).repeat(k + 1).reshape(-1, k + 1)]
    simplices = parts[0] if len(parts) == 1 else np.concatenate(parts)
    pos, weight = sites.positions(), sites.weight
    return Domain(nodes, axes, simplices, boundary.facets, patch, names, location, pos, weight)


def topology(grid: pv.UnstructuredGrid) -> str:
    """A digest of the cell types, connectivity and point count; for a cloud, of the count alone."""
    mesh = GridArrays.of(grid)
    if not CELL_DIMENSION[mesh.types].any():
        return f"cloud-{len(mesh.points)}"
    digest = hashlib.sha256(str(len(mesh.points)).encode())
    digest.update(mesh.types.data)
    for rows in filter(None, (mesh.cells, mesh.faces, mesh.cell_faces)):
        digest.update(rows.offsets.data)
        digest.update(rows.values.data)
    return digest.hexdigest()[:32]


def summarise(path: str | os.PathLike[str]) -> dict[str, Any]:
    """What a mesh file holds, ready for JSON. A worker reads every step, so this cannot crash.

    `cells` leaves out boundary cells and ghosts, and a cloud's `measure` is None.
    """
    return isolated(_summary, path)


def _summary(path: str | os.PathLike[str]) -> dict[str, Any]:
    result = readers.read(path)
    grid, fields = result.step(0), result.fields
    with about(path):
        domain = domain_of(grid)
    for index in range(1, len(result.times)):
        result.step(index)
    return {
        "points": grid.n_points,
        "cells": int(_body(GridArrays.of(grid))[1].sum()) if domain.dimension else 0,
        "dimension": domain.dimension,
        "measure": float(domain.weight.sum()) if domain.dimension else None,
        "fields": {name: components for name, (_, components) in fields.items()},
        "times": list(result.times),
        "patches": list(domain.patches),
    }


def _body(mesh: GridArrays) -> tuple[int, np.ndarray]:
    """The highest dimension of any cell, and a mask of the cells of that dimension but ghosts."""
    dimension = CELL_DIMENSION[mesh.types]
    k = int(dimension.max(initial=0))
    owned = dimension == k
    if "vtkGhostType" in mesh.cell_data:
        owned &= mesh.cell_data["vtkGhostType"].astype(np.uint8).ravel() & _NOT_OWNED == 0
    if k and not owned.any():
        raise InputError("all its cells are ghosts. Give the file that lists all pieces.")
    if "RationalWeights" in mesh.point_data and np.ptp(mesh.point_data["RationalWeights"]):
        raise InputError("rational Bézier cells are not supported. Export Lagrange cells.")
    return k, owned


def _axes(mesh: GridArrays, cells: np.ndarray, k: int) -> tuple[int, ...]:
    """The coordinates in which the cells are not flat: at least k of them, and at least one."""
    if k == 3:
        return 0, 1, 2
    used = np.full(len(mesh.points), k == 0)
    for part in [mesh.cells] if cells.all() else map(mesh.cells.take, in_blocks(cells)):
        used[part.values] = True
    extent = np.array([np.ptp(column[used]) for column in mesh.points.T])
    count = max(k, 1, np.count_nonzero(extent > 1e-6 * extent.max()))
    return tuple(sorted(np.argsort(-extent, kind="stable")[:count].tolist()))


def _outermost(nodes: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The used nodes that are least and greatest in each coordinate."""
    ends = [(column.argmin(), column.argmax()) for column in (own[used] for own in nodes.T)]
    return np.flatnonzero(used)[np.ravel(ends)]
