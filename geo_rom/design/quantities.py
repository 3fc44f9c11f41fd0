"""Quantities of interest: how they are written, and what they mean for a model."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from torch import Tensor

from geo_rom.errors import InputError
from geo_rom.surrogate.record import Record

_FORMS = (
    "mean(FIELD), integral(FIELD, PATCH), max(FIELD[0]), min(FIELD, t=all), "
    "probe(FIELD, X, Y, t=1.5), measure() or a parameter's name"
)
_CALL = re.compile(r"(mean|integral|max|min|probe|measure)\s*\((.*)\)", re.DOTALL)


class State(NamedTuple):
    """One design, as a torch function of it sees it: at the n sites of positive weight."""

    fields: dict[str, Tensor]
    """[n] or [n, c] by name. A time-dependent model puts its T steps first."""
    pos: Tensor
    """[n, d]"""
    weight: Tensor
    """[n] quadrature weights"""
    parameters: dict[str, Tensor]
    times: Tensor
    """[T]"""


Function = Callable[[State], Tensor]


@dataclass(frozen=True)
class Quantity:
    """One number from a field, over the domain, over a `patch` or at a `point`.

    A field with several components counts by its magnitude unless `component` picks one. `time` is
    the last step by default; "all" takes the extreme over the steps, or else the time average.
    """

    kind: str
    """mean, integral, max, min, probe, measure, or parameter (with its name as `field`)."""
    field: str = ""
    component: int | None = None
    patch: str | None = None
    point: tuple[float, ...] = ()
    time: float | Literal["all"] | None = None

    @classmethod
    def parse(cls, text: str, record: Record) -> Self:
        """From text such as "mean(temperature, outlet, t=2)"."""
        if text.strip() in record.ranges:
            return cls("parameter", text.strip())
        if not (call := _CALL.fullmatch(text.strip())):
            raise InputError(f"'{text}' is not a quantity. Write it as {_FORMS}.")
        kind, rest = call[1], call[2].strip()
        # A field's own name may hold commas or brackets.
        known = [
            name
            for name in record.schema.fields
            if re.match(rf"{re.escape(name)}\s*($|[,[])", rest)
        ]
        field = "" if kind == "measure" else max(known, key=len, default=re.split(r"[,[]", rest)[0])
        index = re.match(r"\s*\[(\d{1,6})\]", rest := rest[len(field) :])
        words = [word.strip() for word in rest[index.end() if index else 0 :].split(",")]
        words = [word for word in words if word]
        when = re.fullmatch(r"t\s*=\s*(.*)", words[-1]) if words else None
        words = words[:-1] if when else words
        try:
            time = ("all" if when[1] == "all" else float(when[1])) if when else None
            point = tuple(map(float, words)) if kind == "probe" else ()
        except ValueError:
            raise InputError(
                f"'{text}' has text in place of a number. Write it as {_FORMS}."
            ) from None
        patch = None if kind == "probe" else ", ".join(words) or None
        return cls(kind, field, int(index[1]) if index else None, patch, point, time)  # type: ignore[arg-type]

    def __str__(self) -> str:
        if self.kind == "parameter":
            return self.field
        field = self.field if self.component is None else f"{self.field}[{self.component}]"
        when = "" if self.time is None else f"t={self.time}"
        words = (field, self.patch, *map(str, self.point), when)
        return f"{self.kind}({', '.join(filter(None, words))})"

    def check(self, record: Record) -> None:
        """Refuse a quantity that the model cannot give."""
        schema = record.schema
        names = record.ranges if self.kind == "parameter" else schema.fields
        if self.kind != "parameter" and not _CALL.match(f"{self.kind}()"):
            cause = f"there is no such kind. Write it as {_FORMS}"
        elif self.kind != "measure" and self.field not in names:
            cause = f"the model has no '{self.field}'. Choose among {', '.join(names)}"
        elif not 0 <= (self.component or 0) < (count := schema.fields.get(self.field, 1)):
            cause = f"there is no such component. Give one from 0 to {count - 1}"
        elif self.patch is not None and self.patch not in schema.patches:
            cause = f"there is no such patch. The model has {', '.join(schema.patches) or 'none'}"
        elif self.kind in ("integral", "measure") and not schema.dimension:
            cause = "bare points have no length, area or volume. Ask for a mean"
        elif self.kind == "probe" and not (
            len(self.point) in (len(schema.axes), 3) and all(map(math.isfinite, self.point))
        ):
            cause = f"give the point as {', '.join('xyz'[axis] for axis in schema.axes)}"
        else:
            return
        raise InputError(f"{self}: {cause}.")

    def columns(self, record: Record) -> list[int]:
        """The components that it reads, among all of the model's."""
        own = record.schema.columns(self.field).tolist()
        return own if self.component is None else [own[self.component]]

    def times(self, record: Record) -> list[float]:
        """The times that it reads."""
        if self.time is None:
            return [record.times[-1]]
        return record.checked_times(None if self.time == "all" else self.time).tolist()


Wanted = str | Quantity | Function
"""A quantity as text, as an object, or as a torch function from a `State` to one number."""


def name_of(wanted: Wanted) -> str:
    """The heading of a quantity's column."""
    return getattr(wanted, "__name__", None) or str(wanted)
