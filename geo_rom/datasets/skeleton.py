"""A mesh less its coordinates and fields, as named plain arrays for a cache or a model file."""

from typing import Any

import numpy as np

from geo_rom.datasets.arrays import DEGREES, PATCH_ARRAY, PATCH_NAMES, Arrays, GridArrays, Ragged
from geo_rom.geometry.domain import Domain

_LISTS = ("cells", "faces", "cell_faces")
_DATA = ("point_data", "cell_data", "field_data")


def skeleton_of(mesh: GridArrays, domain: Domain, patch_array: str | None) -> Arrays:
    """The cells, the arrays that label them, and one point, which fixes a flat mesh's plane."""
    first = domain.simplices[0, 0] if len(domain.simplices) else 0
    arrays = {"point": mesh.points[first].astype(np.float64), "types": mesh.types}
    for name in _LISTS:
        if rows := getattr(mesh, name):
            for part, values in (("sizes", rows.sizes), ("values", rows.values)):
                arrays[f"{name}/{part}"] = values.astype(np.min_scalar_type(values.max(initial=0)))
    for place in _DATA:
        for name, values in getattr(mesh, place).items():
            if name in (patch_array, PATCH_ARRAY, PATCH_NAMES, DEGREES, "vtkGhostType"):
                arrays[f"{place}/{name}"] = np.asarray(values)
    return arrays


def fleshed_out(skeleton: Arrays, domain: Domain) -> GridArrays:
    """The mesh with those cells at the nodes of `domain`."""
    points = np.tile(skeleton["point"], (len(domain.nodes), 1))
    points[:, domain.axes] = domain.nodes
    parts: dict[str, Any] = {}
    for key, values in skeleton.items():
        group, _, name = key.partition("/")
        parts.setdefault(group, {})[name] = values.copy()
    held: dict[str, Any] = {
        name: Ragged.of_sizes(parts[name]["sizes"], parts[name]["values"].astype(np.int64))
        for name in _LISTS
        if name in parts
    }
    held |= {place: parts[place] for place in _DATA if place in parts}
    return GridArrays(points, skeleton["types"].copy(), **held)
