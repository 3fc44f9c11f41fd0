"""A surrogate tied to one mesh, where new physical parameters and times cost one product."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyvista as pv
import torch
from torch import Tensor

from geo_rom.datasets import meshes, readers
from geo_rom.datasets.skeleton import fleshed_out
from geo_rom.errors import InputError
from geo_rom.surrogate import placement
from geo_rom.surrogate.band import LEAST_GEOMETRIES

if TYPE_CHECKING:
    from geo_rom.surrogate.trained import Surrogate


class BoundSurrogate:
    """Made by `Surrogate.bind`. `mesh` is the geometry, and `domain` its sites and weights."""

    def __init__(
        self, rom: "Surrogate", mesh: Any, parameters: dict[str, float], *, interior: bool = True
    ) -> None:
        """Prediction alone can do without the `interior` simplices of `domain`."""
        schema = rom.record.schema
        self.rom, self.parameters = rom, parameters
        self.xi = rom.record.vector(parameters, schema.geometric)
        if mesh is not None:
            is_path = isinstance(mesh, str | os.PathLike)
            self.mesh = readers.read_mesh(mesh) if is_path else meshes.as_grid(mesh)
            self.domain = meshes.domain_of(
                self.mesh,
                location=schema.location,
                patch_array=schema.patch_array,
                patch_ids=schema.patch_ids,
                interior=interior,
            )
            self.topology = meshes.topology(self.mesh) if rom.record.topology else ""
        elif rom.shape is not None:
            self.domain, self.topology = rom.shape.domain(self.xi), rom.record.topology or ""
            self.mesh = fleshed_out(rom.shape.skeleton, self.domain).grid()
        else:
            raise InputError(
                "This model carries no mesh, because its training meshes are not one mesh that "
                "moves with the geometric parameters. Give a mesh to predict on."
            )
        self._basis = placement.on_domain(rom, self.domain, self.xi, self.topology)

    def kept(self) -> Self:
        """Evaluate the basis now, and hold it for all later calls."""
        self._basis = self.basis().__getitem__
        return self

    def basis(self, rows: np.ndarray | None = None) -> Tensor:
        """[n, c, N] the basis functions at all sites or some. An ensemble's members are joined."""
        count = len(self.domain.pos if rows is None else rows)
        parts = (
            (at, self._basis(at if rows is None else rows[at])) for at in placement.chunks(count)
        )
        first = next(parts)
        if count <= placement.CHUNK:
            return first[1]
        # Components first in memory, which is the order that lifting reads.
        _, components, modes = first[1].shape
        values = torch.from_numpy(np.empty((components, count, modes), np.float32)).transpose(0, 1)
        for at, part in chain([first], parts):
            values[at] = part
        return values

    def values(self, parameters: Mapping[str, float] | None = None, time: Any = None) -> np.ndarray:
        """[T, n, c] all components of all fields, at the times given or the default steps."""
        return self._lifted([self.rom.lift], parameters, time)[0]

    def band(self, parameters: Mapping[str, float] | None = None, time: Any = None) -> np.ndarray:
        """[T, n, c] the half-widths of the error band around `values`."""
        if self.rom.band is None:
            raise InputError(
                "This model has no error band. Train it with --ensemble 3 or more, and at least "
                f"{LEAST_GEOMETRIES} geometries in the val split."
            )
        return self._lifted([partial(self.rom.band.half_width, self.rom)], parameters, time)[0]

    @torch.no_grad()
    def _lifted(
        self, lifts: list[Callable[..., Tensor]], parameters: Mapping[str, float] | None, time: Any
    ) -> np.ndarray:
        """[lifts, T, n, c] from one pass over the basis."""
        coefficients = self.coefficients(parameters, time)
        # NumPy asks for huge pages, which makes a large result several times quicker to fill.
        shape = (len(coefficients), len(self.domain.pos), coefficients.shape[1])
        values = np.empty((len(lifts), *shape), dtype=np.float32)
        for rows in placement.chunks(shape[1]):
            basis = self._basis(rows)
            for lift, result in zip(lifts, torch.from_numpy(values), strict=True):
                result[:, rows] = lift(basis, coefficients)
        return values

    def predict(
        self, parameters: Mapping[str, float] | None = None, time: Any = None
    ) -> pv.UnstructuredGrid | pv.MultiBlock:
        """The mesh with each field under its own name; for several times, one block for each."""
        bands = [partial(self.rom.band.half_width, self.rom)] if self.rom.band else []
        values = self._lifted([self.rom.lift, *bands], parameters, time).swapaxes(0, 1)
        if not self.rom.record.schema.unsteady:
            return self._with_fields(values[0])
        times = self.rom.record.times if time is None else np.ravel(time).tolist()
        steps = [self._with_fields(step, at) for step, at in zip(values, times, strict=True)]
        if time is not None and np.ndim(time) == 0:
            return steps[0]
        series = pv.MultiBlock()
        for step, at in zip(steps, times, strict=True):
            series.append(step, f"t = {float(at):g}")
        return series

    def coefficients(self, parameters: Mapping[str, float] | None, time: Any) -> Tensor:
        """[T, c, N] what multiplies the basis."""
        record = self.rom.record
        merged = self.parameters | record.checked(parameters or {})
        if not np.array_equal(record.vector(merged, record.schema.geometric), self.xi):
            raise InputError("A geometric parameter changes the shape. Bind the new shape's mesh.")
        inputs = record.checked_times(time), record.vector(merged, record.schema.physical), self.xi
        return self.rom.coefficients(*(torch.tensor(part)[None] for part in inputs))[0]

    def _with_fields(self, values: np.ndarray, time: float | None = None) -> pv.UnstructuredGrid:
        schema = self.rom.record.schema
        mesh = self.mesh.copy(deep=False)
        # A result file's own values of a field would pass for the prediction.
        other = mesh.cell_data if schema.location == "point" else mesh.point_data
        for name in set(other.keys()).intersection(schema.fields):
            other.remove(name)
        arrays = mesh.point_data if schema.location == "point" else mesh.cell_data
        parts = {"": values[0]}
        if self.rom.band:
            parts |= {"_lower": values[0] - values[1], "_upper": values[0] + values[1]}
        for suffix, part in parts.items():
            for name, array in self.rom.by_field(part).items():
                if not suffix or name + suffix not in schema.fields:
                    arrays[name + suffix] = array
        mesh.set_active_scalars(next(iter(schema.fields)), preference=schema.location)
        if time is not None:
            mesh.field_data["TimeValue"] = [float(time)]
        return mesh
