"""Comparing a surrogate with the cases of a data set, from the cache alone."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from geo_rom import metrics
from geo_rom.datasets.fraction import subset
from geo_rom.datasets.trajectory import Schema
from geo_rom.errors import InputError
from geo_rom.surrogate import placement

if TYPE_CHECKING:
    from geo_rom.datasets.dataset import MeshDataset
    from geo_rom.surrogate.trained import Surrogate

_VALUES_AT_ONCE = 2**20

Part = tuple[Tensor, Tensor, Tensor, Tensor]


def case_parts(rom: "Surrogate", data: "MeshDataset", fraction: float) -> Iterator[Iterator[Part]]:
    """For each case, its pieces as (basis, coefficients, truth [n, T, c], weight)."""
    record = rom.record
    if not len(data):
        raise InputError("There are no cases to evaluate. Choose another split, or add cases.")
    if data.schema.unsteady and not record.schema.unsteady:
        raise InputError(
            'The model is steady, and the cases are time series. Put steps = "last" in '
            "geo-rom.toml to compare their last steps."
        )
    data = data.timed() if record.schema.unsteady else data
    columns = field_columns(record.schema, data.schema)
    for number, case in enumerate(data.cases):
        parameters = data.parameters(number)
        mu = record.vector(parameters, record.schema.physical)
        xi = record.vector(parameters, record.schema.geometric)
        with torch.no_grad():
            inputs = (torch.tensor(part)[None] for part in (case.times, mu, xi))
            coefficients = rom.coefficients(*inputs)[0]
        basis = placement.on_case(rom, case, data.schema, xi)
        sites = subset(case, fraction, record.seed)
        sites = np.arange(len(case.pos)) if sites is None else sites
        size = min(placement.CHUNK, max(1, _VALUES_AT_ONCE // case.y[0].size))
        yield (
            (
                basis(rows),
                coefficients,
                torch.from_numpy(case.y[rows].take(columns, axis=2)),
                torch.from_numpy(case.weight[rows]),
            )
            for rows in np.split(sites, range(size, len(sites), size))
        )


def case_sums(
    rom: "Surrogate",
    data: "MeshDataset",
    fraction: float = 1.0,
    watch: Callable[[Tensor, Tensor, Tensor], None] | None = None,
) -> list[Tensor]:
    """`metrics.error_sums` of each case. `watch` sees each basis, coefficients and error."""

    def sums(basis: Tensor, coefficients: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
        prediction = rom.lift(basis, coefficients).transpose(0, 1)
        if watch:
            watch(basis, coefficients, prediction - truth)
        return metrics.error_sums(prediction, truth, weight)

    cases = case_parts(rom, data, fraction)
    return [metrics.merge_sums([sums(*part) for part in parts]) for parts in cases]


def field_columns(model: Schema, data: Schema) -> np.ndarray:
    """Where the model's components lie among the data's."""
    for name, components in model.fields.items():
        if data.fields.get(name) != components or data.location != model.location:
            raise InputError(
                f"The model predicts {name} as {model.location} data of {components} components, "
                f"and the data set has {data.fields} as {data.location} data. "
                "Open it with the model's fields."
            )
    return np.concatenate([data.columns(name) for name in model.fields])
