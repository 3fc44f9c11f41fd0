"""Steady flow over a bump in a channel (CGA-DL-ROM paper, section 5.1)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import ngsolve as ng
import numpy as np
from netgen import meshing
from netgen.geom2d import SplineGeometry

from geo_rom.cases.case import Case, Parameters, Ranges, middle
from geo_rom.cases.flow import mini_space, steady_flow

LENGTH = 5.0


@dataclass(frozen=True, kw_only=True)
class Stenosis(Case):
    """Navier–Stokes velocity in [0, 5] × [0, 1], above a lower wall with a cosine bump."""

    mesh_size: float = 0.0385
    remesh: bool = False
    """Mesh each shape afresh, instead of morphing the mesh of the reference shape."""

    physical: ClassVar[Ranges] = {"viscosity": (0.002, 0.004), "amplitude": (2, 4)}
    geometric: ClassVar[Ranges] = {
        "height": (0.25, 0.4),
        "half_width": (0.5, 0.75),
        "position": (2, 3),
    }
    finest = 0.002
    fields = ("velocity",)
    patches = ("bottom", "outlet", "top", "inlet")
    samples = 1000

    @staticmethod
    def morph(points: np.ndarray, xi: Parameters) -> np.ndarray:
        """Move points [n, 2] of the reference shape, whose ξ is the middle of the ranges.

        x stretches linearly before, along and after the bump, and y between the two walls.
        """
        reference = middle(Stenosis.geometric)
        x = np.interp(points[:, 0], _corners(reference), _corners(xi))
        gap = (1 - wall(x, xi)) / (1 - wall(points[:, 0], reference))
        return np.column_stack([x, 1 - (1 - points[:, 1]) * gap])

    def mesh(self, xi: Parameters) -> ng.Mesh:
        """Triangles, with a vertex at each foot of the bump."""
        if self.remesh:
            return ng.Mesh(_triangulate(self.mesh_size, **xi))
        mesh = _reference(self.mesh_size).Copy()
        mesh.Coordinates()[:] = self.morph(mesh.Coordinates(), xi)
        return ng.Mesh(mesh)

    def solve(self, mesh: ng.Mesh, parameters: Parameters) -> Iterator[dict[str, ng.CF]]:
        inflow = ng.CF((parameters["amplitude"] * ng.y * (1 - ng.y), 0))
        state = steady_flow(mini_space(mesh), inflow, parameters["viscosity"])
        yield {"velocity": state.components[0]}


def wall(x: np.ndarray, xi: Parameters) -> np.ndarray:
    """The height of the lower wall."""
    along = (x - xi["position"]) / xi["half_width"]
    return np.where(np.abs(along) < 1, xi["height"] * np.cos(np.pi / 2 * along), 0.0)


def _corners(xi: Parameters) -> list[float]:
    return [0, xi["position"] - xi["half_width"], xi["position"] + xi["half_width"], LENGTH]


@lru_cache(maxsize=4)
def _reference(mesh_size: float) -> meshing.Mesh:
    return _triangulate(mesh_size, **middle(Stenosis.geometric))


def _triangulate(mesh_size: float, **xi: float) -> meshing.Mesh:
    _, start, end, _ = _corners(xi)
    # Chords no longer than `mesh_size` stay whole, so that every vertex lies on the cosine.
    slope = np.pi / 2 * xi["height"] / xi["half_width"]
    x = np.linspace(start, end, 1 + int(np.ceil((end - start) * np.hypot(1, slope) / mesh_size)))
    outline = [(0, 0), *zip(x, wall(x, xi), strict=True), (LENGTH, 0), (LENGTH, 1), (0, 1)]
    names = ["bottom"] * (len(outline) - 3) + ["outlet", "top", "inlet"]
    geometry = SplineGeometry()
    corners = [geometry.AppendPoint(*point) for point in outline]
    for first, second, name in zip(corners, [*corners[1:], corners[0]], names, strict=True):
        geometry.Append(["line", first, second], bc=name)
    return geometry.GenerateMesh(maxh=mesh_size)
