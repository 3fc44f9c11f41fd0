"""EnSight cases. VTK reads them; the checks here catch the damaged files that it would accept."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from vtkmodules.vtkIOEnSight import vtkGenericEnSightReader

from geo_rom.datasets.isolation import cpu_limit
from geo_rom.datasets.merging import Blocks
from geo_rom.datasets.readers.ensight_gold import count_parts
from geo_rom.datasets.readers.guards import beside, cut_short, end_of, existing
from geo_rom.datasets.readers.result import Source
from geo_rom.datasets.readers.vtk_files import source_of
from geo_rom.errors import InputError

_ENTRY = re.compile(r"^\s*(model|(?:scalar|vector|tensor \w+) per (?:node|element)):(.*)", re.M)
_LAST_LINE = re.compile(r"[^:]+:\s*\S.*|[-+.\deE\s]+|VARIABLE|TIME|FILE|#.*")
_REAL = re.compile(rb"(?: *-?\d\.\d+[eE][-+]\d\d+)+ *")
_PART = {False: re.compile(rb"\npart\s+\d"), True: re.compile(rb"part[\0 ]{76}")}
"""A part's heading, in text and in binary files."""


def ensight(path: Path) -> Source:
    """Parts of lower dimension are patches."""
    text = path.read_text(errors="replace")
    if "GEOMETRY" in text and _case_is_cut(text):
        raise cut_short(path.name)
    entries = list(_entries(path, text))
    if not entries:
        raise InputError("it names no EnSight geometry. Give the .case file of an EnSight export.")
    files = [file for _, _, own in entries for file in own]
    gold = re.search(r"type:\s*ensight\s+gold", text, re.IGNORECASE)
    binary = b"binary" in _start(files[0]).lower()[:80]
    for file in files:
        if _ends_early(file, binary=binary):
            raise cut_short(file.name)
    if gold:
        _check_geometry(entries[0][2], [own[0] for _, _, own in entries[1:]], binary=binary)
    # VTK waits for ever for the missing end of some damaged files.
    seconds = 5 + sum(own[-1].stat().st_size for _, _, own in entries) / 1e6
    reader = vtkGenericEnSightReader()
    reader.SetCaseFileName(str(path))
    with cpu_limit(seconds):
        source = source_of(reader)

    def load(index: int) -> Blocks:
        with cpu_limit(seconds):
            blocks = source.load(index)
        for kind, name, own in entries[1:]:
            file = own[min(index, len(own) - 1)]
            data = [m.point_data if kind.endswith("node") else m.cell_data for _, m in blocks]
            values = sum(arrays[name].size for arrays in data if name in arrays)
            if not values or (gold and not _holds(file, values, binary=binary)):
                raise cut_short(file.name)
        return blocks

    return Source(load, source.times, files)


def _entries(path: Path, text: str) -> Iterator[tuple[str, str, list[Path]]]:
    """The kind, name and files of the geometry and of each variable."""
    for kind, rest in _ENTRY.findall(text):
        words = shlex.split(re.sub(r"change_coords_only.*", "", rest).replace("\\", "/"))
        name, pattern = ["", *words][-2:]
        matches = sorted(path.parent.glob(pattern.replace("*", "[0-9]")))
        yield kind, name, list(map(existing, matches or [beside(path, pattern)]))


def _case_is_cut(text: str) -> bool:
    """Whether the last line is unfinished, or the last time set lacks times."""
    if not _LAST_LINE.fullmatch(text.strip().splitlines()[-1].strip()) and text[-1] != "\n":
        return True
    head, _, values = text.rpartition("time values:")
    steps = re.findall(r"number of steps:\s*(\d+)", head)
    return bool(steps) and len(values.split()) < int(steps[-1])


def _ends_early(file: Path, *, binary: bool) -> bool:
    """Whether a step lacks its closing words, or the last line lacks digits of its format."""
    end = end_of(file)
    if b"BEGIN TIME STEP" in _start(file)[:200]:
        return b"END TIME STEP" not in end[-100:] and b"FILE_INDEX" not in end[-100:]
    before, last = [b"", *end.splitlines()][-2:]
    if binary or end.endswith(b"\n"):
        return False
    if _REAL.fullmatch(before):
        return not (_REAL.fullmatch(last) or last.strip()[:1].isalpha())
    return before.startswith(b" ") and len(before) % 10 == 0 and len(last) % 10 != 0


def _check_geometry(files: list[Path], variables: list[Path], *, binary: bool) -> None:
    """A cut between two parts shows only in the variables, which then have more parts."""
    for file in files:
        try:
            parts = count_parts(file)
        except EOFError:
            raise cut_short(file.name) from None
        if parts is not None and file == files[0]:
            contents = (own.read_bytes() for own in variables if b"BEGIN TIME" not in _start(own))
            if any(len(_PART[binary].findall(content, 1)) > parts for content in contents):
                raise cut_short(file.name)


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(1024)


def _holds(file: Path, values: int, *, binary: bool) -> bool:
    """Whether a Gold file is long enough for its first heading and that many values."""
    if b"partial" in _start(file):
        return True
    if binary:
        return file.stat().st_size >= 244 + 4 * values
    return file.read_bytes().rstrip().count(b"\n") >= 3 + values
