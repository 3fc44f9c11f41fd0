"""Read one result file, in whichever format, as a series of unstructured grids."""

import os
from importlib import import_module
from pathlib import Path

import pyvista as pv

from geo_rom.datasets.arrays import GridArrays
from geo_rom.datasets.isolation import isolated
from geo_rom.datasets.readers.guards import about, existing, reading
from geo_rom.datasets.readers.result import Result, Source
from geo_rom.errors import InputError

__all__ = ["FORMATS", "Result", "read", "read_mesh"]

FORMATS = {
    suffix: reader
    for reader, suffixes in {
        "vtk_files.xml": ".vtu .vtp .vts .vtr .vti .pvtu .pvtp .pvts .pvtr .pvti .vtm",
        "vtk_files.legacy": ".vtk",
        "vtk_files.pvd": ".pvd",
        "vtk_files.series": ".series",
        "vtk_files.vtkhdf": ".vtkhdf .hdf",
        "vtk_files.surface": ".stl .ply .obj",
        "xdmf.xdmf": ".xdmf .xmf",
        "gmsh.gmsh": ".msh",
        "openfoam.openfoam": ".foam .openfoam",
        "solvers.exodus": ".e .exo .ex2 .exii .g .gen",
        "cgns.cgns": ".cgns",
        "ensight.ensight": ".case .encas",
        "solvers.fluent": ".cas.h5 .dat.h5",
        "tecplot.tecplot": ".dat .tec",
        "meshio_formats.med": ".med .rmed",
        "abaqus.abaqus": ".inp",
        "meshio_formats.su2": ".su2",
        "clouds.csv": ".csv",
        "clouds.npz": ".npz",
    }.items()
    for suffix in suffixes.split()
}
"""The end of a file's name, and the function of this package that opens such files."""

_PARSED_IN_PYTHON = {".msh", ".inp", ".su2", ".dat", ".tec", ".csv", ".npz"}


def read(path: str | os.PathLike[str]) -> Result:
    """Open a result file, or an OpenFOAM case folder, in this process.

    A damaged file raises an InputError, or may crash VTK or HDF5: see `read_mesh` and `isolation`.
    """
    path = Path(path)
    try:
        with reading(path):
            return Result(path, open_source(path))
    except InputError:
        # The files that a link's target lists lie beside the link, or else beside the target.
        if not (path.is_symlink() and path.exists() and path.resolve().suffix == path.suffix):
            raise
    with reading(path):
        return Result(path, open_source(path.resolve()))


def read_mesh(path: str | os.PathLike[str]) -> pv.UnstructuredGrid:
    """The first step of a file. If compiled code parses it, that happens in a worker process."""
    path = Path(path)
    with about(path):
        safe = _suffix(path) in _PARSED_IN_PYTHON
    return (_first_step(path) if safe else isolated(_first_step, path)).grid()


def open_source(path: Path) -> Source:
    """Hand a file to the reader of its format."""
    module, name = FORMATS[_suffix(path)].split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)(path.absolute())


def _first_step(path: Path) -> GridArrays:
    return read(path).arrays(0)


def _suffix(path: Path) -> str:
    if path.is_dir():
        if (path / "system" / "controlDict").is_file():
            return ".foam"
        raise InputError("it is a folder, and no OpenFOAM case. Give the name of a mesh file.")
    suffix = next(filter(path.name.lower().endswith, FORMATS), None)
    existing(path, may_be_empty=suffix in (".foam", ".openfoam"))
    if suffix is None:
        raise InputError(f"its format is unknown. Give a file that ends in {' '.join(FORMATS)}")
    return suffix
