"""The folder of cache entries that belongs to one data folder."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs
from filelock import FileLock

from geo_rom.datasets.entry import SUFFIX, Entry
from geo_rom.datasets.recipe import digest, is_current, run_key
from geo_rom.datasets.table import Run
from geo_rom.errors import InputError

MAX_VARIANTS = 3
"""Entries kept for one run, which differ by options such as the choice of fields."""

_ORIGIN = "origin.txt"


class Cache:
    """Reading takes no lock: an entry appears whole, never changes, and outlives its deletion."""

    def __init__(self, root: Path, home: str | os.PathLike[str] | None) -> None:
        home = home or os.environ.get("GEO_ROM_CACHE") or platformdirs.user_cache_dir("geo-rom")
        self.root = root
        self.folder = Path(home).expanduser().resolve() / _folder_name(root)

    def entries(self, runs: Sequence[Run]) -> list[list[Entry]]:
        """For each run, its entries that are whole and up to date."""
        names = self._names()
        found = [[self._open(name) for name in names.get(run_key(run), ())] for run in runs]
        return [[entry for entry in variants if entry] for variants in found]

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer. The system lifts the lock of a process that is killed."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "lock"):
                (self.folder / _ORIGIN).write_bytes(os.fsencode(self.root))
                for leftover in self.folder.glob(".partial-*"):
                    shutil.rmtree(leftover, ignore_errors=True)
                yield
        except OSError as error:
            raise InputError(
                f"Cannot write the cache {self.folder}: {error.strerror or error}. "
                "Set GEO_ROM_CACHE to a folder that is writable and has room."
            ) from None

    def tidy(self, runs: Sequence[Run], keep: Sequence[Entry]) -> None:
        """Delete stale and surplus entries, and the caches of data folders that are gone."""
        kept = {entry.path.name for entry in keep}
        listed = set(map(run_key, runs))
        for key, names in self._names().items():
            others = [name for name in names if name not in kept]
            spare = [name for name in others if key in listed and self._open(name)]
            spare.sort(key=lambda name: -(self.folder / name).stat().st_mtime_ns)
            for name in set(others).difference(spare[: MAX_VARIANTS - 1]):
                with contextlib.suppress(OSError):  # Windows keeps a file that is mapped.
                    (self.folder / name).unlink()
        for origin in self.folder.parent.glob(f"*/{_ORIGIN}"):
            with contextlib.suppress(OSError):
                root = Path(os.fsdecode(origin.read_bytes()))
                if origin.parent.name == _folder_name(root) and not root.exists():
                    shutil.rmtree(origin.parent)

    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        with contextlib.suppress(OSError):
            for name in sorted(os.listdir(self.folder)):  # noqa: PTH208
                if name.endswith(SUFFIX):
                    names.setdefault(name.partition("-")[0], []).append(name)
        return names

    def _open(self, name: str) -> Entry | None:
        try:
            entry = Entry(self.folder / name)
        except (OSError, ValueError):
            return None
        return entry if is_current(entry.description) else None


def _folder_name(root: Path) -> str:
    return f"{root.name[:40]}-{digest(str(root))}"
