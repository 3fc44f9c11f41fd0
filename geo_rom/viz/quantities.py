"""The scalars that can be coloured: of the prediction, the truth, their difference or the basis."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from geo_rom.errors import ExtrapolationWarning, InputError
from geo_rom.surrogate.evaluation import field_columns
from geo_rom.viz.body import Body

if TYPE_CHECKING:
    from geo_rom.datasets.dataset import MeshDataset
    from geo_rom.datasets.trajectory import Schema
    from geo_rom.surrogate import Surrogate

COLOURS = {
    "prediction": "viridis",
    "truth": "viridis",
    "error": "magma",
    "band": "magma",
    "basis": "RdBu_r",
}


@dataclass(frozen=True)
class Channel:
    """One component of a field, or the magnitude of several."""

    name: str
    columns: range

    @property
    def label(self) -> str:
        """What a colour bar says."""
        return self.name if len(self.columns) == 1 else f"{self.name} magnitude"

    def of(self, values: np.ndarray) -> np.ndarray:
        """[...] from [..., c]. Applied to a difference, its absolute value is the error."""
        part = values[..., self.columns.start : self.columns.stop]
        return part[..., 0] if len(self.columns) == 1 else np.linalg.norm(part, axis=-1)


def channels(schema: "Schema", *, components: bool = True) -> list[Channel]:
    """Each field, followed by its components as velocity[0], velocity[1] and so on."""
    found, start = [], 0
    for name, size in schema.fields.items():
        found.append(Channel(name, range(start, start + size)))
        if components and size > 1:
            found += [Channel(f"{name}[{i}]", range(start + i, start + i + 1)) for i in range(size)]
        start += size
    return found


def channel_named(schema: "Schema", name: str) -> Channel:
    """One of `channels`."""
    known = {channel.name: channel for channel in channels(schema)}
    if name not in known:
        raise InputError(f"The model has no field {name}. Choose {', '.join(known)}.")
    return known[name]


def limits(quantity: str, *arrays: np.ndarray) -> tuple[float, float]:
    """A colour range that holds all the values: from zero for errors, and symmetric for a basis."""
    ends = [float(end) for array in arrays if array.size for end in (array.min(), array.max())]
    low, high = min(ends, default=0.0), max(ends, default=0.0)
    if quantity == "basis":
        high = max(-low, high) or 1.0
        return -high, high
    low = 0.0 if quantity in ("error", "band") else low
    return low, high if high > low else low + (abs(low) or 1.0)


@contextmanager
def quietly() -> Iterator[None]:
    """Simulated cases lie a little outside the trained ranges, which is no cause for a warning."""
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        yield


class Comparison:
    """One case of a data set, with the model bound to its mesh."""

    def __init__(self, rom: "Surrogate", data: "MeshDataset", case: int | str) -> None:
        self.rom, self.data, self.number = rom, data, _number(data, case)
        self.case = data.cases[self.number]
        own = data.parameters(self.number)
        names = list(rom.record.ranges)
        self.parameters = dict(zip(names, rom.record.vector(own, names).tolist(), strict=True))
        with quietly():
            self.bound = rom.bind(data.mesh(self.number), self.parameters)

    @cached_property
    def body(self) -> Body:
        """The case's geometry."""
        return Body(self.bound.domain, self.bound.mesh)

    def step(self, time: float | None) -> int:
        """The saved step nearest to a time, or the last."""
        if time is None:
            return len(self.case.times) - 1
        return int(abs(self.case.times - self.rom.record.checked_times(time)[0]).argmin())

    def truth(self, step: int) -> np.ndarray:
        """[n, c] as the model orders them, and zero at sites that no cell uses."""
        columns = field_columns(self.rom.record.schema, self.data.schema)
        values = np.zeros((len(self.bound.domain.pos), len(columns)), np.float32)
        values[self.bound.domain.weight > 0] = self.case.y[:, step][:, columns]
        return values

    def prediction(self, step: int) -> np.ndarray:
        """[n, c]"""
        with quietly():
            return self.bound.values(time=self.time(step))[0]

    def time(self, step: int) -> float | None:
        """None for a steady model."""
        return float(self.case.times[step]) if self.rom.record.schema.unsteady else None

    def three(self, step: int, channel: Channel) -> dict[str, np.ndarray]:
        """The truth, the prediction and the error, each [n]."""
        truth, prediction = self.truth(step), self.prediction(step)
        return {
            "truth": channel.of(truth),
            "prediction": channel.of(prediction),
            "error": abs(channel.of(prediction - truth)),
        }


def _number(data: "MeshDataset", case: int | str) -> int:
    names = [own.name for own in data.cases]
    if not names:
        raise InputError("There is no case in this split. Try --split all.")
    if case in names:
        return names.index(str(case))
    if not str(case).isdecimal() or int(case) >= len(names):
        raise InputError(
            f"There is no case {case} in this split. Give a number from 0 to {len(names) - 1}, "
            f"or a file such as {names[0]}."
        )
    return int(case)
