"""Finding the reference domain of a data set, and carrying values there."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyvista as pv

from geo_rom.cases import Case, case_of_folder
from geo_rom.cases.case import middle
from geo_rom.datasets.dataset import MeshDataset
from geo_rom.datasets.meshes import domain_of
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain
from geo_rom.geometry.morph import Morph
from geo_rom.viz.body import Body
from geo_rom.viz.quantities import Comparison

MorphOf = Callable[[Mapping[str, float]], Morph]
_AVERAGED = 200
_CELLS = {1: pv.CellType.LINE, 2: pv.CellType.TRIANGLE, 3: pv.CellType.TETRA}


def generator_of(data: MeshDataset) -> Case | None:
    """The built-in case that made the data set, if there is one and NGSolve is installed."""
    try:
        return case_of_folder(data.root) if data.root else None
    except InputError:
        return None


def morphed_back(
    shown: list[Comparison], tables: list[np.ndarray], morph: MorphOf | None
) -> list[tuple[Body, np.ndarray]]:
    """Each case's values [n, ...] on the reference domain, or nothing if no map is known."""
    first = shown[0]
    cases = first.data.cases
    if morph is None and first.body.dimension and len({case.topology for case in cases}) == 1:
        some = range(min(len(cases), _AVERAGED))
        nodes = np.asarray(sum(first.data.domain(case).nodes for case in some)) / len(some)
        if not _tangled(first.bound.domain, nodes):
            mean = Body(replace(first.bound.domain, nodes=nodes), first.bound.mesh)
            return [(mean, table) for table in tables]
    morph = morph or _known_morph(first)
    if morph is None:
        warnings.warn(
            "The meshes share no connectivity and no map between them is known, so the basis is "
            "drawn on each geometry only. geo_rom.viz.basis takes your own map as `morph`.",
            stacklevel=3,
        )
        return []
    found = []
    for own, table in zip(shown, tables, strict=True):
        carry = morph(own.parameters)
        # The values go to the reference's nodes, whatever sites they came from.
        corners, points = carry.reference.simplices, np.zeros((len(carry.nodes), 3))
        points[:, carry.reference.axes] = carry.reference.nodes
        grid = pv.UnstructuredGrid({_CELLS[carry.reference.dimension]: corners}, points)
        nodal = Morph(domain_of(grid), carry.nodes)
        found.append((Body(nodal.reference, grid), nodal.pull_back(table, own.bound.domain)))
    return found


def _tangled(domain: Domain, nodes: np.ndarray) -> bool:
    """Whether moving the nodes there folds the mesh, as when equal cells are mere coincidence."""
    try:
        Morph(domain, nodes)
    except InputError:
        return True
    return False


def _known_morph(first: Comparison) -> MorphOf | None:
    record, shape = first.rom.record, first.rom.shape
    if shape is not None and first.body.dimension:

        def at(parameters: Mapping[str, float]) -> Domain:
            return shape.domain(record.vector(parameters, record.schema.geometric))

        return lambda parameters: Morph.between(at(middle(record.ranges)), at(parameters))
    case = generator_of(first.data)
    move = getattr(case, "morph", None)
    if case is None or move is None:
        return None
    domain = domain_of(case.shape(middle(case.geometric)))
    return lambda parameters: Morph.from_map(domain, partial(move, xi=parameters))
