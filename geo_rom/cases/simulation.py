"""The result of one solve, and its file."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from geo_rom.errors import InputError
from geo_rom.files import atomic_path
from geo_rom.geometry.domain import Location

if TYPE_CHECKING:
    import pyvista as pv

PATCH_ARRAY = "patch"


class SolveError(RuntimeError):
    """A solver did not converge, or gave values that are not finite."""


@dataclass(frozen=True, eq=False)
class Simulation:
    """A mesh and the fields on it."""

    grid: pv.UnstructuredGrid
    """The cells, then the boundary facets. The cell array `patch` is 0 on the former."""
    fields: dict[str, np.ndarray]
    """[steps, n] or [steps, n, components] float32. A steady case has one step."""
    location: Location
    times: np.ndarray | None

    def snapshot(self, step: int = -1) -> pv.UnstructuredGrid:
        """The mesh with the fields of one step."""
        grid = self.grid.copy(deep=False)
        data = grid.point_data if self.location == "point" else grid.cell_data
        for name, values in self.fields.items():
            data[name] = values[step]
        return grid

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a steady result as `.vtu`, or a time series as `.vtkhdf`."""
        if self.times is not None and Path(path).suffix != ".vtkhdf":
            raise InputError(f"{path} cannot hold a time series. End its name in .vtkhdf.")
        with atomic_path(path) as scratch:
            if self.times is None:
                self.snapshot().save(scratch)
            else:
                self._save_series(scratch, self.times)

    def _save_series(self, path: Path, times: np.ndarray) -> None:
        """Write VTKHDF 2.0, in which every step points at the same mesh and patch array."""
        import h5py

        grid, steps = self.grid, len(times)
        zeros = np.zeros(steps, dtype=np.int64)
        arrays = {
            "NumberOfPoints": [grid.n_points],
            "NumberOfCells": [grid.n_cells],
            "NumberOfConnectivityIds": [len(grid.cell_connectivity)],
            "Points": grid.points,
            "Connectivity": grid.cell_connectivity,
            "Offsets": grid.cell_offsets,
            "Types": grid.celltypes,
            f"CellData/{PATCH_ARRAY}": grid.cell_data[PATCH_ARRAY],
            f"Steps/CellDataOffsets/{PATCH_ARRAY}": zeros,
            "Steps/Values": times,
            "Steps/NumberOfParts": zeros + 1,
            "Steps/PartOffsets": zeros,
            "Steps/PointOffsets": zeros,
            "Steps/CellOffsets": zeros[:, None],
            "Steps/ConnectivityIdOffsets": zeros[:, None],
        }
        data = f"{self.location.title()}Data"
        for name, values in self.fields.items():
            arrays[f"{data}/{name}"] = values.reshape(-1, *values.shape[2:])
            arrays[f"Steps/{data}Offsets/{name}"] = np.arange(steps) * values.shape[1]
        with h5py.File(path, "w") as file:
            root = file.create_group("VTKHDF")
            root.attrs["Version"] = (2, 0)
            root.attrs["Type"] = np.bytes_("UnstructuredGrid")
            for name, array in arrays.items():
                root[name] = np.asarray(array)
            root["Steps"].attrs["NSteps"] = steps
