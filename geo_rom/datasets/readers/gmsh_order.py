"""Where Gmsh keeps each node of a VTK cell."""

from functools import cache

import numpy as np
from pyvista import CellType

from geo_rom.datasets.elements import reference_cell

_HEXAHEDRON = [*range(9), 11, 13, 9, 16, 18, 19, 17, 10, 12, 14, 15]
_WEDGE = [*range(7), 9, 7, 12, 14, 13, 8, 10, 11]
_PYRAMID = [*range(6), 8, 10, 6, 7, 9, 11, 12]
_QUADRATIC = {
    "tetra10": [*range(8), 9, 8],
    "hexahedron20": _HEXAHEDRON,
    "hexahedron27": [*_HEXAHEDRON, 22, 23, 21, 24, 20, 25, 26],
    "wedge15": _WEDGE,
    "wedge18": [*_WEDGE, 15, 17, 16],
    "pyramid13": _PYRAMID,
    "pyramid14": _PYRAMID,
}
# Each shape's corners; its edges and faces by their corners; and how much its order drops inside.
_SHAPES = {
    "triangle": ("00 10 01", "01 12 20", 3),
    "quad": ("00 10 11 01", "01 12 23 30", 2),
    "tetra": ("000 100 010 001", "01 12 20 30 32 31 021 013 032 312", 4),
    "hexahedron": (
        "000 100 110 010 001 101 111 011",
        "01 03 04 12 15 23 26 37 45 47 56 67 0321 0154 0473 1265 2376 4567",
        2,
    ),
}
_LAGRANGE = {
    "quad": CellType.LAGRANGE_QUADRILATERAL,
    "tetra": CellType.LAGRANGE_TETRAHEDRON,
    "hexahedron": CellType.LAGRANGE_HEXAHEDRON,
}


@cache
def vtk_order(name: str, size: int) -> tuple[str, list[int]]:
    """meshio's name for the cell that VTK gets, and the columns of Gmsh's nodes that make it."""
    shape = name.rstrip("0123456789")
    if name in _QUADRATIC or shape not in _LAGRANGE or size < 16:
        return name.replace("pyramid14", "pyramid13"), _QUADRATIC.get(name, list(range(size)))
    order = next(order for order in range(3, 11) if len(_lattice(shape, order)) == size)
    column = {tuple(node): index for index, node in enumerate(_lattice(shape, order))}
    cell = reference_cell(_LAGRANGE[shape], size)
    nodes = np.reshape(cell.GetParametricCoords(), (size, 3))[:, : cell.GetCellDimension()]
    return f"VTK_{_LAGRANGE[shape].name}", [column[tuple(node)] for node in np.rint(nodes * order)]


def _digits(words: str) -> list[list[int]]:
    return [list(map(int, word)) for word in words.split()]


def _lattice(shape: str, order: int) -> np.ndarray:
    """[nodes, k] integer coordinates in Gmsh's order: corners, edges, faces, then the inside."""
    corners = np.array(_digits(_SHAPES[shape][0]))
    if order <= 0:
        return corners[: int(order == 0)]
    nodes = [corners * order]
    for part in _digits(_SHAPES[shape][1]):
        start, axes = corners[part[0]], corners[[part[1], part[-1]]] - corners[part[0]]
        if len(part) == 2:
            inside = np.arange(1, order)[:, None]
        else:
            face = "triangle" if len(part) == 3 else "quad"
            inside = 1 + _lattice(face, order - _SHAPES[face][2])
        nodes.append(start * order + inside @ axes[: inside.shape[1]])
    return np.concatenate([*nodes, 1 + _lattice(shape, order - _SHAPES[shape][2])])
