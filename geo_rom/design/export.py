"""A model as an ONNX graph, traced from its modules, and the inputs that the graph takes."""

import contextlib
import json
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from geo_rom.errors import InputError
from geo_rom.files import atomic_path
from geo_rom.models.batch import Sites
from geo_rom.surrogate import Surrogate, placement
from geo_rom.surrogate.band import member_fields

_INPUTS = ("points", "features", "stencil", "share", "parameters", "time")


class _Graph(nn.Module):
    """The named inputs to each field [T, n, c], and then to the bounds of any band."""

    def __init__(self, rom: Surrogate, names: list[str]) -> None:
        super().__init__()
        self.members, self.rom, self.names = nn.ModuleList(rom.members), rom, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        rom, given = self.rom, dict(zip(self.names, tensors, strict=True))
        points, split = given["points"], len(rom.record.schema.physical)
        mu, xi = given["parameters"][None, :split], given["parameters"][None, split:]
        features = given["features"] if "features" in given else points[:, :0].float()
        node = torch.arange(points.shape[0]) if "stencil" in given else None
        basis = rom.basis(Sites(points, features, xi, node=node))
        time = given["time"] if "time" in given else points.new_zeros(1)
        coefficients = rom.coefficients(time[None], mu, xi)[0]
        fields = member_fields(rom, basis, coefficients)
        if node is not None:
            fields = (fields[:, :, given["stencil"]] * given["share"][..., None]).sum(dim=3)
        mean = rom.offset + fields.mean(dim=0)
        parts = [mean]
        if rom.band:
            width = rom.band.around(fields)
            parts += [mean - width, mean + width]
        sizes = list(rom.record.schema.fields.values())
        return tuple(field for part in parts for field in part.split(sizes, dim=2))


def export_onnx(rom: Surrogate, path: str | os.PathLike[str]) -> None:
    """Write one file that takes physical units, any number of points and any number of times."""
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError("Export needs ONNX. Run `pip install '.[onnx]'` in geo-rom's folder.")
    record, schema, sizes = rom.record, rom.record.schema, rom.members[0].sizes
    free, rows = torch.export.Dim, sizes.shared_sites or 5
    along = {} if sizes.shared_sites else {0: free("n")}
    inputs = {"points": (torch.zeros(rows, sizes.coordinates, dtype=torch.float64), along)}
    if rom.reads_boundary:
        inputs["features"] = torch.zeros(rows, sizes.features), along
    if sizes.shared_sites:
        stencils = {0: free("n"), 1: free("k")}
        inputs["stencil"] = torch.zeros(5, 3, dtype=torch.int64), stencils
        inputs["share"] = torch.zeros(5, 3), stencils
    inputs["parameters"] = torch.ones(len(record.ranges), dtype=torch.float64), {}
    if schema.unsteady:
        inputs["time"] = torch.zeros(7, dtype=torch.float64), {0: free("T")}
    suffixes = ("", "_lower", "_upper") if rom.band else ("",)
    outputs: list[str] = []
    for name in (field + suffix for suffix in suffixes for field in schema.fields):
        while name in (*_INPUTS, *outputs):
            name += "_"
        outputs.append(name)
    examples, shapes = zip(*inputs.values(), strict=True)
    with atomic_path(path) as scratch:
        with _quiet(), torch.no_grad():
            program = torch.onnx.export(
                _Graph(rom, list(inputs)).eval(),
                examples,
                dynamic_shapes=(shapes,),
                input_names=list(inputs),
                output_names=outputs,
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        facts = {"parameters": record.ranges, "fields": schema.fields, "axes": schema.axes}
        facts |= {"location": schema.location, "patches": schema.patches, "times": record.times}
        program.model.metadata_props.update({key: json.dumps(facts[key]) for key in facts})
        for node in program.model.graph:
            node.metadata_props.clear()  # Stack traces, with the paths of this computer.
        program.save(scratch, external_data=False)


def onnx_inputs(
    rom: Surrogate, mesh: Any, parameters: Mapping[str, float], *, time: Any = None
) -> dict[str, np.ndarray]:
    """The arrays with which the exported graph gives what `predict` does for these arguments."""
    from geo_rom.surrogate.bound import BoundSurrogate

    record, values = rom.record, rom.record.checked(parameters)
    inputs = {
        "parameters": record.vector(values, record.ranges),
        "time": record.checked_times(time),
    }
    if not record.schema.unsteady:
        del inputs["time"]
    bound = BoundSurrogate(rom, mesh, values)
    return placement.graph_inputs(rom, bound.domain, bound.xi, bound.topology) | inputs


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Hide the exporter's notes on its own internals."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
