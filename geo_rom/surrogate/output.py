"""Writing a prediction as a file that ParaView opens."""

import html
import os
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import pyvista as pv

from geo_rom.errors import InputError
from geo_rom.files import atomic_path

SUFFIXES = (".vtu", ".vtk", ".vtp", ".pvd")


def check(path: str | os.PathLike[str], *, series: bool) -> None:
    """Refuse a name that `write` could not honour."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot write {path}. Give a name that ends in {', '.join(SUFFIXES)}.")
    if series and suffix != ".pvd":
        raise InputError(
            f"{path} holds one time step, and the model has several. "
            "Give one --time, or a name that ends in .pvd for a series."
        )


def write(prediction: pv.UnstructuredGrid | pv.MultiBlock, path: str | os.PathLike[str]) -> None:
    """Write one mesh, or a series as a PVD file with a VTU file beside it for each step."""
    steps = list(prediction) if isinstance(prediction, pv.MultiBlock) else [prediction]
    check(path, series=len(steps) > 1)
    with atomic_path(path) as scratch:
        if scratch.suffix.lower() == ".pvd":
            _write_series(steps, scratch)
        elif scratch.suffix.lower() == ".vtk":
            steps[0].save(scratch)
        elif scratch.suffix.lower() == ".vtu":
            _save_xml(steps[0], scratch)
        elif steps[0].max_cell_dimensionality == 3:
            raise InputError(f"{path} cannot hold a volume mesh. Give a name that ends in .vtu.")
        elif steps[0].n_cells:
            options: dict[str, Any] = {
                "pass_pointid": False,
                "pass_cellid": False,
                "algorithm": "geometry",
            }
            _save_xml(steps[0].extract_surface(**options), scratch)
        else:
            _save_xml(steps[0].cast_to_poly_points(), scratch)


def _save_xml(mesh: pv.DataSet, path: Path, compression: Literal["zlib", "lz4"] = "zlib") -> None:
    """VTK writes the names of arrays into its XML as they are, so they are escaped here."""
    if any(html.escape(name) != name for name in mesh.array_names):
        mesh = mesh.copy()
        for group in mesh.GetPointData(), mesh.GetCellData(), mesh.GetFieldData():
            for array in map(group.GetAbstractArray, range(group.GetNumberOfArrays())):
                array.SetName(html.escape(array.GetName()))
    mesh.save(path, compression=compression)


def _write_series(steps: list[pv.UnstructuredGrid], path: Path) -> None:
    root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
    collection = ElementTree.SubElement(root, "Collection")
    for number, step in enumerate(steps):
        name = f"{path.stem}_{number:04d}.vtu"
        # Every step repeats the mesh, and zlib would take most of the command's time.
        _save_xml(step, path.with_name(name), "lz4")
        time = float(step.field_data["TimeValue"][0]) if "TimeValue" in step.field_data else 0.0
        ElementTree.SubElement(collection, "DataSet", timestep=repr(time), file=name)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
