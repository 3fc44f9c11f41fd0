"""The sites around each site, and the site whose surroundings serve a point."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from geo_rom.geometry.domain import Domain
from geo_rom.geometry.locate import Locator

_SITES = {1: 5, 2: 13, 3: 27}
"""The size of a stencil in each dimension: two to three times the terms of a quadratic."""


class CloudStencils:
    """Nearest neighbours, for sites without cells."""

    def __init__(self, domain: Domain) -> None:
        self.sites = domain.pos[domain.weight > 0]
        self.size = min(_SITES[domain.dimension or self.sites.shape[1]], len(self.sites))
        self.tree = KDTree(self.sites, balanced_tree=False)

    def around(self, homes: np.ndarray) -> np.ndarray:
        """[h, size] the stencil of each of h sites. It starts with that site, and −1 pads it."""
        return self.tree.query(self.sites[homes], k=list(range(1, self.size + 1)))[1]

    def place(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, sparse.csr_array | None]:
        """Each point's site [m], whether it is far outside [m], and linear weights if any."""
        distance, home = self.tree.query(points)
        homes, which = np.unique(home, return_inverse=True)
        reach = self.tree.query(self.sites[homes], k=[self.size])[0][:, 0]
        return home, distance > reach[which], None


class MeshStencils(CloudStencils):
    """Neighbours along the cells, which never reach across a thin body, however stretched."""

    def __init__(self, domain: Domain) -> None:
        super().__init__(domain)
        self.locator = Locator(domain.nodes, domain.simplices)
        live = domain.weight > 0
        used = np.bincount(domain.simplices.ravel(), minlength=len(domain.nodes)) > 0
        self.at_corners = domain.location == "point" and np.array_equal(used, live)
        if self.at_corners:
            self.corners = (np.cumsum(live) - 1)[domain.simplices]
            cells = rows_of(self.corners, len(self.sites))
            links = cells.T @ cells
        else:
            holder = self.locator(self.sites).simplex
            self.owner = self._owners(holder)
            cells = rows_of(domain.simplices, len(domain.nodes))
            touches = cells[holder] + rows_of(self.owner[:, None], len(holder)).T @ cells
            links = touches @ touches.T
        self.links = sparse.csr_array(links > 0, dtype=float)

    def _owners(self, holder: np.ndarray) -> np.ndarray:
        """For each simplex, the site that is fewest simplices away."""
        neighbours = self.locator.neighbours
        own = np.arange(len(neighbours))[:, None]
        graph = rows_of(np.where(neighbours < 0, own, neighbours), len(neighbours))
        source = dijkstra(graph, indices=holder, min_only=True, return_predecessors=True)[2]
        site = np.zeros(len(neighbours), np.int64)
        site[holder] = np.arange(len(holder))
        return site[source.clip(0)]

    def around(self, homes: np.ndarray) -> np.ndarray:
        """The sites that most short walks from each home lead to."""
        ring = self.links[homes]
        walks = ring @ self.links
        for _ in range(self.size // 2):
            short = np.diff(walks.indptr) < self.size
            if not short.any():
                break
            walks += sparse.diags_array(short * 1e-3) @ walks @ self.links
        walks += 1e3 * ring + 1e6 * rows_of(homes[:, None], len(self.sites))
        row = np.repeat(np.arange(len(homes)), np.diff(walks.indptr))
        order = np.argsort(row * 1e7 - walks.data, kind="stable")
        rank = np.arange(len(row)) - walks.indptr[row]
        kept = rank < self.size
        stencils = np.full((len(homes), self.size), -1)
        stencils[row[kept], rank[kept]] = walks.indices[order[kept]]
        return stencils

    def place(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, sparse.csr_array | None]:
        """Far is more than half a cell."""
        simplex, barycentric, gap = self.locator(points)
        if self.at_corners:
            corners = self.corners[simplex]
            home = corners[np.arange(len(points)), barycentric.argmax(axis=1)]
            return home, gap > 0.5, rows_of(corners, len(self.sites), barycentric)
        # The nearest site will do wherever it is a neighbour along the cells too.
        owner, nearest = self.owner[simplex], self.tree.query(points)[1]
        return np.where(self.links[owner, nearest] > 0, nearest, owner), gap > 0.5, None


def rows_of(columns: np.ndarray, width: int, values: np.ndarray | None = None) -> sparse.csr_array:
    """The matrix with `values`, or ones, in the given [rows, j] columns."""
    data = np.ones(columns.size) if values is None else values.ravel()
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return sparse.csr_array((data, columns.flatten(), starts), shape=(len(columns), width))
