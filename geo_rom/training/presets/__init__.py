"""Recipes as TOML files: the paper's, which lie beside this module, and the user's own."""

import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from geo_rom.errors import InputError
from geo_rom.models.architecture import Architecture
from geo_rom.training.recipe import Recipe

Settings = TypeVar("Settings", Recipe, Architecture)

_FOLDER = Path(__file__).parent
_POSITIVE = {"modes", "latent", "basis", "encoder", "decoder", "reduced"}
_POSITIVE |= {"cases_per_step", "times_per_case", "rate"}
_MOST = {"quadrature_share": 1, "betas": 0.999999, "time_harmonics": 16}


def names() -> list[str]:
    """The presets that come with geo-rom."""
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load(preset: str | os.PathLike[str] | Recipe) -> Recipe:
    """A preset by name, or from a file. Its keys override those of `base`, or else the defaults."""
    if isinstance(preset, Recipe):
        return preset
    path = _FOLDER / f"{preset}.toml" if preset in names() else Path(preset).expanduser()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the preset {preset}: {error.strerror}. "
            f"Give a TOML file, or one of {', '.join(names())}."
        ) from None
    except ValueError as error:
        raise InputError(f"The preset {preset} is not TOML in UTF-8: {error}.") from None
    base = table.pop("base", None)
    if base is not None and base not in names():
        raise InputError(f"{preset}: base is {base!r}. Give one of {', '.join(names())}.")
    return override(Recipe() if base is None else load(base), table, prefix=f"{preset}: ")


def override(settings: Settings, table: Mapping[str, Any], *, prefix: str) -> Settings:
    """Settings with some replaced, each checked. `prefix` goes before a key in a message."""
    kinds = get_type_hints(type(settings))
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"{prefix}{key} is not a setting. {_hint(key, list(kinds))}")
        if kinds[key] is Architecture and isinstance(value, dict):
            value = override(getattr(settings, key), value, prefix=f"{prefix}{key}.")
        elif wanted := _unmet(key, value, kinds[key]):
            raise InputError(f"{prefix}{key} is {value!r}. Give {wanted}.")
        change: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value}
        settings = replace(settings, **change)
    return settings


def _hint(key: str, known: list[str]) -> str:
    if key in get_type_hints(Architecture):
        return "Put it under [architecture]."
    if key in get_type_hints(Recipe):
        return "Put it above [architecture]."
    close = get_close_matches(key, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."


def _unmet(key: str, value: Any, kind: Any) -> str:
    """What the value should have been, or nothing if it is right."""
    parts = get_args(kind)
    if get_origin(kind) is Literal:
        return "" if value in parts else f"one of {', '.join(parts)}"
    if get_origin(kind) is tuple:
        sized = isinstance(value, list | tuple) and len(value) == len(parts)
        if sized and not any(_unmet(key, item, parts[0]) for item in value):
            return ""
        return f"a list of {len(parts)}, each {_unmet(key, None, parts[0])}"
    if kind is bool:
        return "" if isinstance(value, bool) else "true or false"
    if kind not in (int, float):
        return f"a table, as in [{key}]"
    number = isinstance(value, int | kind) and not isinstance(value, bool) and math.isfinite(value)
    if number and 0 <= value <= _MOST.get(key, math.inf) and (value or key not in _POSITIVE):
        return ""
    bounds = "above 0" if key in _POSITIVE else "of 0 or more"
    bounds = f"from 0 to {_MOST[key]}" if key in _MOST else bounds
    return f"a {'whole ' * (kind is int)}number {bounds}"
