"""A geometry made ready for drawing: its simplices, its skin and its outline."""

from functools import cached_property

import numpy as np
import pyvista as pv
from scipy import sparse
from scipy.spatial import KDTree

from geo_rom.geometry.boundary import normals
from geo_rom.geometry.domain import Domain
from geo_rom.viz.pieces import Piece, Simplices

_SHARP = np.cos(np.radians(35))
_FACES = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])


class Body:
    """`grid` is the mesh that `domain` was made from, or one with the same cells."""

    def __init__(self, domain: Domain, grid: pv.UnstructuredGrid) -> None:
        self.domain, self.dimension = domain, domain.dimension
        points = domain.nodes if self.dimension else domain.pos
        nodes = np.zeros((len(points), 3))
        nodes[:, domain.axes] = points
        if self.dimension:
            owner = _owners(domain, grid) if domain.location == "cell" else None
            self.cells = Simplices(nodes, domain.simplices, owner)
        else:
            self.cells = Simplices(nodes, np.arange(len(nodes))[:, None])
        self.skin = _skin(self.cells, domain.facets) if self.dimension == 3 else self.cells
        """What is seen from outside. A volume's triangles turn anticlockwise seen from there."""

    @cached_property
    def surface(self) -> Piece:
        """The whole skin."""
        return self.skin.whole()

    @cached_property
    def bounds(self) -> np.ndarray:
        """[2, 3] the least and greatest coordinates."""
        return np.array([self.surface.points.min(axis=0), self.surface.points.max(axis=0)])

    @cached_property
    def outline(self) -> Piece:
        """The sharp edges of a volume, or the boundary of a surface."""
        nodes, edges = self.cells.nodes, np.empty((0, 2), np.int64)
        if self.dimension == 2:
            edges = self.domain.facets
        elif self.dimension == 3:
            edges = np.sort(self.skin.corners[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2))
            order = np.lexsort(edges.T)
            edges, normal = edges[order], normals(nodes[self.skin.corners])[order // 3]
            same = (edges[1:] == edges[:-1]).all(axis=1)
            edges = edges[1:][same & ((normal[1:] * normal[:-1]).sum(axis=1) < _SHARP)]
        return Simplices(nodes, edges).whole()


def _owners(domain: Domain, grid: pv.UnstructuredGrid) -> np.ndarray:
    """[s] the cell of positive weight that has all corners of each simplex."""
    count, size = domain.simplices.shape

    def incidence(nodes: np.ndarray, offsets: np.ndarray) -> sparse.csr_array:
        ones = np.ones(len(nodes), np.int16)
        return sparse.csr_array((ones, nodes, offsets), (len(offsets) - 1, len(domain.nodes)))

    simplices = incidence(domain.simplices.ravel(), size * np.arange(count + 1))
    common = (simplices @ incidence(grid.cell_connectivity, grid.cell_offsets).T).tocoo()
    found = (common.data >= size) & (domain.weight[common.col] > 0)
    owner = np.full(count, domain.weight.argmax())
    owner[common.row[found]] = common.col[found]
    return owner


def _skin(cells: Simplices, facets: np.ndarray) -> Simplices:
    """The facets, each turned away from the tetrahedron whose face is nearest to it."""
    nodes, corners = cells.nodes, cells.corners
    reach = 1e-5 * np.ptp(nodes, axis=0).max()
    gap = KDTree(nodes[np.unique(facets)]).query(nodes, distance_upper_bound=reach)[0]
    parent, opposite = np.nonzero(np.isfinite(gap)[corners][:, _FACES].all(axis=2))
    faces = corners[parent[:, None], _FACES[opposite]]
    middle = nodes[facets].mean(axis=1)
    nearest = KDTree(nodes[faces].mean(axis=1)).query(middle)[1]
    inwards = nodes[corners[parent[nearest]]].mean(axis=1) - middle
    flip = (normals(nodes[facets]) * inwards).sum(axis=1) > 0
    owner = None if cells.owner is None else cells.owner[parent[nearest]]
    return Simplices(nodes, np.where(flip[:, None], facets[:, ::-1], facets), owner)
