"""A data set as a self-contained folder, which opens without its mesh files or VTK."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from geo_rom.datasets.collection import Contents
from geo_rom.datasets.entry import FORMAT, SUFFIX, Entry
from geo_rom.datasets.options import Options, match_name
from geo_rom.datasets.problems import listed
from geo_rom.datasets.table import Run, Table
from geo_rom.errors import InputError
from geo_rom.files import atomic_path
from geo_rom.geometry import features

MANIFEST = "geo-rom-pack.json"

_FREE_OPTIONS = ("geometry", "linear", "parameters")


def write_pack(contents: Contents, folder: Path) -> None:
    """Copy the entries, and last the manifest that makes the folder a data set."""
    present = list(folder.glob("[!.]*"))
    if folder.is_file() or any(p.name != MANIFEST and p.suffix != SUFFIX for p in present):
        raise InputError(f"{folder} holds other files. Give a new folder for the pack.")
    names = [entry.path.name for entry in contents.entries]
    for entry in contents.entries:
        with atomic_path(folder / entry.path.name) as path:
            entry.write_to(path)
    fields = tuple(contents.entries[0].description["fields"])
    manifest = {
        "version": [FORMAT, features.VERSION],
        "options": asdict(contents.options) | {"fields": fields},
        "table": asdict(contents.table),
        "entries": names,
    }
    earlier = _listed_entries(folder)
    with atomic_path(folder / MANIFEST) as path:
        path.write_text(json.dumps(manifest, default=str), encoding="utf-8")
    kept = set(names)
    for file in present:
        if file.name in earlier and file.name not in kept:
            file.unlink()


def open_pack(folder: Path, overrides: Mapping[str, Any]) -> Contents:
    """Open a pack. The roles of its parameters may change, but nothing that needs the meshes."""
    again = "Make it again with `geo-rom pack`."
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["version"] != [FORMAT, features.VERSION]:
            raise ValueError("another version of geo-rom wrote it")
        packed, table = Options().updated(manifest["options"]), manifest["table"]
        runs = [
            Run(tuple(r["files"]), r["times"] and tuple(r["times"]), tuple(r["values"]), r["split"])
            for r in table["runs"]
        ]
        table = Table(tuple(table["names"]), runs, table["ignored"], table.get("time"))
        entries = [Entry(folder / Path(name).name) for name in manifest["entries"]]
        if not runs or len(entries) != len(runs):
            raise ValueError("cases are missing")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot open the pack {folder} ({error}). {again}") from None
    options = packed.updated(overrides)
    if lacking := [name for name in options.parameters if not match_name(name, table.names)]:
        raise InputError(f"{folder} was packed without the parameter {listed(lacking)}. {again}")
    for key in overrides.keys() - _FREE_OPTIONS:
        if getattr(options, key) != getattr(packed, key):
            raise InputError(
                f"{folder} was packed with {key} = {getattr(packed, key)}, "
                f"not {getattr(options, key)}. {again}"
            )
    return Contents(table, entries, options, _no_meshes)


def _listed_entries(folder: Path) -> set[str]:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return set(json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["entries"])
    return set()


def _no_meshes(file: str) -> NoReturn:
    raise InputError(
        f"A pack does not hold {file} as a mesh. Use the folder that it was made from."
    )
