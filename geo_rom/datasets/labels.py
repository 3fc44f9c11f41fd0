"""Name the patches of a boundary: from the user's array, the file's own groups, or its shape."""

from collections.abc import Mapping

import numpy as np

from geo_rom.datasets.arrays import PATCH_ARRAY, PATCH_NAMES, GridArrays
from geo_rom.datasets.elements import CELL_DIMENSION
from geo_rom.errors import InputError
from geo_rom.geometry.boundary import Boundary
from geo_rom.geometry.patches import enclosing_set, is_inner, labels_from_nodes

UNLABELLED = "unlabelled"


def patches_of(
    mesh: GridArrays,
    points: np.ndarray,
    boundary: Boundary,
    *,
    array: str | None,
    ids: Mapping[str, int] | None,
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each facet's patch [m], and the patches' sorted names."""
    if not len(boundary.facets):
        return np.empty(0, np.int64), ()
    if array is not None:
        code, names = _labelled(mesh, points, boundary, array, ids)
        if all(names[index] == UNLABELLED for index in np.unique(code)):
            raise InputError(
                f"array '{array}' labels no part of the boundary. Name an array that labels "
                "boundary cells or boundary points, with the values given for the patches."
            )
        return _sorted(code, names)
    if PATCH_ARRAY in mesh.cell_data and PATCH_NAMES in mesh.field_data:
        ids = {str(name): index + 1 for index, name in enumerate(mesh.field_data[PATCH_NAMES])}
        code, names = _sorted(*_labelled(mesh, points, boundary, PATCH_ARRAY, ids))
        if names != (UNLABELLED,):
            return code, names
    return _sorted(is_inner(points, boundary.facets).astype(np.int64), ("outer", "inner"))


def _sorted(code: np.ndarray, names: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Renumber the codes by the sorted names that are in use."""
    used = tuple(sorted({names[index] for index in np.unique(code)}))
    return np.array([used.index(name) if name in used else -1 for name in names])[code], used


def _labelled(
    mesh: GridArrays,
    points: np.ndarray,
    boundary: Boundary,
    array: str,
    ids: Mapping[str, int] | None,
) -> tuple[np.ndarray, tuple[str, ...]]:
    lower = np.flatnonzero(CELL_DIMENSION[mesh.types] < boundary.facets.shape[1])
    if array in mesh.point_data and not (array in mesh.cell_data and len(lower)):
        nodes = np.unique(boundary.facets)
        code = np.zeros(len(points), np.int64)
        code[nodes], names = _encoded(array, mesh.point_data[array][nodes], ids)
        return labels_from_nodes(points, boundary.facets, code), names
    if array not in mesh.cell_data:
        present = ", ".join([*mesh.cell_data, *mesh.point_data]) or "none"
        raise InputError(f"it has no array '{array}' to label patches. Its arrays: {present}.")
    code, names = _encoded(array, mesh.cell_data[array][lower], ids)
    # Where patches overlap, the one with fewer cells comes first and wins.
    order = np.argsort(np.bincount(code)[code], kind="stable")
    order = order[code[order] > 0]
    lower, code = lower[order], code[order]
    # Each labelled face is a set of nodes, and so are all vertices with one label together.
    sets = np.where(
        CELL_DIMENSION[mesh.types[lower]] == 0, len(lower) + code, np.arange(len(lower))
    )
    cells = mesh.cells.take(lower)
    found = enclosing_set(points, boundary, cells.values, np.repeat(sets, cells.sizes))
    return np.concatenate([code, np.arange(len(names)), [0]])[found], names


def _encoded(
    array: str, values: np.ndarray, ids: Mapping[str, int] | None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Labels as indices into names, of which the first is for what has no label."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
    if values.size != len(values) or (values.dtype.kind == "f" and (values % 1).any()):
        raise InputError(
            f"array '{array}' cannot label patches. Name one that holds whole numbers."
        )
    distinct, inverse = np.unique(values.ravel(), return_inverse=True)
    if ids:
        name_of = {value: name for name, value in ids.items()}
    else:
        text = values.dtype.kind in "US"
        name_of = {value: str(value if text else int(value)) for value in distinct if value}
    names = (UNLABELLED, *(name_of.get(value, UNLABELLED) for value in distinct))
    known = np.array([value in name_of for value in distinct], bool)
    return np.where(known[inverse], inverse + 1, 0), names
