"""Advection, diffusion and reaction on the unit square: the model problem of POD-DL-ROM."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import ngsolve as ng
import numpy as np
from ngsolve.meshes import MakeStructured2DMesh

from geo_rom.cases.case import Case, Parameters, Ranges
from geo_rom.cases.stepping import bdf2
from geo_rom.errors import InputError

DURATION, REACTION = 10 * np.pi, 1.0


@dataclass(frozen=True, kw_only=True)
class AdvectionDiffusionReaction(Case):
    """u' − μ1 Δu + b·∇u + u = f from u = 0, with no diffusive flux through the boundary.

    b = (cos(πt / μ2), sin(πt / μ2)), and f = 10 exp(−|x − (μ3, μ4)|² / 0.07²).
    """

    mesh_size: float = 1 / 64
    steps: int = 100

    physical: ClassVar[Ranges] = {
        "diffusivity": (0.002, 0.005),
        "half_period": (30, 70),
        "source_x": (0.4, 0.6),
        "source_y": (0.4, 0.6),
    }
    finest = 0.0005
    fields = ("u",)
    patches = ("bottom", "right", "top", "left")

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise InputError(f"Option steps is {self.steps}. Give 1 or more.")

    @property
    def times(self) -> np.ndarray:
        return DURATION * np.arange(1, self.steps + 1) / self.steps

    def mesh(self, xi: Parameters) -> ng.Mesh:
        side = max(1, round(1 / self.mesh_size))
        return MakeStructured2DMesh(quads=False, nx=side, ny=side)

    def solve(self, mesh: ng.Mesh, parameters: Parameters) -> Iterator[dict[str, ng.CF]]:
        space = ng.H1(mesh, order=1)
        u, v = space.TnT()
        integrands = (u * v, ng.grad(u) * ng.grad(v), ng.grad(u)[0] * v, ng.grad(u)[1] * v)
        matrices = [ng.BilinearForm(integrand * ng.dx).Assemble().mat for integrand in integrands]
        entries = np.array([matrix.AsVector().FV().NumPy() for matrix in matrices])
        mass, system = matrices[0], matrices[0].CreateMatrix()
        offset = (ng.x - parameters["source_x"]) ** 2 + (ng.y - parameters["source_y"]) ** 2
        source = 10 * ng.exp(-offset / 0.07**2)
        load = ng.LinearForm(source * v * ng.dx(bonus_intorder=3)).Assemble().vec
        state = ng.GridFunction(space)
        values = state.vec.FV().NumPy()

        def step(t: float, rate: float, history: np.ndarray) -> np.ndarray:
            angle = np.pi * t / parameters["half_period"]
            factors = [rate + REACTION, parameters["diffusivity"], np.cos(angle), np.sin(angle)]
            system.AsVector().FV().NumPy()[:] = factors @ entries
            right = (mass * ng.BaseVector(history) + load).Evaluate()
            state.vec.data = system.Inverse(inverse="umfpack") * right
            return values.copy()

        for _ in bdf2(values.copy(), self.times, step):
            yield {"u": state}
