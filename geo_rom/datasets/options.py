"""The options of a data folder: geo-rom.toml, overridden by arguments."""

import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from geo_rom.datasets.problems import listed, refuse
from geo_rom.errors import InputError

OPTIONS_FILE = "geo-rom.toml"

_NAME_LISTS = ("fields", "geometry", "linear", "parameters", "ignore")
_CHOICES = {"steps": ("all", "last"), "decimal": (".", ",")}


@dataclass(frozen=True)
class Options:
    """How to read a data set. Each attribute is a key of geo-rom.toml."""

    fields: tuple[str, ...] | None = None
    """The fields to learn; by default the floating-point fields that every case has."""
    geometry: tuple[str, ...] | None = None
    """The geometric parameters; by default all that are not linear."""
    linear: tuple[str, ...] = ()
    """Physical parameters in which the fields are linear."""
    parameters: tuple[str, ...] = ()
    """Columns that are parameters, whatever they look like."""
    ignore: tuple[str, ...] = ()
    """Columns to leave out."""
    time: str | None = None
    """The column of times, if it is not named t."""
    steps: str = "all"
    """Which time steps of each file to take: "all" or "last"."""
    decimal: str | None = None
    """The table's decimal mark, where its numbers do not tell."""
    patch_array: str | None = None
    patches: dict[str, int] = field(default_factory=dict)
    """Names for the values of `patch_array`."""
    case: dict[str, Any] = field(default_factory=dict)
    """A free table, for whatever wrote the folder."""

    def updated(self, values: Mapping[str, Any], source: object = "Options") -> "Options":
        """These options with every value that is not None checked and put in."""
        given = {key: value for key, value in values.items() if value is not None}
        for key in given.keys() & _NAME_LISTS:
            if isinstance(given[key], str):
                given[key] = [given[key]]
            if isinstance(given[key], Iterable) and not isinstance(given[key], Mapping):
                given[key] = tuple(given[key])
        refuse(source, [fault for item in given.items() if (fault := _fault(*item))])
        if "patches" in given:
            given["patches"] = {name: int(number) for name, number in given["patches"].items()}
        return replace(self, **given)


def read_options(folder: Path) -> Options:
    """The options in the folder's geo-rom.toml, or the defaults if it has none."""
    path = folder / OPTIONS_FILE
    try:
        return Options().updated(tomllib.loads(path.read_text(encoding="utf-8-sig")), path)
    except FileNotFoundError:
        return Options()
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read {path} as TOML: {error}.") from None


def match_name(name: str, names: Collection[str]) -> str | None:
    """`name` itself if it is among `names`, or else the only one that differs from it by case."""
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def _fault(key: str, value: Any) -> str | None:
    if key in _NAME_LISTS:
        valid = isinstance(value, tuple) and all(isinstance(name, str) for name in value)
        valid = valid and len(set(value)) == len(value) and (bool(value) or key != "fields")
        wanted = 'a list of different names, such as ["a", "b"]'
    elif key in _CHOICES:
        valid, wanted = value in _CHOICES[key], " or ".join(f'"{c}"' for c in _CHOICES[key])
    elif key in ("time", "patch_array"):
        valid, wanted = isinstance(value, str), "a name in quotes"
    elif key == "patches":
        valid = isinstance(value, Mapping) and all(isinstance(i, Integral) for i in value.values())
        wanted = "a table of names and whole numbers, such as inlet = 1"
    elif key == "case":
        valid, wanted = isinstance(value, Mapping), "a table"
    else:
        return f"Unknown option {key!r}. The options are {listed(Options.__dataclass_fields__)}."
    return None if valid else f"The option {key} must be {wanted}, not {value!r}."
