"""What a reader returns: the time steps of one simulation, read when they are asked for."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyvista as pv

from geo_rom.datasets.arrays import GridArrays
from geo_rom.datasets.merging import Blocks, Merger
from geo_rom.datasets.readers.guards import reading, within_limit
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Location

_BOOKKEEPING = re.compile(
    r"vtk.*|(gmsh|su2|medit):.*|geo_rom_.*|patch|(point|cell)_tags|(point|cell)level|subdomain"
    r"|(global|pedigree|original|bulk|implicit|source)?[ _]?"
    r"(cell|point|node|elem|element|object|material|patch|region|block|zone|part|proc|process"
    r"|processor|cellentity|entity|file|partition)?[ _]?ids?"
    r"|(node|cell)number|higherorderdegrees|rationalweights|(mpi)?[ _]?rank|(sv_)?(\w+_)?partition",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Source:
    """A format's answer: its times in any order, the blocks at each, and the files it reads."""

    load: Callable[[int], Blocks]
    times: Sequence[float] = ()
    files: Sequence[Path] = ()


class Result:
    """One simulation's results.

    `times` increase, and are empty for a file with no time. `files` are all that it depends on.
    """

    def __init__(self, path: Path, source: Source) -> None:
        within_limit(len(source.times), "time steps")
        if not all(map(math.isfinite, source.times)):
            raise InputError("a time is NaN or infinite. Export it again.")
        if len(set(source.times)) < len(source.times):
            raise InputError("two of its steps have the same time. Give each step its own.")
        steps = sorted((float(time), index) for index, time in enumerate(source.times))
        self.path = path
        self.times = tuple(time for time, _ in steps)
        self.files = tuple(dict.fromkeys([path] * path.is_file() + list(source.files)))
        self._order = [index for _, index in steps] or [0]
        self._load, self._merge = source.load, Merger()

    def __repr__(self) -> str:
        return f"Result({str(self.path)!r}, steps={len(self._order)})"

    def step(self, index: int) -> pv.UnstructuredGrid:
        """The mesh and all its arrays at `times[index]`. Steps may share their mesh's arrays."""
        return self.arrays(index).grid()

    def arrays(self, index: int) -> GridArrays:
        """The same as `step`, as NumPy arrays."""
        stored = self._order[index]
        return self._first if stored == self._order[0] else self._read(stored)

    @cached_property
    def fields(self) -> dict[str, tuple[Location, int]]:
        """Location and components of the first step's numeric arrays, less ids, tags and flags.

        A name that is both point and cell data counts as cell data: converters of finite-volume
        results write both, and the point values are their interpolation.
        """
        located: dict[Location, dict] = {
            "point": self._first.point_data,
            "cell": self._first.cell_data,
        }
        return {
            name: (location, values[:1].size * (2 if values.dtype.kind == "c" else 1))
            for location, arrays in located.items()
            for name, values in arrays.items()
            if values.dtype.kind in "fiuc"
            and values.size
            and not _is_bookkeeping(name, values.dtype.kind)
        }

    @cached_property
    def _first(self) -> GridArrays:
        return self._read(self._order[0])

    def _read(self, stored: int) -> GridArrays:
        with reading(self.path):
            return self._merge(self._load(stored))


def _is_bookkeeping(name: str, kind: str) -> bool:
    # A floating-point "Id" is more likely a current than an identifier.
    return bool(_BOOKKEEPING.fullmatch(name)) and not (
        kind == "f" and name.lower() in ("id", "ids")
    )
