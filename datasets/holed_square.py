"""A case of one's own: heat conduction in a square with a cooled hole.

Run: geo-rom generate datasets/holed_square.py:HoledSquare --out runs
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import ngsolve as ng
from netgen.geom2d import SplineGeometry

from geo_rom.cases import Case


@dataclass(frozen=True, kw_only=True)
class HoledSquare(Case):
    mesh_size: float = 0.05

    physical: ClassVar = {"source": (1, 5)}
    geometric: ClassVar = {"radius": (0.1, 0.3)}
    fields = ("temperature",)
    patches = ("wall", "hole")

    def mesh(self, xi: Mapping[str, float]) -> ng.Mesh:
        geometry = SplineGeometry()
        geometry.AddRectangle((0, 0), (1, 1), bc="wall")
        geometry.AddCircle((0.5, 0.5), xi["radius"], leftdomain=0, rightdomain=1, bc="hole")
        return ng.Mesh(geometry.GenerateMesh(maxh=self.mesh_size))

    def solve(self, mesh: ng.Mesh, parameters: Mapping[str, float]) -> Iterator[dict]:
        space = ng.H1(mesh, order=1, dirichlet="hole")
        u, v = space.TnT()
        stiffness = ng.BilinearForm(ng.grad(u) * ng.grad(v) * ng.dx).Assemble()
        load = ng.LinearForm(parameters["source"] * v * ng.dx).Assemble()
        temperature = ng.GridFunction(space)
        temperature.vec.data = stiffness.mat.Inverse(space.FreeDofs()) * load.vec
        yield {"temperature": temperature}
