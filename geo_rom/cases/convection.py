"""The convective term on straight P2 triangles, as a few dense products over all cells at once."""

import ngsolve as ng
import numpy as np

from geo_rom.cases.matrices import incidence

EDGES = ((2, 0), (1, 2), (0, 1))
"""The ends of a triangle's edges, in NGSolve's order."""


class Convection:
    """u ↦ ∫ ((u·∇)u + (∇·u) u / 2) φ for each nodal P2 function φ. Both are [2, nodes].

    The second term is Temam's: without it, convection makes energy where the mesh is coarse.
    """

    def __init__(self, space: ng.H1) -> None:
        self._cells = np.array([element.dofs for element in space.Elements()]).T.copy()
        self._scatter = incidence(self._cells.reshape(-1, 1), space.ndof).T.tocsr()

        rule = ng.IntegrationRule(ng.TRIG, 5)
        x, y = np.array(rule.points).T
        self._values = _shapes(x, y)
        # Central differences are exact for quadratics.
        self._d_dx = _shapes(x + 0.5, y) - _shapes(x - 0.5, y)
        self._d_dy = _shapes(x, y + 0.5) - _shapes(x, y - 0.5)
        self._tests = self._values.T * np.array(rule.weights)

        first, second, origin = space.mesh.ngmesh.Coordinates()[self._cells[:3]]
        (a, c), (b, d) = (first - origin).T, (second - origin).T
        self._adjugate = np.array([[d, -b], [-c, a]]) * np.sign(a * d - b * c)

    def __call__(self, velocity: np.ndarray) -> np.ndarray:
        local = velocity.take(self._cells, axis=1)  # [2, 6, cells]
        # The velocity in reference coordinates, times the cell's Jacobian.
        carrier = np.einsum("abe,bje->aje", self._adjugate, local)
        along_x, along_y = self._values @ carrier  # [points, cells] each
        divergence = self._d_dx @ carrier[0] + self._d_dy @ carrier[1]
        integrand = along_x * (self._d_dx @ local)
        integrand += along_y * (self._d_dy @ local)
        integrand += divergence / 2 * (self._values @ local)
        return np.stack([self._scatter @ part.ravel() for part in self._tests @ integrand])


def _shapes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[points, 6] values of the nodal basis on the reference triangle."""
    linear = [x, y, 1 - x - y]
    vertices = [weight * (2 * weight - 1) for weight in linear]
    return np.column_stack(vertices + [4 * linear[i] * linear[j] for i, j in EDGES])
