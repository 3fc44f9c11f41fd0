"""Unsteady planar flow on P2–P1 triangles, by Chorin–Temam splitting in its incremental form."""

from collections.abc import Callable, Iterator

import ngsolve as ng
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import splu

from geo_rom.cases.convection import Convection
from geo_rom.cases.flow import held_boundaries, steady_flow
from geo_rom.cases.matrices import assemble, edge_ends, from_nodal, mask
from geo_rom.cases.simulation import SolveError


def unsteady_flow(
    mesh: ng.Mesh, inflow: ng.CF, viscosity: float, *, dt: float, every: int
) -> Iterator[ng.GridFunction]:
    """Start from the Stokes flow, and yield velocity and pressure after each `every` steps.

    Viscosity is by Crank–Nicolson and convection N by Adams–Bashforth 2, so no matrix changes.
    Each projection u − Δt ∇φ is folded into the next step, which saves a solve:

        (u⁺ − u) / Δt − ν Δ(u⁺ + u) / 2 + (3 N − N⁻) / 2 + ∇(p + φ) = 0
        Δφ⁺ = ∇·u⁺ / Δt,   p⁺ = p + φ⁺
    """
    held = held_boundaries(mesh)
    mixed = ng.VectorH1(mesh, order=2, dirichlet=held) * ng.H1(mesh, order=1)
    state = steady_flow(mixed, inflow, viscosity, inertia=False)
    coefficients, pressure = (part.vec.FV().NumPy() for part in state.components)
    coefficients = coefficients.reshape(2, -1)

    quadratic, linear = ng.H1(mesh, order=2, dirichlet=held), ng.H1(mesh, dirichlet="outlet")
    (u, v), (p, q) = quadratic.TnT(), linear.TnT()
    basis = from_nodal(edge_ends(mesh), mesh.nv)
    mass = basis.T @ assemble(u * v * ng.dx) @ basis
    friction = viscosity * (basis.T @ assemble(ng.grad(u) * ng.grad(v) * ng.dx) @ basis).tocsr()
    d_dx, d_dy = (assemble(ng.grad(u)[axis] * q * ng.dx) @ basis for axis in (0, 1))
    gradient = d_dx.T.tocsr(), d_dy.T.tocsr()
    momentum = _factorise(mass / dt + friction / 2, quadratic)
    poisson = _factorise(assemble(ng.grad(p) * ng.grad(q) * ng.dx), linear)
    convection = Convection(quadratic)

    velocity = splu(basis.tocsc()).solve(coefficients.T).T.copy()
    before, increment = convection(velocity), np.zeros_like(pressure)
    limit = 10 * np.abs(velocity).max()
    while True:
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(every):
                now = convection(velocity)
                force, before = 0.5 * before - 1.5 * now, now
                for axis in (0, 1):
                    force[axis] += gradient[axis] @ (pressure + increment)
                    velocity[axis] += momentum(force[axis] - friction @ velocity[axis])
                increment = poisson(-(d_dx @ velocity[0] + d_dy @ velocity[1]) / dt)
                pressure += increment
        if not np.abs(velocity).max() <= limit:
            raise SolveError("the flow blew up, since the time step is too long for this mesh")
        coefficients[:] = (basis @ velocity.T).T
        yield state


def _factorise(matrix: csr_array, space: ng.FESpace) -> Callable[[np.ndarray], np.ndarray]:
    """A solver for a positive definite matrix, whose answer is zero on the held boundaries."""
    free = np.flatnonzero(mask(space.FreeDofs()))
    factors = splu(
        matrix[free][:, free].tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )

    def solve(load: np.ndarray) -> np.ndarray:
        result = np.zeros_like(load)
        result[free] = factors.solve(load[free], trans="T")  # SuperLU's quicker way round
        return result

    return solve
