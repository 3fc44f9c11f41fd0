"""Quantities over many designs, their Sobol indices, and their gradients at one."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from geo_rom.design.quantities import Wanted
from geo_rom.design.space import MAX_DESIGNS, Bounds, Space
from geo_rom.design.study import Study
from geo_rom.errors import InputError
from geo_rom.progress import progress_bar
from geo_rom.surrogate import Surrogate

Columns = dict[str, np.ndarray]


def sample(
    rom: Surrogate,
    count: int,
    *,
    fixed: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    box: bool = False,
    seed: int = 0,
) -> Columns:
    """A Sobol sample of the trained ranges, as a column for each parameter. See `Space`."""
    space = Space(rom.record, fixed, bounds, box)
    return dict(zip(space.names, space.designs(space.sample(count, seed)).T, strict=True))


def sweep(
    rom: Surrogate,
    quantities: Sequence[Wanted],
    designs: Mapping[str, Any],
    *,
    mesh: Any = None,
    meshes: Sequence[Any] | None = None,
    progress: bool = False,
) -> Columns:
    """A column for each quantity, from a column or one number for each parameter.

    `mesh` is as for `Study`, and `meshes` gives each design its own. A probe that lies outside
    some of the geometries is NaN for those.
    """
    study, table = Study(rom, quantities, mesh), _table(rom, designs)
    if meshes is None:
        varies = np.ptp(table, axis=0) > 0
        study.check_mesh([name for name, v in zip(rom.record.ranges, varies, strict=True) if v])
    elif mesh is not None or len(meshes) != len(table):
        raise InputError(f"Give either one mesh or a mesh for each of the {len(table)} designs.")
    values = evaluated(study, table, meshes, progress)
    if study.outside and np.isnan(values).all(axis=0).any():
        raise study.outside
    if study.outside:
        missed = np.isnan(values).any(axis=1).sum()
        warnings.warn(f"A probe is outside {missed} of the designs, and NaN there.", stacklevel=2)
    return dict(zip(study.names, values.T, strict=True))


def sensitivity(
    rom: Surrogate,
    quantities: Sequence[Wanted],
    count: int = 256,
    *,
    mesh: Any = None,
    fixed: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    box: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> dict[str, dict[str, dict[str, float]]]:
    """Sobol indices as [quantity]["first_order" or "total_order"][parameter].

    It takes `count` × (free parameters + 2) designs, with `count` rounded up to a power of two.
    """
    from scipy import stats

    study, space = Study(rom, quantities, mesh), Space(rom.record, fixed, bounds, box)
    study.check_mesh(space.free)
    if space.tied.any():
        raise InputError(
            f"Sobol indices need independent parameters, and {space.tied.sum()} move together in "
            f"the training cases, such as {space.names[space.tied.argmax()]}. Fix them with --set."
        )
    size = len(space.free)
    if not 2 <= count <= MAX_DESIGNS // (size + 2) or seed < 0:
        raise InputError(f"Give from 2 to {MAX_DESIGNS // (size + 2):,} samples, and a seed ≥ 0.")
    unit = stats.qmc.Sobol(2 * size, seed=seed).random_base2((count - 1).bit_length())
    a, b = np.split(2 * unit - 1, 2, axis=1)
    # All in one sweep, so that designs which differ only in μ share their geometry.
    u = np.concatenate([[a, b], np.where(np.eye(size, dtype=bool)[:, None], b, a)])
    values = evaluated(study, space.designs(u.reshape(-1, size)), None, progress)
    if study.outside:
        raise study.outside
    blocks = values.reshape(size + 2, len(a), -1).transpose(0, 2, 1)
    outputs = {"f_A": blocks[0], "f_B": blocks[1], "f_AB": blocks[2:]}
    with np.errstate(divide="ignore", invalid="ignore"):
        result = stats.sobol_indices(func=outputs, n=len(a))
    orders = {o: np.reshape(getattr(result, o), (-1, size)) for o in ("first_order", "total_order")}
    return {
        name: {
            o: dict(zip(space.free, rows[i].tolist(), strict=True)) for o, rows in orders.items()
        }
        for i, name in enumerate(study.names)
    }


def gradient(
    rom: Surrogate, quantity: Wanted, parameters: Mapping[str, float], *, mesh: Any = None
) -> tuple[float, dict[str, float]]:
    """A quantity and its derivative in each parameter, in float64.

    With no `mesh`, the geometric derivatives include the motion of the nodes, their weights and
    the boundary features. A given mesh has no known motion, so only the physical ones come back.
    """
    study, record = Study(rom, [quantity], mesh, exact=True), rom.record
    study.check_mesh([])
    row = torch.tensor(record.vector(record.checked(parameters), record.ranges), requires_grad=True)
    value = study(row[None], moving=study.carried)[0, 0] + 0 * row.sum()
    if study.outside:
        raise study.outside
    slopes = dict(zip(record.ranges, torch.autograd.grad(value, row)[0].tolist(), strict=True))
    return value.item(), slopes if study.carried else {n: slopes[n] for n in record.schema.physical}


@torch.no_grad()
def evaluated(
    study: Study, table: np.ndarray, meshes: Sequence[Any] | None, progress: bool
) -> np.ndarray:
    """[designs, quantities] for [designs, p + g], one geometry after another."""
    keys = table[:, len(study.rom.record.schema.physical) :]
    if meshes is not None:
        labels = [
            str(m) if isinstance(m, str) or hasattr(m, "__fspath__") else str(id(m)) for m in meshes
        ]
        keys = np.column_stack([keys, np.unique(labels, return_inverse=True)[1]])
    order = np.lexsort(keys.T) if keys.size else np.arange(len(table))
    groups = np.split(order, 1 + np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)))
    values = np.empty((len(table), len(study.names)))
    with progress_bar(progress and len(groups) > 1) as bar:
        for rows in bar.track(groups, description="Geometries"):
            mesh = None if meshes is None else meshes[rows[0]]
            values[rows] = study(torch.from_numpy(table[rows]), mesh=mesh).numpy()
    return values


def _table(rom: Surrogate, designs: Mapping[str, Any]) -> np.ndarray:
    """[designs, p + g], checked against the model's names and ranges."""
    record = rom.record
    try:
        arrays = np.broadcast_arrays(
            *(np.array(designs[n], float, ndmin=1).ravel() for n in designs)
        )
    except (TypeError, ValueError):
        raise InputError("Give each parameter one number, or one for each design.") from None
    columns = dict(zip(designs, arrays, strict=True))
    if arrays and not 1 <= len(arrays[0]) <= MAX_DESIGNS:
        raise InputError(f"There are {len(arrays[0]):,} designs. Give from 1 to {MAX_DESIGNS:,}.")
    for name, column in columns.items():
        for end in np.unique([column.min(), column.max()]).tolist():
            record.checked({name: end})
    table = record.vector(columns, record.ranges)  # type: ignore[arg-type]
    return table.T if record.ranges else np.empty((1, 0))
