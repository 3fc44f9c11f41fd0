"""Vortex shedding behind a round obstacle in a channel (CGA-DL-ROM paper, section 5.3)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import ngsolve as ng
import numpy as np
from netgen.geom2d import SplineGeometry

from geo_rom.cases.case import Case, Parameters, Ranges
from geo_rom.cases.splitting import unsteady_flow

LENGTH, HEIGHT, CENTRE_X = 3.0, 0.5, 0.5
DURATION, SNAPSHOTS = 0.8, 300


@dataclass(frozen=True, kw_only=True)
class Cylinder(Case):
    """Quadratic Navier–Stokes velocity in [0, 3] × [0, 0.5], from the Stokes flow on."""

    mesh_size: float = 0.021

    physical: ClassVar[Ranges] = {"amplitude": (1.5**2, 5 * 1.5**2), "viscosity": (0.001, 0.002)}
    geometric: ClassVar[Ranges] = {"centre_y": (0.15, 0.35), "radius": (0.05, 0.1)}
    finest = 0.002
    fields = ("velocity",)
    patches = ("bottom", "outlet", "top", "inlet", "obstacle")
    order = 2
    split = (0.81, 0.09, 0.1)
    sizes: ClassVar[dict[str, dict[str, Any]]] = {"small": {"mesh_size": 0.0285}, "paper": {}}

    @property
    def times(self) -> np.ndarray:
        return DURATION * np.arange(1, SNAPSHOTS + 1) / SNAPSHOTS

    @property
    def obstacle_size(self) -> float:
        """The length of the cells at the obstacle, which are the smallest."""
        return min(self.mesh_size / 2, 0.011)

    @property
    def steps_per_snapshot(self) -> int:
        """The paper's 10, or more where a finer mesh needs them for explicit convection."""
        return max(10, math.ceil(0.1 / self.obstacle_size))

    def mesh(self, xi: Parameters) -> ng.Mesh:
        centre = (CENTRE_X, xi["centre_y"])
        return channel(
            (LENGTH, HEIGHT), centre, xi["radius"], sizes=(self.mesh_size, self.obstacle_size)
        )

    def solve(self, mesh: ng.Mesh, parameters: Parameters) -> Iterator[dict[str, ng.CF]]:
        inflow = ng.CF((4 * parameters["amplitude"] * ng.y * (HEIGHT - ng.y), 0))
        every = self.steps_per_snapshot
        dt = DURATION / (SNAPSHOTS * every)
        flow = unsteady_flow(mesh, inflow, parameters["viscosity"], dt=dt, every=every)
        for state in islice(flow, SNAPSHOTS):
            yield {"velocity": state.components[0]}


def channel(
    extent: tuple[float, float],
    centre: tuple[float, float],
    radius: float,
    *,
    sizes: tuple[float, float],
) -> ng.Mesh:
    """Straight triangles in a rectangle less a disc. `sizes` hold far from and at the disc."""
    geometry = SplineGeometry()
    geometry.AddRectangle((0, 0), extent, bcs=Cylinder.patches[:4])
    geometry.AddCircle(centre, radius, leftdomain=0, rightdomain=1, bc="obstacle", maxh=sizes[1])
    return ng.Mesh(geometry.GenerateMesh(maxh=sizes[0], grading=0.2))
