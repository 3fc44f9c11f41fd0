"""Where a mesh's field values lie, and the measure that each stands for."""

import numpy as np

from geo_rom.datasets.arrays import GridArrays
from geo_rom.datasets.cells import Group
from geo_rom.geometry.domain import Location


class SiteSums:
    """The weights [n] of the points or of the cells, added up over groups of cells."""

    def __init__(self, mesh: GridArrays, nodes: np.ndarray, location: Location) -> None:
        self._mesh, self._nodes, self._at_points = mesh, nodes, location == "point"
        self.weight = np.zeros(len(nodes if self._at_points else mesh.types))
        self._moments = np.zeros((0 if self._at_points else len(mesh.types), nodes.shape[1]))

    def add(self, group: Group) -> None:
        """Count these cells."""
        measures = group.measures
        if self._at_points:
            np.add.at(self.weight, group.nodes.ravel(), measures.node.ravel())
            return
        np.add.at(self.weight, group.cells, measures.cell)
        for moment, centroid in zip(self._moments.T, measures.centroid.T, strict=True):
            np.add.at(moment, group.cells, measures.cell * centroid)

    def positions(self) -> np.ndarray:
        """[n, d] the points, or the cells' centroids. Call it once, after all groups."""
        if self._at_points:
            return self._nodes
        pos, weight = self._moments, self.weight[:, None]
        np.divide(pos, weight, out=pos, where=weight > 0)
        empty = np.flatnonzero(self.weight <= 0)
        pos[empty] = middles(self._mesh, self._nodes, empty)
        return pos


def middles(mesh: GridArrays, nodes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """[cells, d] the mean of each cell's nodes."""
    own = mesh.cells.take(cells)
    cell = np.repeat(np.arange(len(cells)), own.sizes)
    sums = [np.bincount(cell, column[own.values], len(cells)) for column in nodes.T]
    return np.column_stack(sums) / np.maximum(own.sizes, 1)[:, None]
