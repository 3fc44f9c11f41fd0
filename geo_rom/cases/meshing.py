"""Meshes from arrays."""

import ngsolve as ng
import numpy as np
from netgen import meshing


def planar_mesh(points: np.ndarray, cells: np.ndarray, edges: dict[str, np.ndarray]) -> ng.Mesh:
    """A mesh of points [n, 2], anticlockwise cells [m, 3 or 4] and named boundary edges [e, 2]."""
    mesh = meshing.Mesh(dim=2)
    mesh.AddPoints(np.column_stack([points, np.zeros(len(points))]))
    for dimension, regions in ((2, {"domain": cells}), (1, edges)):
        for name, elements in regions.items():
            region = mesh.AddRegion(name, dim=dimension)
            mesh.AddElements(dimension, region, np.ascontiguousarray(elements, np.int32), base=0)
    return ng.Mesh(mesh)
