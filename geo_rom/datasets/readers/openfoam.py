"""OpenFOAM cases, reconstructed or decomposed."""

import gzip
import os
import re
from contextlib import suppress
from pathlib import Path

from geo_rom.datasets.merging import Blocks
from geo_rom.datasets.readers.guards import cut_short, end_of
from geo_rom.datasets.readers.result import Source
from geo_rom.datasets.readers.vtk_files import output_of, times_of, vtk_reader
from geo_rom.errors import InputError

_COMMENT = re.compile(rb"//.*|/\*(?s:.*?)\*/")


def openfoam(path: Path) -> Source:
    """The cell values that the solver wrote, and the boundary patches.

    The first time is left out if it lacks fields that the solver wrote later. The "times" of a
    steady-state solver count iterations, so its last one is the result.
    """
    case = path if path.is_dir() else path.parent
    processors = sorted(case.glob("processor[0-9]*"))
    decomposed = bool(processors) and max(_times(processors[0]), default=-1) > max(
        _times(case), default=-1
    )
    roots = processors if decomposed else [case]
    if not (roots[0] / "constant" / "polyMesh").is_dir():
        raise InputError(
            f"{roots[0] / 'constant' / 'polyMesh'} is missing. Put the .foam file in the folder "
            "of a meshed case with one region, or convert the case with foamToVTK."
        )
    _check_ends(case, [root / "constant" / "polyMesh" / "boundary" for root in roots], b"()")
    reader = vtk_reader(
        "vtkIOParallel", "vtkPOpenFOAMReader", case / "case.foam" if path.is_dir() else path
    )
    reader.SetCaseType(0 if decomposed else 1)
    reader.CreateCellToPointOff()
    reader.SkipZeroTimeOff()
    times = list(times_of(reader))
    for index in range(reader.GetNumberOfPatchArrays()):
        name = reader.GetPatchArrayName(index)
        reader.SetPatchArrayStatus(name, not name.startswith(("group/", "lagrangian/")))

    folders = _times(roots[0])
    written = [_fields(folders[time]) if time in folders else set() for time in times]
    anywhere = set().union(*written)
    for time, own in zip(times, written, strict=True):
        for name in anywhere - own:
            if time in folders and (folders[time] / name).exists():
                raise InputError(f"{folders[time] / name} is damaged. Write that time again.")
    if len(times) > 1 and written[1] - written[0]:
        times, written = times[1:], written[1:]
    if steady := _is_steady(case / "system" / "fvSchemes"):
        times, written = times[-1:], written[-1:]
    always = set.intersection(*written) if written else set()

    def load(index: int) -> Blocks:
        if always:
            step = folders[times[index]].name
            _check_ends(case, [root / step / name for root in roots for name in always], b"{}")
        blocks = output_of(reader, times[index] if times else None)
        for _, mesh in blocks:
            mesh.cell_data = {name: v for name, v in mesh.cell_data.items() if name in always}
            mesh.point_data = {name: v for name, v in mesh.point_data.items() if name in always}
        body = dict(blocks).get("internalMesh")
        if body is None:
            raise InputError("its mesh cannot be read. Check the case with checkMesh.")
        if lost := always - {*body.cell_data, *body.point_data}:
            raise InputError(f"{folders[times[index]] / min(lost)} is damaged. Write it again.")
        return blocks

    watched = [case / "system", *(root / "constant" / "polyMesh" for root in roots)]
    watched += [folder for root in roots for folder in _times(root).values()]
    files = [file for folder in watched for file in sorted(folder.rglob("*")) if file.is_file()]
    return Source(load, () if steady or not any(written) else times, [*roots, *files])


def _times(root: Path) -> dict[float, Path]:
    folders = {}
    for folder in filter(Path.is_dir, root.iterdir()):
        with suppress(ValueError):
            folders[float(folder.name)] = folder
    return folders


def _fields(folder: Path) -> set[str]:
    """The names of the cell and point fields of one time. Face fluxes are not read."""
    names = set()
    for file in filter(Path.is_file, folder.iterdir()):
        with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as stream:
            if re.search(rb"class\s+(vol|point)[A-Z]\w+Field\s*;", stream.read(4096)):
                names.add(file.name.removesuffix(".gz"))
    return {name for name in names if not name.endswith("_0")}  # Kept for restarts only.


def _check_ends(case: Path, files: list[Path], brackets: bytes) -> None:
    """Refuse a file that ends inside its outermost brackets. VTK skips the rest in silence."""
    opening, closing = brackets[:1], brackets[1:]
    for file in files:
        if not file.is_file():
            with suppress(FileNotFoundError), gzip.open(f"{file}.gz") as stream:
                stream.seek(0, os.SEEK_END)  # This raises if the archive is cut.
        # The solver indents every closing bracket but the last, which spares reading the file.
        elif not _COMMENT.sub(b"", end_of(file, 200)).rstrip().endswith(b"\n" + closing):
            content = file.read_bytes()
            rest = _COMMENT.sub(b"", content[max(0, content.rfind(b"\nboundaryField")) :])
            if rest.count(opening) > rest.count(closing) or rest.rstrip().endswith(b"Field"):
                raise cut_short(file.relative_to(case))


def _is_steady(schemes: Path) -> bool:
    text = _COMMENT.sub(b"", schemes.read_bytes()) if schemes.is_file() else b""
    return bool(re.search(rb"ddtSchemes\s*\{[^}]*default\s+steadyState", text))
