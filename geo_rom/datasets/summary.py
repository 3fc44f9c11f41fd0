"""The facts about a data set that `geo-rom inspect` prints."""

from typing import Any

import numpy as np

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.datasets.splits import SPLITS


def summarise_dataset(data: MeshDataset) -> dict[str, Any]:
    """Plain values, fit for JSON. A pair is a smallest and a largest value over the cases."""
    cases, schema = data.cases, data.schema
    values = [data.parameters(i) for i in range(len(cases))]
    inputs = [name for name in values[0] if name not in schema.constants]
    times = np.concatenate([case.times for case in cases])
    return {
        "cases": len(cases),
        "snapshots": len(data),
        "geometries": len(set(data.groups)),
        "parameters": {name: _span([row[name] for row in values]) for name in inputs},
        "geometric": list(schema.geometric),
        "linear": list(data.linear),
        "constants": schema.constants,
        "ignored_columns": data.ignored,
        "fields": schema.fields,
        "location": schema.location,
        "dimension": schema.dimension,
        "points": _span([len(case.pos) for case in cases]),
        "time_range": _span(times.tolist()) if schema.unsteady else None,
        "patches": list(schema.patches),
        "splits": {name: len(data.split(name).groups) for name in SPLITS},
        "drawn": [name for name in SPLITS if name in data.drawn],
    }


def _span(values: list[Any]) -> list[Any]:
    return [min(values), max(values)]
