"""VTK's own formats, and the index files that list one such file for each time or piece."""

import json
import math
import mmap
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from vtkmodules import vtkIOXML
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline

from geo_rom.datasets.merging import Blocks, blocks_of
from geo_rom.datasets.readers import open_source
from geo_rom.datasets.readers.guards import beside, cut_short, end_of, within_limit
from geo_rom.datasets.readers.result import Source
from geo_rom.errors import InputError


def vtk_reader(module: str, name: str, path: Path) -> Any:
    """A VTK reader of `path`. Its module is imported only now, since that takes a while."""
    reader = getattr(import_module(f"vtkmodules.{module}"), name)()
    reader.SetFileName(str(path))
    return reader


def times_of(reader: Any) -> tuple[float, ...]:
    """The times that a VTK reader offers."""
    reader.UpdateInformation()
    return reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) or ()


def output_of(reader: Any, time: float | None = None) -> Blocks:
    """What a VTK reader reads at one time."""
    if time is None:
        reader.Update()
    else:
        reader.UpdateTimeStep(time)
    return list(blocks_of(reader.GetOutputDataObject(0)))


def source_of(reader: Any, files: Sequence[Path] = ()) -> Source:
    """All the steps of a VTK reader."""
    times = times_of(reader)
    return Source(lambda index: output_of(reader, times[index] if times else None), times, files)


def xml(path: Path) -> Source:
    """A serial, parallel or multi-block XML file, whichever its header says it is."""
    head = _head(path)
    kind = re.search(r"<VTKFile[^>]*\stype\s*=\s*[\"'](\w+)", head)
    if kind is None:
        raise InputError("it is no VTK XML file. Give it the suffix of its real format.")
    name = f"vtkXML{kind[1].replace('vtkMultiBlockDataSet', 'MultiBlockData')}Reader"
    if not hasattr(vtkIOXML, name):
        raise InputError(f"it is a VTK file of type {kind[1]}. Give it the suffix of that format.")
    for what, count in re.findall(r"NumberOf(Points|Cells)\s*=\s*[\"']\s*(\d+)", head):
        within_limit(int(count), what.lower())
    for text in re.findall(r"Extent\s*=\s*[\"']([-\d\s]+)", head):
        ends = list(map(int, text.split()))
        within_limit(
            abs(math.prod(b - a + 1 for a, b in zip(ends[::2], ends[1::2], strict=True))), "points"
        )
    files: list[Path] = []
    if re.match(r"P[A-Z]|vtk", kind[1]):
        for entry in ElementTree.parse(path).iter():
            if piece := entry.get("Source") or entry.get("file"):
                files += [beside(path, piece), *open_source(beside(path, piece)).files]
    elif b"</VTKFile>" not in end_of(path):
        raise cut_short(path.name)
    if re.search(r"\sTimeValues\s*=", head):
        return source_of(vtk_reader("vtkIOXML", name, path), files)
    return Source(lambda _: output_of(vtk_reader("vtkIOXML", name, path)), files=files)


def legacy(path: Path) -> Source:
    """A `.vtk` file, with all its arrays and not only the first of each kind."""
    head = _head(path)
    if not head.lstrip().lower().startswith("# vtk"):
        raise InputError("it is no legacy VTK file. Give it the suffix of its real format.")
    for counts in re.findall(r"^(?:POINTS|DIMENSIONS)((?: +\d+)+)", head, re.MULTILINE):
        within_limit(math.prod(map(int, counts.split())), "points")
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if (
            "UNSTRUCTURED_GRID" in head
            and text.find(b"CELL_TYPES") < 0
            and (text.find(b"CELLS") >= 0 or text.find(b"POINT_DATA") < 0)
        ):
            raise cut_short(path.name)
    is_text = re.search(r"^ASCII\s*$", head[:1024], re.MULTILINE | re.IGNORECASE)

    def load(_: int) -> Blocks:
        reader = vtk_reader("vtkIOLegacy", "vtkGenericDataObjectReader", path)
        for kind in "Scalars Vectors Normals Tensors ColorScalars TCoords Fields".split():  # noqa: SIM905
            getattr(reader, f"ReadAll{kind}On")()
        if is_text and path.stat().st_size < 2e9:  # VTK's limit for a string.
            # Where the text just ends, VTK leaves arrays half filled. It does report a word there.
            reader.SetInputString(path.read_bytes() + b"\n\nFIELD end 0\n")
            reader.ReadFromInputStringOn()
        return output_of(reader)

    return Source(load)


def surface(path: Path) -> Source:
    """An STL, PLY or OBJ surface."""
    kind = path.suffix[1:].upper()
    if kind != "OBJ" and _surface_is_cut(path, kind):
        raise cut_short(path.name)
    module = "vtkIOPLY" if kind == "PLY" else "vtkIOGeometry"
    return source_of(vtk_reader(module, f"vtk{kind}Reader", path))


def _surface_is_cut(path: Path, kind: str) -> bool:
    head = _head(path)
    if kind == "PLY":
        header = head.partition("end_header")[0]
        rows = header.count("\n") + sum(map(int, re.findall(r"element \w+ +(\d+)", header)))
        return "format ascii" in header and path.read_bytes().rstrip().count(b"\n") < rows
    triangles = int.from_bytes(head[80:84].encode("latin-1"), "little")
    return "\0" in head[80:84] and path.stat().st_size < 84 + 50 * triangles


def vtkhdf(path: Path) -> Source:
    """A VTKHDF file. The reader keeps the mesh from one step to the next."""
    import h5py

    with h5py.File(path, "r") as file:
        if "VTKHDF" not in file:
            raise InputError("it is HDF5, but not VTKHDF. Give the file that describes it.")
        root = file["VTKHDF"]
        for what in "points", "cells":
            if (name := f"NumberOf{what.title()}") in root:
                within_limit(root[name][:].max(initial=0), what)
        if "Dimensions" in root.attrs or "WholeExtent" in root.attrs:
            ends = root.attrs.get("WholeExtent", [0, 0] * 3).astype(float)
            within_limit(math.prod(ends[1::2] - ends[::2] + 1), "points")
    return source_of(vtk_reader("vtkIOHDF", "vtkHDFReader", path))


def pvd(path: Path) -> Source:
    """A ParaView collection. Files with the same time are the parts of one step."""
    steps: dict[float | None, dict[tuple[str, ...], Path]] = {}
    for entry in ElementTree.parse(path).iter("DataSet"):
        time = float(entry.attrib["timestep"]) if entry.get("timestep") else None
        file = beside(path, entry.attrib["file"])
        part = tuple(entry.get(key, "") for key in ("name", "group", "part"))
        if (
            steps.setdefault(time, {}).setdefault(
                part if time is not None else (*part, str(file)), file
            )
            != file
        ):
            raise InputError(
                f"it lists {steps[time][part].name} and {file.name} at time {time:g}. "
                "Give each its own timestep, or its own part if they are pieces of one mesh."
            )
    if None in steps and len(steps) > 1:
        raise InputError("only some of its entries have a timestep. Give one to each.")
    parts = [[(part[0] or part[1], file) for part, file in step.items()] for step in steps.values()]
    return _collection(parts, [time for time in steps if time is not None])


def series(path: Path) -> Source:
    """ParaView's JSON list of one file for each time."""
    entries = json.loads(path.read_bytes())["files"]
    parts = [[("", beside(path, entry["name"]))] for entry in entries]
    return _collection(parts, [float(entry["time"]) for entry in entries])


def _collection(steps: list[list[tuple[str, Path]]], times: list[float]) -> Source:
    if not steps:
        raise InputError("it lists no files. Export it again.")
    sources = {file: open_source(file) for step in steps for _, file in step}
    for file, source in sources.items():
        if len(source.times) > 1:
            raise InputError(f"{file.name} has time steps of its own. Give that file instead.")

    def load(index: int) -> Blocks:
        return [
            (own or name, mesh)
            for name, file in steps[index]
            for own, mesh in sources[file].load(0)
        ]

    return Source(load, times, [used for file in sources for used in (file, *sources[file].files)])


def _head(path: Path) -> str:
    with path.open("rb") as stream:
        return stream.read(1 << 13).decode("latin-1")
