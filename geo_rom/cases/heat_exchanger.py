"""Heat carried past three baffles by a steady flow (CGA-DL-ROM paper, section 5.4)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import ngsolve as ng
import numpy as np
from netgen import occ
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import bicgstab

from geo_rom.cases.case import Case, Parameters, Ranges
from geo_rom.cases.flow import held_boundaries, mini_space, steady_flow
from geo_rom.cases.matrices import assemble, edge_ends, from_nodal, mask
from geo_rom.cases.simulation import SolveError
from geo_rom.cases.stepping import bdf2

LENGTH, WIDTH, HEIGHT, STUB = 3.0, 1.0, 0.5, 0.1
BAFFLES = (1, 2, 3)


@dataclass(frozen=True, kw_only=True)
class HeatExchanger(Case):
    """Quadratic temperature in a box whose baffles are held at g1, g2 and g3."""

    mesh_size: float = 0.0475

    physical: ClassVar[Ranges] = {
        "amplitude": (1, 2),
        "viscosity": (0.03, 0.1),
        "g1": (1, 11),
        "g2": (1, 11),
        "g3": (1, 11),
        "diffusivity": (0.01, 0.1),
    }
    geometric: ClassVar[Ranges] = {
        "x1": (0.5, 0.9),
        "length1": (0.1, 0.2),
        "width1": (0.6, 0.7),
        "height1": (0.3, 0.4),
        "x2": (1.3, 1.7),
        "length2": (0.1, 0.2),
        "width2": (0.6, 0.7),
        "height2": (0.3, 0.4),
        "x3": (2.1, 2.5),
        "length3": (0.1, 0.2),
        "width3": (0.45, 0.55),
        "height3": (0.25, 0.35),
        "port_width": (0.4, 0.6),
        "port_height": (0.25, 0.35),
    }
    finest = 0.01
    fields = ("temperature",)
    patches = ("baffle1", "baffle2", "baffle3", "wall", "inlet", "outlet")
    order = 2
    sizes: ClassVar[dict[str, dict[str, Any]]] = {"small": {"mesh_size": 0.065}, "paper": {}}

    @property
    def times(self) -> np.ndarray:
        return 2 * np.arange(1, 61) / 60

    def mesh(self, xi: Parameters) -> ng.Mesh:
        """The box and its two stubs, less baffles that stand on the floor at alternate sides."""
        y, z = (WIDTH - xi["port_width"]) / 2, (HEIGHT - xi["port_height"]) / 2
        box = occ.Box((0, 0, 0), (LENGTH, WIDTH, HEIGHT))
        fluid = box + occ.Box((-STUB, y, z), (LENGTH + STUB, WIDTH - y, HEIGHT - z))
        fluid.faces.name = "wall"
        fluid.faces.Min(occ.X).name = "inlet"
        fluid.faces.Max(occ.X).name = "outlet"
        for k in BAFFLES:
            x, half, width = xi[f"x{k}"], xi[f"length{k}"] / 2, xi[f"width{k}"]
            near, far = (WIDTH - width, WIDTH + 1) if k == 2 else (-1, width)
            baffle = occ.Box((x - half, near, -1), (x + half, far, xi[f"height{k}"]))
            baffle.faces.name = f"baffle{k}"
            fluid -= baffle
        return ng.Mesh(occ.OCCGeometry(fluid).GenerateMesh(maxh=self.mesh_size))

    def velocity(self, mesh: ng.Mesh, parameters: Parameters) -> ng.CF:
        """The Navier–Stokes flow from a double parabola at the inlet."""
        across = (2 * ng.y - WIDTH) / parameters["port_width"]
        upwards = (2 * ng.z - HEIGHT) / parameters["port_height"]
        inflow = ng.CF((parameters["amplitude"] * (1 - across**2) * (1 - upwards**2), 0, 0))
        return steady_flow(mini_space(mesh), inflow, parameters["viscosity"]).components[0]

    def solve(self, mesh: ng.Mesh, parameters: Parameters) -> Iterator[dict[str, ng.CF]]:
        space = ng.H1(mesh, order=2, dirichlet=held_boundaries(mesh))
        initial = np.zeros(space.ndof)
        for k in BAFFLES:
            initial[mask(space.GetDofs(mesh.Boundaries(f"baffle{k}")))] = parameters[f"g{k}"]
        velocity = self.velocity(mesh, parameters)
        for state in transport(space, initial, velocity, parameters["diffusivity"], self.times):
            yield {"temperature": state}


def transport(
    space: ng.FESpace, initial: np.ndarray, velocity: ng.CF, diffusivity: float, times: np.ndarray
) -> Iterator[ng.GridFunction]:
    """Yield u at `times`, where u' − D Δu + v·∇u = 0 and held boundaries keep their first values.

    `initial` has the values at the vertices of a P2 space, then at the middles of its edges.
    """
    u, w = space.TnT()
    free, values = mask(space.FreeDofs()), initial.copy()
    basis = from_nodal(edge_ends(space.mesh), space.mesh.nv)
    tests = basis.T.tocsr()[free]
    mass = (tests @ assemble(u * w * ng.dx) @ basis)[:, free]
    integrand = diffusivity * ng.grad(u) * ng.grad(w) + velocity * ng.grad(u) * w
    rows = tests @ assemble(integrand.Compile() * ng.dx(bonus_intorder=3)) @ basis
    operator, load = rows[:, free], -rows[:, ~free] @ values[~free]

    @cache
    def system(rate: float) -> tuple[csr_array, csr_array]:
        matrix = rate * mass + operator
        return matrix, diags_array(1 / matrix.diagonal())

    def step(t: float, rate: float, history: np.ndarray) -> np.ndarray:
        # The mass matrix dominates, so iterating is quicker than factorising even once.
        matrix, scaling = system(rate)
        result, failed = bicgstab(matrix, mass @ history + load, values[free], rtol=1e-8, M=scaling)
        if failed:
            raise SolveError(f"the temperature did not converge at t = {t:g}")
        return result

    state = ng.GridFunction(space)
    for result in bdf2(values[free], times, step):
        values[free] = result
        state.vec.FV().NumPy()[:] = basis @ values
        yield state
