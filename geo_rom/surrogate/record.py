"""What a model knows of its data and its training, and how it reads parameters by name."""

import hashlib
import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from geo_rom.datasets.options import match_name
from geo_rom.datasets.trajectory import Schema
from geo_rom.errors import ExtrapolationWarning, InputError
from geo_rom.team import ALONE, Team

if TYPE_CHECKING:
    from geo_rom.datasets.dataset import MeshDataset


@dataclass(frozen=True, kw_only=True)
class Record:
    """Plain data, stored in the model file as JSON."""

    schema: Schema
    ranges: dict[str, tuple[float, float]]
    """The least and greatest training value of each parameter."""
    times: tuple[float, ...]
    """The steps that a prediction has by default; (0,) for a steady model."""
    time_range: tuple[float, float]
    topology: str | None
    """The connectivity that all cases share, if the basis is tied to it."""
    seen: dict[str, list[str]]
    """`keys` of the cases in "train" and "val", so that no test ever includes them."""
    ties: dict[str, Any] | None = None
    """The parameters that move together in the training cases: see `ties_of`."""
    seed: int = 0
    steps: int = 0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    """member, step, seconds, loss and validation (error) at each validation."""

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict` and a trip through JSON."""
        ranges = with_tuples(stored["ranges"])
        times = with_tuples({key: stored[key] for key in ("times", "time_range")})
        schema = Schema(**with_tuples(stored["schema"]))
        fields: dict[str, Any] = stored | times | {"schema": schema, "ranges": ranges}
        return cls(**fields)

    def trained(self, history: list[dict[str, float]]) -> Self:
        """The record with a training history, and the steps and seconds of all its members."""
        ends = {entry["member"]: entry for entry in history}.values()
        steps, seconds = (sum(entry[key] for entry in ends) for key in ("step", "seconds"))
        return replace(self, history=history, steps=int(steps), seconds=seconds)

    def keys(self, data: "MeshDataset", team: Team = ALONE) -> list[str]:
        """A digest of each case's ξ; where nothing is geometric, of its μ and some points."""
        names, cases = self.schema.geometric or self.schema.physical, data.cases

        def identity(number: int) -> np.ndarray:
            values, pos = self.vector(data.parameters(number), names), cases[number].pos
            if not self.schema.geometric:
                values = np.append(values, pos[:: max(1, len(pos) // 64)])
            return values.astype(np.float32) + 0

        return [hashlib.sha256(own.data).hexdigest()[:12] for own in team.gather(cases, identity)]

    def vector(self, parameters: Mapping[str, float], names: Iterable[str]) -> np.ndarray:
        """The values of `names`, in their order."""
        others = parameters.keys() - self.ranges.keys() - self.schema.constants.keys()
        spelled = {n: n if n in parameters else match_name(n, others) or "" for n in names}
        if missing := [name for name, own in spelled.items() if not own]:
            raise InputError(
                f"The model needs a value for {', '.join(missing)}. "
                f"Its parameters are {', '.join(self.ranges)}."
            )
        return np.array([parameters[own] for own in spelled.values()], dtype=np.float64)

    def checked(self, parameters: Mapping[str, Any]) -> dict[str, float]:
        """Parameters as numbers. Refuses unknown names, and reports values outside the ranges."""
        known = self.ranges | {name: (at, at) for name, at in self.schema.constants.items()}
        if unknown := [str(name) for name in parameters if name not in known]:
            raise InputError(
                f"The model has no parameter {', '.join(unknown)}. "
                f"Its parameters are {', '.join(self.ranges) or 'none'}."
            )
        values = {name: _number(name, value) for name, value in parameters.items()}
        for name, value in values.items():
            _report(name, value, *known[name])
        return values

    def checked_times(self, time: Any) -> np.ndarray:
        """[T] times from one, several or none (which means all of the default steps)."""
        if time is None:
            return np.array(self.times)
        if not self.schema.unsteady:
            raise InputError("This model is steady, so it takes no time. Leave the time out.")
        times = np.array([_number("time", value) for value in np.ravel(time)])
        if not len(times):
            raise InputError("The list of times is empty. Give at least one.")
        for value in {times.min(), times.max()}:
            _report("time", value, *self.time_range)
        return times


def with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    """A dictionary from JSON, with its lists as tuples again."""
    return {key: tuple(item) if isinstance(item, list) else item for key, item in stored.items()}


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} is {value!r}. Give a finite number, such as 0.25.")
    return number


def _report(name: str, value: float, low: float, high: float) -> None:
    slack = 1e-6 * max(abs(low), abs(high))
    if not low - slack <= value <= high + slack:
        message = f"{name} = {value:g} is outside the trained range, {low:g} to {high:g}."
        warnings.warn(ExtrapolationWarning(message), stacklevel=4)
