"""Evaluating a model's basis on one geometry, a bounded number of points at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from geo_rom.datasets.trajectory import Schema, Trajectory
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain
from geo_rom.geometry.features import BoundaryFeatures, feature_columns
from geo_rom.models.batch import Sites

if TYPE_CHECKING:
    from geo_rom.surrogate.trained import Surrogate

CHUNK = 2**13
"""Points that go through the network at once: their activations stay in the processor's cache."""

Rows = slice | np.ndarray
Placement = Callable[[Rows], Tensor]
"""From some of a geometry's sites to the basis there, [rows, c, members × N]."""
Features = Callable[[Rows], Tensor]


def chunks(count: int) -> Iterator[slice]:
    """Slices that cover `count` rows."""
    return (slice(start, start + CHUNK) for start in range(0, count or 1, CHUNK))


def on_domain(rom: "Surrogate", domain: Domain, xi: np.ndarray, topology: str) -> Placement:
    """The basis at all sites of a mesh, those with no weight included."""
    _check_space(rom.record.schema, domain.axes)
    used = domain.weight > 0
    if _is_foreign(rom, domain.pos, used, xi, topology):
        return _interpolated(rom, domain.pos, xi, used)
    domain, node = _as_trained(rom, domain)
    return _direct(rom, domain.pos, _features(rom, domain), xi, node)


def on_case(rom: "Surrogate", case: Trajectory, schema: Schema, xi: np.ndarray) -> Placement:
    """The basis at the sites of a case of a data set with that schema, from cached features."""
    _check_space(rom.record.schema, schema.axes)
    used = np.ones(len(case.pos), dtype=bool)
    if _is_foreign(rom, case.pos, used, xi, case.topology):
        return _interpolated(rom, case.pos, xi, used)
    columns = np.arange(0)
    if rom.reads_boundary:
        _check_boundary(rom.record.schema, schema.boundary, schema.patches)
        columns = feature_columns(len(schema.axes), schema.patches, rom.record.schema.patches)

    def features(rows: Rows) -> Tensor:
        return torch.from_numpy(case.x[rows].take(columns, axis=1))

    return _direct(rom, case.pos, features, xi, np.arange(len(used)))


def graph_inputs(
    rom: "Surrogate", domain: Domain, xi: np.ndarray, topology: str
) -> dict[str, np.ndarray]:
    """What `on_domain` feeds the networks, and how it interpolates, for an exported model."""
    _check_space(rom.record.schema, domain.axes)
    used, inputs = domain.weight > 0, {}
    if rom.record.topology is not None:
        matrix = sparse.eye_array(used.sum(), format="csr")
        nearest = _nearest_used(domain.pos, used)
        if _is_foreign(rom, domain.pos, used, xi, topology):
            from geo_rom.geometry.interpolation import interpolation_matrix

            assert rom.shape is not None
            targets, domain = domain.pos[used], rom.shape.domain(xi)
            matrix, used = interpolation_matrix(domain, targets), domain.weight > 0
        sizes = np.diff(matrix.indptr)
        filled = np.arange(sizes.max()) < sizes[:, None]
        stencil, share = np.zeros(filled.shape, np.int64), np.zeros(filled.shape, np.float32)
        stencil[filled], share[filled] = matrix.indices, matrix.data
        inputs = {"stencil": stencil[nearest], "share": share[nearest]}
    domain, rows = _as_trained(rom, domain)[0], used if inputs else slice(None)
    if rom.reads_boundary:
        inputs["features"] = _features(rom, domain)(rows).numpy()
    return {"points": domain.pos[rows], **inputs}


def _as_trained(rom: "Surrogate", domain: Domain) -> tuple[Domain, np.ndarray | None]:
    """Move sites with no weight, such as boundary cells, to the nearest that training could see.

    Also returns each site's number among those, unless a basis has no use for it.
    """
    if rom.record.topology is None and domain.location == "point":
        return domain, None
    used = domain.weight > 0
    node = _nearest_used(domain.pos, used)
    return domain if used.all() else replace(domain, pos=domain.pos[used][node]), node


def _is_foreign(
    rom: "Surrogate", pos: np.ndarray, used: np.ndarray, xi: np.ndarray, topology: str
) -> bool:
    """Whether the basis is tied to a shared mesh, and this is another."""
    if rom.record.topology is None:
        return False
    same = topology == rom.record.topology and used.sum() == rom.members[0].sizes.shared_sites
    if rom.members[0].architecture.model == "cga":
        assert rom.shape is not None
        return not (same and rom.shape.matches(pos[used], xi))
    if same and rom.shape is not None and not rom.record.schema.dimension:
        # A cloud has no connectivity, so only its positions can show that the points correspond.
        same = rom.shape.matches(pos[used], xi)
    if not same:
        raise InputError(
            "A POD model predicts only on meshes with the connectivity it was trained on, and this "
            "mesh has another. Train with --model cga, which predicts on any mesh."
        )
    return False


def _direct(
    rom: "Surrogate", pos: np.ndarray, features: Features, xi: np.ndarray, node: np.ndarray | None
) -> Placement:
    @torch.no_grad()
    def basis(rows: Rows) -> Tensor:
        numbers = None if node is None else torch.tensor(node[rows])
        return rom.basis(
            Sites(torch.tensor(pos[rows]), features(rows), torch.tensor(xi)[None], node=numbers)
        )

    return basis


def _interpolated(rom: "Surrogate", pos: np.ndarray, xi: np.ndarray, used: np.ndarray) -> Placement:
    """Evaluate on the mesh that the model carries, where it was trained, and interpolate."""
    from geo_rom.geometry.interpolation import Interpolation

    assert rom.shape is not None and rom.record.topology is not None
    carried = rom.shape.domain(xi)
    own = on_domain(rom, carried, xi, rom.record.topology)
    values = torch.cat([own(rows) for rows in chunks(len(carried.pos))])
    values = values[torch.from_numpy(carried.weight > 0)]
    targets = pos if used.all() else pos[used][_nearest_used(pos, used)]
    matrix, table = Interpolation(carried, targets), values.flatten(1).numpy()
    numbers = np.arange(len(pos))

    def basis(rows: Rows) -> Tensor:
        block = matrix.rows(numbers[rows]).astype(table.dtype) @ table
        return torch.from_numpy(block).unflatten(1, values.shape[1:])

    return basis


def _nearest_used(pos: np.ndarray, used: np.ndarray) -> np.ndarray:
    """For each site, the number among the used sites of the nearest one."""
    from scipy.spatial import KDTree

    numbers = np.cumsum(used) - 1
    if not used.all():
        numbers[~used] = KDTree(pos[used]).query(pos[~used])[1]
    return numbers


def _features(rom: "Surrogate", domain: Domain) -> Features:
    if not rom.reads_boundary:
        return lambda rows: torch.zeros(len(domain.pos[rows]), 0)
    _check_boundary(rom.record.schema, len(domain.facets) > 0, domain.patches)
    features = BoundaryFeatures(domain, rom.record.schema.patches)
    return lambda rows: features(torch.tensor(domain.pos[rows]))


def _check_space(schema: Schema, axes: Sequence[int]) -> None:
    if tuple(axes) != schema.axes:
        have, want = ("".join("xyz"[axis] for axis in own) for own in (axes, schema.axes))
        raise InputError(
            f"The mesh extends in {have}, and the model was trained on meshes in {want}. "
            "Give a mesh in the same coordinates."
        )


def _check_boundary(schema: Schema, boundary: bool, patches: Sequence[str]) -> None:
    if not boundary:
        raise InputError(
            "The model reads the shape from the mesh's boundary, and this mesh has none. "
            "Give a mesh with cells, not bare points."
        )
    if missing := [name for name in schema.patches if name not in patches]:
        raise InputError(
            f"The mesh lacks the boundary patches {', '.join(missing)}; it has "
            f"{', '.join(patches)}. Label its boundary as in the training meshes."
        )
