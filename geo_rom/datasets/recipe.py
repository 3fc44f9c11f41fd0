"""What a cache entry is made from, and how to tell that it is still good."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash

from geo_rom.datasets.entry import SUFFIX
from geo_rom.datasets.table import Run
from geo_rom.geometry import features

READING_VERSION = 2
"""Raise this when the same file would give other sites, weights, patches or values."""


@dataclass(frozen=True)
class Recipe:
    """How to ingest a run. `fields` or `patches` of None mean all that the run has."""

    fields: tuple[str, ...] | None
    patches: tuple[str, ...] | None
    patch_array: str | None
    patch_ids: dict[str, int]
    steps: str

    def reading(self) -> list[Any]:
        return [self.patch_array, self.patch_ids, self.steps, READING_VERSION, features.VERSION]

    def accepts(self, description: dict[str, Any]) -> bool:
        """Whether an entry holds what this recipe asks for."""
        return (
            description["reading"] == self.reading()
            and self.fields in (None, tuple(description["fields"]))
            and all(self.patches in (None, tuple(p["described"])) for p in description["pieces"])
        )


@dataclass
class Outcome:
    """What came of ingesting a run."""

    fields: tuple[str, ...] | None = None
    """The fields that were tried."""
    available: dict[str, list[Any]] | None = None
    """[location, components, is floating-point] of the fields at every step; None if unreadable."""
    path: Path | None = None
    problems: list[tuple[str, str]] = field(default_factory=list)
    """Each a file and a cause."""


def stamp(path: str | os.PathLike[str]) -> list[Any]:
    """What changes with a file. The status time shows an edit that kept size and date."""
    try:
        status = os.stat(path)  # noqa: PTH116 (called for every file at every opening)
    except OSError:
        return [os.fspath(path)]
    return [os.fspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def is_current(description: dict[str, Any]) -> bool:
    """Whether an entry was made by this code, from files that have not changed since."""
    return description["reading"][-2:] == [READING_VERSION, features.VERSION] and all(
        stamp(recorded[0]) == recorded for recorded in description["stamps"]
    )


def digest(value: Any) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value).encode())


def run_key(run: Run) -> str:
    """The start of the names of a run's entries. Parameters and splits play no part."""
    return digest([run.files, run.times])


def entry_name(run: Run, description: dict[str, Any]) -> str:
    """A name that is never reused for other contents, so no reader sees a file change."""
    return f"{run_key(run)}-{digest(description)}{SUFFIX}"
