"""Time reading one mesh file and computing its Domain and boundary features.

python benchmarks/ingestion.py [--nodes 1000 100000 1000000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pyvista as pv
from vtkmodules.vtkFiltersGeometry import vtkLinearToQuadraticCellsFilter

from geo_rom.datasets import meshes, readers
from geo_rom.geometry.features import boundary_features


def curved_block(kind: str, nodes: int) -> pv.UnstructuredGrid:
    """A bent cube of about that many nodes, numbered at random as a mesher might."""
    side = round(nodes ** (1 / 3))
    side = side // 2 + 1 if kind == "quadratic tetrahedra" else side
    grid = pv.ImageData(dimensions=[side] * 3, spacing=[1 / side] * 3).cast_to_structured_grid()
    grid = grid.cast_to_unstructured_grid()
    if kind != "hexahedra":
        paths = [[0, a, b, 6] for a, b in [(1, 2), (2, 3), (3, 7), (7, 4), (4, 5), (5, 1)]]
        tetrahedra = grid.cells_dict[pv.CellType.HEXAHEDRON][:, paths].reshape(-1, 4)
        grid = pv.UnstructuredGrid({pv.CellType.TETRA: tetrahedra}, grid.points)
    if kind == "quadratic tetrahedra":
        elevate = vtkLinearToQuadraticCellsFilter()
        elevate.SetInputData(grid)
        elevate.Update()
        grid = pv.wrap(elevate.GetOutput())
    ((cell_type, cells),) = grid.cells_dict.items()
    order = np.random.default_rng(0).permutation(grid.n_points)
    x = np.array(grid.points[order], float)
    grid = pv.UnstructuredGrid(
        {cell_type: np.argsort(order)[cells]}, x + np.sin(3 * x[:, ::-1]) / 9
    )
    grid["u"] = x[:, 0]
    return grid


def write_series(grid: pv.UnstructuredGrid, path: Path, steps: int) -> None:
    """An XDMF series of tetrahedra that stores its mesh once."""
    arrays = {"points": grid.points, "cells": grid.cells_dict[pv.CellType.TETRA]}
    with h5py.File(path.with_suffix(".h5"), "w") as file:
        file.update(arrays | {f"u{step}": step * grid["u"] for step in range(steps)})
    item = f'<DataItem Format="HDF">{path.stem}.h5:/{{}}</DataItem>'.format
    grids = "".join(
        f'<Grid><Time Value="{step}"/><Geometry>{item("points")}</Geometry>'
        f'<Topology TopologyType="Tetrahedron">{item("cells")}</Topology>'
        f'<Attribute Name="u">{item(f"u{step}")}</Attribute></Grid>'
        for step in range(steps)
    )
    path.write_text(f'<Xdmf><Domain><Grid CollectionType="Temporal">{grids}</Grid></Domain></Xdmf>')


def seconds(work: Callable[[], object]) -> float:
    """The least processor time of three runs."""
    taken = []
    for _ in range(3):
        start = time.process_time()
        work()
        taken.append(time.process_time() - start)
    return min(taken)


def read_all(path: Path) -> None:
    result = readers.read(path)
    for index in range(len(result.times) or 1):
        result.step(index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1_000, 100_000, 1_000_000])
    sizes = parser.parse_args().nodes
    print("| Cells | Nodes | Read VTU (s) | `domain_of` (s) | Features (s) |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mesh.vtu")
        for kind in "tetrahedra", "quadratic tetrahedra", "hexahedra":
            for nodes in sizes:
                grid = curved_block(kind, nodes)
                grid.save(path)
                domain = meshes.domain_of(grid)
                stages = (
                    partial(read_all, path),
                    partial(meshes.domain_of, grid),
                    partial(boundary_features, domain.pos, domain, domain.patches),
                )
                taken = " | ".join(f"{seconds(stage):.3f}" for stage in stages)
                print(f"| {kind} | {grid.n_points:,} | {taken} |", flush=True)
        grid, path = curved_block("tetrahedra", 105_000), path.with_suffix(".xdmf")
        write_series(grid, path, 60)
        print(f"60 XDMF steps of {grid.n_points:,} nodes: {seconds(partial(read_all, path)):.3f} s")


if __name__ == "__main__":
    main()
