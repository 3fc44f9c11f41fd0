"""A trained model with the names that its inputs and outputs go by."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from geo_rom import metrics, tensorfile
from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.batch import Sites
from geo_rom.models.build import build
from geo_rom.models.rom import ROM
from geo_rom.models.shape import Shape
from geo_rom.surrogate.band import Band, Coverage
from geo_rom.surrogate.evaluation import case_sums
from geo_rom.surrogate.record import Record, with_tuples

if TYPE_CHECKING:
    from geo_rom.datasets.dataset import MeshDataset
    from geo_rom.surrogate.bound import BoundSurrogate

FORMAT_VERSION = 1


class Surrogate:
    """What `fit` and `load` return. With several `members`, it predicts their mean.

    `shape` is the mesh as a function of the geometric parameters, where the cases share one.
    `band` is an ensemble's calibrated error band, or None.
    """

    def __init__(self, members: Sequence[ROM], record: Record, shape: Shape | None = None) -> None:
        self.members = [member.cpu().eval() for member in members]
        self.record = record
        self.shape = shape
        self.band: Band | None = None

    def predict(
        self, mesh: Any, parameters: Mapping[str, float] | None = None, *, time: Any = None
    ) -> Any:
        """A PyVista mesh with each field under its own name.

        `mesh` is a path, a PyVista or meshio mesh, an array of points, or None for the mesh that
        the model carries. A time-dependent model given several times, or none, returns a MultiBlock
        with one mesh for each step. A `band` adds <field>_lower and <field>_upper.
        """
        from geo_rom.surrogate.bound import BoundSurrogate

        values = self.record.checked(parameters or {})
        self.record.vector(values, self.record.ranges)
        return BoundSurrogate(self, mesh, values, interior=False).predict(time=time)

    def bind(self, mesh: Any, parameters: Mapping[str, float] | None = None) -> "BoundSurrogate":
        """Evaluate the basis on a mesh once. Physical parameters given here serve as defaults."""
        from geo_rom.surrogate.bound import BoundSurrogate

        return BoundSurrogate(self, mesh, self.record.checked(parameters or {})).kept()

    def evaluate(self, data: "MeshDataset", *, fraction: float = 1.0) -> metrics.Errors:
        """The errors on all cases of `data`, at a fixed random share of each one's nodes."""
        coverage = Coverage(self, self.band) if self.band else None
        sums = case_sums(self, data, fraction, coverage.add if coverage else None)
        errors = metrics.summarise(torch.cat(sums, dim=1), self.record.schema.fields)
        return coverage.reported_in(errors) if coverage else errors

    @property
    def data_options(self) -> dict[str, Any]:
        """The arguments with which `MeshDataset` reads a folder as it did for this model."""
        schema = self.record.schema
        return {
            "fields": list(schema.fields),
            "geometry": schema.geometric,
            "linear": [schema.physical[index] for index in self.members[0].sizes.linear] or None,
            "parameters": list(self.record.ranges),
            "patch_array": schema.patch_array,
            "patches": schema.patch_ids or None,
        }

    def open(self, folder: str | os.PathLike[str], split: str = "all") -> "MeshDataset":
        """A data folder read with this model's options, or one split of it.

        Where the table gives no splits, "train" and "val" are the geometries that the model saw as
        such, and "test" is all others. A test split never holds a geometry that the model saw.
        """
        from geo_rom.datasets.dataset import MeshDataset

        schema, seen = self.record.schema, self.record.seen
        data = MeshDataset(folder, seed=self.record.seed, **self.data_options)
        data = data.timed() if schema.unsteady else data
        if split == "all":
            return data
        named = split != "train" and split not in data.drawn and len(data.split(split))
        part = data.split(split) if named else data
        keys = self.record.keys(part)
        if split == "test":
            return part.select(~np.isin(keys, seen["train"] + seen["val"]))
        return part.select(np.isin(keys, seen[split])) if part is data else part

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained file, atomically."""
        content = {
            "record": asdict(self.record),
            "sizes": asdict(self.members[0].sizes),
            "architecture": asdict(self.members[0].architecture),
            "members": [member.state_dict() for member in self.members],
            "shape": None if self.shape is None else self.shape.export(),
            "band": self.band and asdict(self.band),
        }
        tensorfile.write(path, "model", FORMAT_VERSION, content)

    @property
    def reads_boundary(self) -> bool:
        """Whether the basis takes boundary features."""
        sizes, architecture = self.members[0].sizes, self.members[0].architecture
        return architecture.model == "cga" and architecture.boundary_features and sizes.features > 0

    def basis(self, sites: Sites) -> Tensor:
        """[n, c, members × N]"""
        parts = [member.basis(sites) for member in self.members]
        return torch.cat(parts, dim=-1) if len(parts) > 1 else parts[0]

    def coefficients(self, t: Tensor, mu: Tensor, xi: Tensor) -> Tensor:
        """[B, T, c, members × N] in physical units, so that the field is `offset` + Σ aₙ vₙ."""
        parts = [member.coefficients(t, mu, xi) * member.scale[:, None] for member in self.members]
        return torch.cat(parts, dim=-1) / len(parts)

    @property
    def offset(self) -> Tensor:
        """[c]"""
        return self.members[0].offset

    def lift(self, basis: Tensor, coefficients: Tensor) -> Tensor:
        """The field [T, n, c] from a basis [n, c, N] and one case's coefficients [T, c, N]."""
        factors = coefficients.transpose(0, 1), basis.permute(1, 2, 0)
        return torch.baddbmm(self.offset[:, None, None], *factors).permute(1, 2, 0)

    def by_field(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Split [..., c] into the named fields. A scalar field loses the last axis."""
        fields = self.record.schema.fields
        parts = np.split(values, np.cumsum(list(fields.values()))[:-1], axis=-1)
        return {
            name: part[..., 0] if part.shape[-1] == 1 else part
            for name, part in zip(fields, parts, strict=True)
        }

    def __repr__(self) -> str:
        facts = describe(self)
        return (
            f"Surrogate(model={facts['model']!r}, fields={facts['fields']}, "
            f"parameters={list(facts['parameters'])}, weights={facts['weights']})"
        )


def load(path: str | os.PathLike[str]) -> Surrogate:
    """Read a model file. Nothing in it is executed."""
    stored = tensorfile.read(path, "model", FORMAT_VERSION)
    sizes = Sizes(**with_tuples(stored["sizes"]))
    architecture = Architecture(**with_tuples(stored["architecture"]))
    with torch.random.fork_rng(devices=[]):
        members = [build(sizes, architecture) for _ in stored["members"]]
    for member, state in zip(members, stored["members"], strict=True):
        member.load_state_dict(state)
    shape = None if stored["shape"] is None else Shape.restore(stored["shape"])
    rom = Surrogate(members, Record.restore(stored["record"]), shape)
    rom.band = stored["band"] and Band(**with_tuples(stored["band"]))
    return rom


def describe(model: Surrogate | str | os.PathLike[str]) -> dict[str, Any]:
    """What `geo-rom inspect` says of a model."""
    rom = model if isinstance(model, Surrogate) else load(model)
    record = rom.record
    return {
        "model": rom.members[0].architecture.model,
        "format_version": FORMAT_VERSION,
        "weights": sum(member.count_weights() for member in rom.members),
        "members": len(rom.members),
        "fields": record.schema.fields,
        "location": record.schema.location,
        "parameters": {name: list(bounds) for name, bounds in record.ranges.items()},
        "geometric": list(record.schema.geometric),
        "time_range": list(record.time_range) if record.schema.unsteady else None,
        "patches": list(record.schema.patches),
        "band_level": rom.band.level if rom.band else None,
        "needs_mesh": rom.shape is None,
        "steps": record.steps,
        "seconds": round(record.seconds, 1),
    }
