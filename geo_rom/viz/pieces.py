"""Drawable pieces of a mesh that remember where their values come from.

Cutting is linear in the values, so a piece is cut once and coloured many times.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

# With a simplex's corners sorted so that those below the level come first: from the number of
# corners and the number below, to the new cells. Each new vertex lies on an edge, "00" on a corner.
_SECTION = {
    (3, 1): ["01 02"],
    (3, 2): ["02 12"],
    (4, 1): ["01 02 03"],
    (4, 2): ["02 03 13", "02 13 12"],
    (4, 3): ["03 13 23"],
}
_BELOW = {
    (1, 1): ["00"],
    (2, 1): ["00 01"],
    (2, 2): ["00 11"],
    (3, 1): ["00 01 02"],
    (3, 2): ["00 11 12", "00 12 02"],
    (3, 3): ["00 11 22"],
}


@dataclass(frozen=True, eq=False)
class Piece:
    """Dots, segments or triangles. Each vertex blends the values of two sites."""

    points: np.ndarray
    """[m, 3]"""
    cells: np.ndarray
    """[k, 1, 2 or 3] indices into `points`"""
    sites: np.ndarray
    """[m, 2]"""
    share: np.ndarray
    """[m] the weight of the second site"""

    def sample(self, values: np.ndarray) -> np.ndarray:
        """[..., m] at the vertices, from [..., n] at the sites."""
        first, second = (values.take(column, axis=-1) for column in self.sites.T)
        return (first + self.share * (second - first)).astype(np.float32)

    def __add__(self, other: Self) -> "Piece":
        return Piece(
            np.vstack([self.points, other.points]),
            np.vstack([self.cells, other.cells + len(self.points)]),
            np.vstack([self.sites, other.sites]),
            np.concatenate([self.share, other.share]),
        )

    def coarsened(self, cells: int) -> "Piece":
        """About that many cells or fewer, by merging the vertices in each box of a lattice."""
        piece, boxes = self, 2 * cells**0.5
        while len(piece.cells) > cells:
            box = np.floor(self.points * boxes / np.ptp(self.points, axis=0).max()).astype(np.int64)
            keys = np.ravel_multi_index(tuple((box - box.min(axis=0)).T), np.ptp(box, axis=0) + 1)
            _, kept, merged = np.unique(keys, return_index=True, return_inverse=True)
            new = merged[self.cells]
            new = np.unique(new[(np.diff(np.sort(new), axis=1) > 0).all(axis=1)], axis=0)
            piece = Piece(self.points[kept], new, self.sites[kept], self.share[kept])
            boxes /= 1.3
        return piece


@dataclass(frozen=True, eq=False)
class Simplices:
    """Cells that can be cut."""

    nodes: np.ndarray
    """[nodes, 3]"""
    corners: np.ndarray
    """[s, 1 to 4] indices into `nodes`"""
    owner: np.ndarray | None = None
    """[s] each one's site, where the values belong to cells and not to nodes"""

    def whole(self) -> Piece:
        """All of them, with their corners in order."""
        ends = np.stack([self.corners, self.corners], axis=-1)
        return self._piece(ends, np.arange(len(ends)), np.zeros(len(self.nodes)))

    def section(self, height: np.ndarray) -> Piece:
        """Where a function that is linear between the nodes' `height` is zero."""
        return self._cut(_SECTION, height, self.corners.shape[1] - 1)

    def below(self, height: np.ndarray) -> Piece:
        """Where that function is negative."""
        return self._cut(_BELOW, height, self.corners.shape[1])

    def at_nodes(self, values: np.ndarray) -> np.ndarray:
        """[nodes] from [n] at the sites. A node takes the mean of the simplices around it."""
        if self.owner is None:
            return values
        nodes, each = self.corners.ravel(), np.repeat(values[self.owner], self.corners.shape[1])
        sums, counts = (np.bincount(nodes, part, len(self.nodes)) for part in (each, None))
        return sums / counts.clip(1)

    def _cut(self, table: dict[tuple[int, int], list[str]], height: np.ndarray, size: int) -> Piece:
        low = (height < 0).view(np.uint8).take(self.corners)
        counts = sum(low.T)
        ends, parents = [np.empty((0, size, 2), np.int64)], [np.empty(0, np.int64)]
        for count in range(1, low.shape[1] + 1):
            for cell in table.get((low.shape[1], count), ()):
                rows = np.flatnonzero(counts == count)
                corners = np.take_along_axis(self.corners[rows], np.argsort(1 - low[rows]), axis=1)
                ends.append(corners[:, np.array([list(map(int, edge)) for edge in cell.split()])])
                parents.append(rows)
        return self._piece(np.concatenate(ends), np.concatenate(parents), height)

    def _piece(self, ends: np.ndarray, parents: np.ndarray, height: np.ndarray) -> Piece:
        """From cells [k, size, 2] whose vertices lie on edges, and their simplices [k]."""
        size, ends = ends.shape[1], ends.reshape(-1, 2).astype(np.int64)
        if self.owner is None:
            keys = ends[:, 0] * len(self.nodes) + ends[:, 1]
            _, first, cells = np.unique(keys, return_index=True, return_inverse=True)
            sites = ends = ends[first]
        else:
            cells = np.arange(len(ends))
            sites = np.repeat(self.owner[parents], 2 * size).reshape(-1, 2)
        (start, stop), (a, b) = height[ends.T], self.nodes[ends.T]
        share = np.divide(start, start - stop, out=np.zeros(len(ends)), where=start != stop)
        return Piece(a + share[:, None] * (b - a), cells.reshape(-1, size), sites, share)
