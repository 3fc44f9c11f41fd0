"""A hyperelastic plate with a void, pulled at its top edge (CGA-DL-ROM paper, section 5.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import ngsolve as ng
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtri

from geo_rom.cases.case import Case, Parameters, Ranges, space_filling
from geo_rom.cases.matrices import edge_ends, from_nodal
from geo_rom.cases.meshing import planar_mesh
from geo_rom.cases.newton import newton

C1, C2 = 1.863e5, 9.79e3
ANGLES = np.linspace(0, 2 * np.pi, 42)
RADII = [f"r{index:02d}" for index in range(len(ANGLES))]
REFERENCE_RADIUS = 0.3


@dataclass(frozen=True, kw_only=True)
class Plate(Case):
    """Von Mises stress in an incompressible Rivlin–Saunders sheet under plane stress."""

    mesh_size: float = 1 / 27
    """The mean length of a cell along the outer edge."""
    traction: float = 100.0

    geometric: ClassVar[Ranges] = dict.fromkeys(RADII, (0.2, 0.4))
    finest = 0.001
    fields = ("stress",)
    patches = ("void", "top", "left", "bottom", "right")
    order = 2
    location = "cell"
    samples = 2000
    split = (0.5, 0.4, 0.1)

    def draw(self, count: int, *, seed: int) -> np.ndarray:
        """Radii 0.2 + 0.2 / (1 + exp g), where g is a Gaussian field of five Fourier modes."""
        k = np.arange(1, 6)[:, None]
        modes = np.vstack([wave(k * ANGLES) * 9 / (k**2 + 9) for wave in (np.cos, np.sin)])
        modes[:, -1] = modes[:, 0]
        g = ndtri(space_filling(count, len(modes), seed=seed).clip(1e-9)) @ modes
        return 0.2 + 0.2 / (1 + np.exp(g))

    @staticmethod
    def morph(points: np.ndarray, xi: Parameters) -> np.ndarray:
        """Move points [n, 2] of the plate with a round void of radius 0.3 along their rays."""
        radii = np.array([xi[name] for name in RADII])
        radii[[0, -1]] = radii[[0, -1]].mean()
        offset = points - 0.5
        distance = np.hypot(*offset.T)
        void = CubicSpline(ANGLES, radii, bc_type="periodic")(np.arctan2(*offset.T[::-1]))
        edge = 0.5 * distance / np.abs(offset).max(axis=1)
        outwards = (distance - REFERENCE_RADIUS) / (edge - REFERENCE_RADIUS)
        return 0.5 + offset * ((void + (edge - void) * outwards) / distance)[:, None]

    def mesh(self, xi: Parameters) -> ng.Mesh:
        """An O-grid of quadratic quadrilaterals, graded towards the void."""
        side = max(3, round(1 / self.mesh_size))
        layers = round(side / 3)
        around, outwards = np.indices((4 * side, layers + 1)).reshape(2, -1)
        rays, s = np.exp(1j * np.pi * (0.25 + around / (2 * side))), outwards / layers

        this = np.arange(len(s)).reshape(4 * side, -1)
        following = np.roll(this, -1, axis=0)
        cells = np.stack([this[:, :-1], this[:, 1:], following[:, 1:], following[:, :-1]], axis=2)
        void = np.column_stack([following[:, 0], this[:, 0]])
        sides = np.split(np.column_stack([this[:, -1], following[:, -1]]), 4)
        edges = dict(zip(self.patches, [void, *sides], strict=True))
        points = self.morph(_reference(rays, s), xi)
        mesh = planar_mesh(points, cells.reshape(-1, 4), edges)

        ends = edge_ends(mesh)
        middles = self.morph(_reference(rays[ends].sum(axis=1), s[ends].mean(axis=1)), xi)
        bend = ng.GridFunction(ng.VectorH1(mesh, order=2))
        shift = np.vstack([np.zeros_like(points), middles - points[ends].mean(axis=1)])
        coefficients = bend.vec.FV().NumPy().reshape(2, -1).T
        coefficients[: len(shift)] = from_nodal(ends, mesh.nv) @ shift
        mesh.SetDeformation(bend)
        return mesh

    def solve(self, mesh: ng.Mesh, parameters: Parameters) -> Iterator[dict[str, ng.CF]]:
        """Balance the finite-strain stress. Strains are small, so Hooke's law is the Jacobian."""
        space = ng.VectorH1(mesh, order=2, dirichlet="bottom")
        u, v = space.TnT()
        residual = ng.BilinearForm(space, nonassemble=True)
        residual += (
            ng.InnerProduct(piola_stress(ng.Id(2) + ng.Grad(u)), ng.Grad(v)).Compile() * ng.dx
        )
        residual += -self.traction * v[1] * ng.ds("top")
        strain = ng.Sym(ng.Grad(u))
        hooke = 4 * (C1 + C2) * (strain + ng.Trace(strain) * ng.Id(2))
        stiffness = ng.BilinearForm(space, symmetric=True)
        stiffness += ng.InnerProduct(hooke, ng.Grad(v)).Compile() * ng.dx

        displacement = ng.GridFunction(space)
        newton(residual, stiffness, displacement, "sparsecholesky")
        stretch = ng.Id(2) + ng.Grad(displacement)
        cauchy = piola_stress(stretch) * stretch.trans
        yield {"stress": ng.sqrt(ng.Trace(cauchy) ** 2 - 3 * ng.Det(cauchy)).Compile()}


def piola_stress(stretch: ng.CF) -> ng.CF:
    """∂W/∂F of W = C1 (I1 − 3) + C2 (I2 − 3) for a sheet whose thickness stretches by 1 / det F.

    With J = det F, the invariants are I1 = |F|² + 1 / J² and I2 = J² + |F|² / J².
    """
    area = ng.Det(stretch)
    thinning = 1 / (area * area)
    dilation = C2 * area - (C1 + C2 * ng.InnerProduct(stretch, stretch)) * thinning / area
    return 2 * (C1 + C2 * thinning) * stretch + 2 * dilation * ng.Cof(stretch)


def _reference(rays: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Points [n, 2] on complex `rays` from the centre, from the void (s = 0) to the edge (1)."""
    direction = np.column_stack([rays.real, rays.imag]) / np.abs(rays)[:, None]
    span = 0.5 / np.abs(direction).max(axis=1) - REFERENCE_RADIUS
    return 0.5 + direction * (REFERENCE_RADIUS + span * (0.6 * s + 0.4 * s**2))[:, None]
