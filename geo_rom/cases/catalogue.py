"""Finding a case by its name, its file, or the data folder that it made."""

import dataclasses
import importlib
import math
import os
import runpy
import sys
import tomllib
from pathlib import Path
from typing import Any

from geo_rom.blas import shield_torch
from geo_rom.cases.case import Case
from geo_rom.errors import InputError

SETTINGS_FILE = "geo-rom.toml"
CASES = {
    "stenosis": "stenosis:Stenosis",
    "plate": "plate:Plate",
    "cylinder": "cylinder:Cylinder",
    "heat-exchanger": "heat_exchanger:HeatExchanger",
    "adr": "adr:AdvectionDiffusionReaction",
}


def load_case(name: str, *, size: str = "small", **options: Any) -> Case:
    """The case of one of `CASES` or of `file.py:Class`. Options override those of the size."""
    _require_ngsolve()
    kind = _find(name)
    if size not in kind.sizes:
        raise InputError(f"{name} has no size '{size}'. Choose {' or '.join(kind.sizes)}.")
    defaults = dataclasses.asdict(kind(**kind.sizes[size]))
    for option, value in options.items():
        if option not in defaults:
            known = ", ".join(defaults) or "none"
            raise InputError(f"{name} has no option '{option}'. Its options are: {known}.")
        wanted = type(defaults[option])
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            raise InputError(f"Option {option} is {value!r}. Give a value like {defaults[option]}.")
        if option == "mesh_size" and not kind.finest < value < math.inf:
            raise InputError(f"Option mesh_size is {value}. Give a length above {kind.finest}.")
    return kind(**defaults | options)


def case_of_folder(
    folder: str | os.PathLike[str], *, run_code: bool = False, **options: Any
) -> Case:
    """The case that generated a folder, with the options it had then unless you override them.

    A user's own case is Python code that the folder names, so it loads only with `run_code`.
    """
    table = case_table(Path(folder))
    if table is None:
        raise InputError(
            f"{folder} has no [case] table in a {SETTINGS_FILE}. "
            "Give a folder that `geo-rom generate` made."
        )
    name = table["name"]
    if name not in CASES and not run_code:
        raise InputError(
            f"{folder} was made by the Python code in {name}. "
            "Pass run_code=True if you trust that file."
        )
    return load_case(name, size=table["size"], **table["options"] | options)


def case_table(folder: Path) -> dict[str, Any] | None:
    """The settings that `generate` recorded in a folder, if any."""
    path = folder / SETTINGS_FILE
    if not path.is_file():
        return None
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("case", {})
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend the file.") from None
    return table if {"name", "size", "options"} <= set(table) else None


def _find(name: str) -> type[Case]:
    if name in CASES:
        module, title = CASES[name].split(":")
        return getattr(importlib.import_module(f"geo_rom.cases.{module}"), title)
    file, _, title = name.rpartition(":")
    if not Path(file).is_file():
        raise InputError(
            f"There is no case '{name}'. Choose one of {', '.join(CASES)}, "
            "or give an existing file and its class as my_case.py:MyCase."
        )
    if (beside := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.append(beside)  # The file may import its neighbours, as a script would.
    kind = runpy.run_path(file).get(title)
    if not (isinstance(kind, type) and issubclass(kind, Case)):
        raise InputError(f"{file} has no case '{title}'. Name a subclass of geo_rom.cases.Case.")
    missing = [key for key in ("fields", "patches") if not getattr(kind, key, None)]
    missing += sorted(kind.__abstractmethods__)
    if not kind.physical and not kind.geometric:
        missing.append("physical or geometric")
    if missing:
        raise InputError(f"{name} is incomplete. Define its {', '.join(missing)}.")
    if taken := sorted({"file", "split", "t"} & {*kind.physical, *kind.geometric}):
        raise InputError(
            f"{name} has a parameter '{taken[0]}', a name that cases.csv reserves. Rename it."
        )
    return kind


def _require_ngsolve() -> None:
    try:
        importlib.import_module("ngsolve")
    except (ImportError, OSError) as error:
        raise InputError(
            f"The cases need NGSolve, which did not load: {error}. Install it with "
            "`pip install '.[fem]'` in geo-rom's folder; Debian and Ubuntu also need libquadmath0."
        ) from None
    shield_torch()
