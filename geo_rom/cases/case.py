"""The interface of a simulation case: named parameters, a mesh for given ξ, and a solve."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from geo_rom.cases.simulation import Simulation, SolveError
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Location

if TYPE_CHECKING:
    import ngsolve as ng
    import pyvista as pv

Parameters = Mapping[str, float]
Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class Case(ABC):
    """A parametrised problem. Subclasses set the class attributes and write `mesh` and `solve`.

    The dataclass fields of a subclass are its options, such as the mesh size.
    """

    physical: ClassVar[Ranges] = {}
    """The entries of μ, with their ranges."""
    geometric: ClassVar[Ranges] = {}
    """The entries of ξ, with their ranges."""
    fields: ClassVar[tuple[str, ...]]
    """Names of the fields that `solve` yields."""
    patches: ClassVar[tuple[str, ...]]
    """Names of the mesh's boundaries. The files number them from 1."""
    order: ClassVar[int] = 1
    """1 writes the mesh's vertices, and 2 writes quadratic cells with all their nodes."""
    location: ClassVar[Location] = "point"
    """Whether fields are stored at the nodes or at the cell centres."""
    samples: ClassVar[int] = 100
    split: ClassVar[tuple[float, float, float]] = (0.8, 0.1, 0.1)
    """Shares of the samples for training, validation and testing, in that order."""
    sizes: ClassVar[dict[str, dict[str, Any]]] = {"small": {}, "paper": {}}
    """The options that each size sets."""
    finest: ClassVar[float] = 0.0
    """A `mesh_size` option must exceed this, since finer meshes would exhaust the memory."""

    @abstractmethod
    def mesh(self, xi: Parameters) -> ng.Mesh:
        """The mesh for the geometric parameters, with its boundaries named as in `patches`."""

    @abstractmethod
    def solve(self, mesh: ng.Mesh, parameters: Parameters) -> Iterator[Mapping[str, Any]]:
        """Yield the fields as NGSolve functions by name: once, or once for each of `times`."""

    @property
    def times(self) -> np.ndarray | None:
        """The saved times of an unsteady case."""
        return None

    @property
    def ranges(self) -> Ranges:
        """Every parameter's range, physical ones first."""
        return self.physical | self.geometric

    def draw(self, count: int, *, seed: int) -> np.ndarray:
        """[count, parameters] values in the order of `ranges`, which fill their box evenly."""
        low, high = np.array(list(self.ranges.values())).T
        return low + (high - low) * space_filling(count, len(low), seed=seed)

    def shape(self, xi: Parameters) -> pv.UnstructuredGrid:
        """The mesh for the geometric parameters as the files hold it, without solving."""
        from geo_rom.cases.nodes import Nodes

        return Nodes(self.mesh(_pick(xi, self.geometric)), self.order, self.patches).grid

    def simulate(self, parameters: Parameters) -> Simulation:
        """Mesh and solve. Raises `SolveError` if the solver fails or a value is not finite."""
        from geo_rom.cases.nodes import Nodes

        parameters = _pick(parameters, self.ranges)
        mesh = self.mesh(_pick(parameters, self.geometric))
        nodes = Nodes(mesh, self.order, self.patches)
        history: dict[str, list[np.ndarray]] = {name: [] for name in self.fields}
        for step, snapshot in enumerate(self.solve(mesh, parameters), start=1):
            for name, values in history.items():
                values.append(nodes.evaluate(snapshot[name], self.location))
                if not np.isfinite(values[-1]).all():
                    raise SolveError(f"{name} is not finite in snapshot {step}")
        expected = 1 if self.times is None else len(self.times)
        if (found := len(history[self.fields[0]])) != expected:
            raise SolveError(f"`solve` yielded {found} snapshots where `times` asks for {expected}")
        fields = {name: np.stack(values) for name, values in history.items()}
        return Simulation(nodes.grid, fields, self.location, self.times)


def space_filling(count: int, dimension: int, *, seed: int) -> np.ndarray:
    """[count, dimension] scrambled Sobol points in the unit cube. Each split is a run of them."""
    from scipy.stats import qmc

    return qmc.Sobol(dimension, seed=seed).random_base2((count - 1).bit_length())[:count]


def middle(ranges: Ranges) -> dict[str, float]:
    """Each parameter at the middle of its range."""
    return {name: (low + high) / 2 for name, (low, high) in ranges.items()}


def _pick(parameters: Parameters, names: Iterable[str]) -> dict[str, float]:
    picked = {name: float(parameters.get(name, np.nan)) for name in names}
    if missing := [name for name, value in picked.items() if not np.isfinite(value)]:
        raise InputError(f"The case lacks a value for {', '.join(missing)}. Give a finite number.")
    return picked
