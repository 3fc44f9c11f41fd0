"""A surrogate tied to one mesh, where new physical parameters and times cost one product."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyvista as pv
import torch
from torch import Tensor

from geo_rom.datasets import meshes, readers
from geo_rom.errors import InputError
from geo_rom.surrogate import placement

if TYPE_CHECKING:
    from geo_rom.surrogate.trained import Surrogate


class BoundSurrogate:
    """Made by `Surrogate.bind`. `mesh` is the geometry, and `domain` its sites and weights."""

    def __init__(
        self, rom: "Surrogate", mesh: Any, parameters: dict[str, float], *, keep: bool
    ) -> None:
        schema = rom.record.schema
        self.rom, self.parameters = rom, parameters
        self.xi = rom.record.vector(parameters, schema.geometric)
        if mesh is None:
            raise InputError("Give a mesh to predict on.")
        is_path = isinstance(mesh, str | os.PathLike)
        self.mesh = readers.read_mesh(mesh) if is_path else meshes.as_grid(mesh)
        self.domain = meshes.domain_of(
            self.mesh,
            location=schema.location,
            patch_array=schema.patch_array,
            patch_ids=schema.patch_ids,
        )
        topology = meshes.topology(self.mesh) if rom.record.topology else ""
        self._basis = placement.on_domain(rom, self.domain, self.xi, topology)
        if keep:
            self._basis = self.basis().__getitem__

    def basis(self) -> Tensor:
        """[n, c, N] the basis functions at the sites. An ensemble's members follow one another."""
        first = self._basis(slice(0, 1))
        # Components first in memory, which is the order that lifting reads.
        values = first.new_empty(first.shape[1], len(self.domain.pos), first.shape[2])
        for rows in placement.chunks(len(self.domain.pos)):
            values[:, rows] = self._basis(rows).transpose(0, 1)
        return values.transpose(0, 1)

    @torch.no_grad()
    def values(self, parameters: Mapping[str, float] | None = None, time: Any = None) -> np.ndarray:
        """[T, n, c] all components of all fields, at the times given or the default steps."""
        coefficients = self._coefficients(parameters, time)
        # NumPy asks for huge pages, which makes a large result several times quicker to fill.
        shape = (len(coefficients), len(self.domain.pos), coefficients.shape[1])
        values = np.empty(shape, dtype=np.float32)
        for rows in placement.chunks(shape[1]):
            field = self.rom.lift(self._basis(rows), coefficients)
            torch.from_numpy(values)[:, rows] = field
        return values

    def predict(
        self, parameters: Mapping[str, float] | None = None, time: Any = None
    ) -> pv.UnstructuredGrid | pv.MultiBlock:
        """The mesh with each field under its own name; for several times, one block for each."""
        values = self.values(parameters, time)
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

    def _coefficients(self, parameters: Mapping[str, float] | None, time: Any) -> Tensor:
        record = self.rom.record
        merged = self.parameters | record.checked(parameters or {})
        if not np.array_equal(record.vector(merged, record.schema.geometric), self.xi):
            raise InputError("A geometric parameter changes the shape. Bind the new shape's mesh.")
        inputs = record.checked_times(time), record.vector(merged, record.schema.physical), self.xi
        return self.rom.coefficients(*(torch.tensor(part)[None] for part in inputs))[0]

    def _with_fields(self, values: np.ndarray, time: float | None = None) -> pv.UnstructuredGrid:
        schema = self.rom.record.schema
        mesh = self.mesh.copy(deep=False)
        arrays = mesh.point_data if schema.location == "point" else mesh.cell_data
        for name, array in self.rom.by_field(values).items():
            arrays[name] = array
        mesh.set_active_scalars(next(iter(schema.fields)), preference=schema.location)
        if time is not None:
            mesh.field_data["TimeValue"] = [float(time)]
        return mesh
