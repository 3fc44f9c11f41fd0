"""One geometry as plain arrays, with no trace of the file format it came from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Location = Literal["point", "cell"]


@dataclass(frozen=True, eq=False)
class Domain:
    """A mesh of dimension k in d coordinates, and the n sites where its fields live.

    The sites are all of the mesh's points, or the centres of all of its cells, in the mesh's order.
    A bare cloud has k = 0, no simplices and no facets.
    """

    nodes: np.ndarray
    """[nodes, d] float64: the mesh's points, less any coordinate in which the mesh is flat."""
    axes: tuple[int, ...]
    """Which of x, y and z the d coordinates are."""
    simplices: np.ndarray
    """[s, k + 1] indices into `nodes`: the cells of dimension k, cut into straight simplices."""
    facets: np.ndarray
    """[m, k] indices into `nodes`: the boundary as points, segments or triangles."""
    facet_patch: np.ndarray
    """[m] each facet's index into `patches`."""
    patches: tuple[str, ...]
    """Sorted names of the boundary patches; each has at least one facet."""
    location: Location
    pos: np.ndarray
    """[n, d] float64 coordinates of the sites."""
    weight: np.ndarray
    """[n] float64 quadrature weights that sum to the measure (to one for a cloud).

    Zero at unused nodes, boundary cells and ghosts, and positive everywhere else.
    """

    @property
    def dimension(self) -> int:
        """The dimension k of the cells."""
        return int(self.simplices.shape[1]) - 1
