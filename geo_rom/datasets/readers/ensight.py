"""EnSight cases. VTK reads them; the checks here catch the damaged files that it would accept."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from vtkmodules.vtkIOEnSight import vtkGenericEnSightReader

from geo_rom.datasets.isolation import cpu_limit
from geo_rom.datasets.merging import Blocks
from geo_rom.datasets.readers.guards import beside, existing
from geo_rom.datasets.readers.result import Source
from geo_rom.datasets.readers.vtk_files import source_of
from geo_rom.errors import InputError

_ENTRY = re.compile(r"^\s*(model|(?:scalar|vector|tensor \w+) per (?:node|element)):(.*)", re.M)


def ensight(path: Path) -> Source:
    """Parts of lower dimension are patches."""
    text = path.read_text(errors="replace")
    entries = list(_entries(path, text))
    if not entries:
        raise InputError("it names no EnSight geometry. Give the .case file of an EnSight export.")
    files = [file for _, _, own in entries for file in own]
    # VTK waits for ever for the missing end of some damaged files.
    seconds = 5 + sum(own[-1].stat().st_size for _, _, own in entries) / 1e6
    reader = vtkGenericEnSightReader()
    reader.SetCaseFileName(str(path))
    with cpu_limit(seconds):
        source = source_of(reader)
    gold = re.search(r"type:\s*ensight\s+gold", text, re.IGNORECASE)
    binary = b"binary" in _start(files[0]).lower()[:80]

    def load(index: int) -> Blocks:
        with cpu_limit(seconds):
            blocks = source.load(index)
        for kind, name, own in entries[1:]:
            file = own[min(index, len(own) - 1)]
            data = [m.point_data if kind.endswith("node") else m.cell_data for _, m in blocks]
            values = sum(arrays[name].size for arrays in data if name in arrays)
            if not values or (gold and not _holds(file, values, binary=binary)):
                raise InputError(f"the file {file.name} is cut short. Export or copy it again.")
        return blocks

    return Source(load, source.times, files)


def _entries(path: Path, text: str) -> Iterator[tuple[str, str, list[Path]]]:
    """The kind, name and files of the geometry and of each variable."""
    for kind, rest in _ENTRY.findall(text):
        words = shlex.split(re.sub(r"change_coords_only.*", "", rest).replace("\\", "/"))
        name, pattern = ["", *words][-2:]
        matches = sorted(path.parent.glob(pattern.replace("*", "[0-9]")))
        yield kind, name, list(map(existing, matches or [beside(path, pattern)]))


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(1024)


def _holds(file: Path, values: int, *, binary: bool) -> bool:
    """Whether a Gold file is long enough for its first heading and that many values."""
    if b"partial" in _start(file):
        return True
    if binary:
        return file.stat().st_size >= 244 + 4 * values
    content = file.read_bytes().rstrip()
    if b"BEGIN TIME STEP" in content[:80]:
        return content.endswith(b"END TIME STEP")
    return content.count(b"\n") >= 3 + values
