"""NGSolve's forms as SciPy's matrices."""

import ngsolve as ng
import numpy as np
from scipy.sparse import block_array, csr_array, eye_array


def assemble(integral: ng.comp.SumOfIntegrals) -> csr_array:
    """The matrix of a bilinear form, with a row for each test function."""
    matrix = ng.BilinearForm(integral).Assemble().mat
    values, columns, starts = (np.array(part) for part in matrix.CSR())
    return csr_array((values, columns, starts.astype(columns.dtype)), shape=matrix.shape)


def edge_ends(mesh: ng.Mesh) -> np.ndarray:
    """[edges, 2] vertex numbers."""
    return np.array([[vertex.nr for vertex in edge.vertices] for edge in mesh.edges])


def from_nodal(ends: np.ndarray, vertices: int) -> csr_array:
    """Map values at the vertices, then at the edges' middles, to NGSolve's P2 coefficients.

    Its basis is the linear one, and for each edge a bubble that is worth -1/8 at the middle.
    """
    return block_array(
        [[eye_array(vertices), None], [4 * incidence(ends, vertices), -8 * eye_array(len(ends))]],
        format="csr",
    )


def incidence(elements: np.ndarray, vertices: int) -> csr_array:
    """[m, vertices] with a one for each entry of `elements` [m, k]."""
    starts = np.arange(0, elements.size + 1, elements.shape[1])
    return csr_array((np.ones(elements.size), elements.ravel(), starts), (len(elements), vertices))


def mask(bits: ng.BitArray) -> np.ndarray:
    """A set of unknowns as booleans."""
    return np.fromiter(bits, dtype=bool, count=len(bits))
