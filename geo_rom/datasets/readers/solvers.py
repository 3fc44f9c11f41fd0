"""Exodus and Fluent results, which VTK reads."""

import glob
from pathlib import Path

import h5py
import numpy as np
import pyvista as pv
from scipy.io import netcdf_file

from geo_rom.datasets.arrays import GridArrays, Ragged, in_space
from geo_rom.datasets.merging import Blocks, blocks_of, with_patches
from geo_rom.datasets.readers.guards import existing, within_limit
from geo_rom.datasets.readers.result import Source
from geo_rom.datasets.readers.vtk_files import output_of, times_of, vtk_reader

_EXODUS_SIDE_SETS = 4
"""Their place among the blocks that VTK returns."""
_FLUENT_INTERIOR = 2


def exodus(path: Path) -> Source:
    """Element blocks in their undeformed place, with side sets as patches.

    The files `name.e-s002`, `name.e-s003`... continue the series after the mesh has changed.
    """
    files = [path, *sorted(path.parent.glob(glob.escape(path.name) + "-s[0-9]*"))]
    sources = list(map(_exodus_file, files))
    steps = {time: (s, index) for s in sources for index, time in enumerate(s.times)}
    order = list(steps.values()) or [(sources[0], 0)]
    return Source(lambda index: order[index][0].load(order[index][1]), list(steps), files)


def _exodus_file(path: Path) -> Source:
    with path.open("rb") as stream:
        if stream.read(4) in (b"CDF\x01", b"CDF\x02"):
            netcdf_file(path, mmap=True).close()  # VTK reads zeros past the end of a cut file.
    reader = vtk_reader("vtkIOExodus", "vtkExodusIIReader", path)
    reader.ApplyDisplacementsOff()
    reader.SetSqueezePoints(False)
    reader.SetCacheSize(512)  # MiB, so that coordinates are read once.
    reader.UpdateInformation()
    within_limit(reader.GetNumberOfNodesInFile(), "points")
    within_limit(reader.GetNumberOfElementsInFile(), "cells")
    for kind in reader.NODAL, reader.ELEM_BLOCK:
        reader.SetAllArrayStatus(kind, 1)
    for index in range(reader.GetNumberOfSideSetArrays()):
        reader.SetObjectStatus(reader.SIDE_SET, index, 1)
    times = times_of(reader)

    def load(index: int) -> Blocks:
        reader.UpdateTimeStep(times[index] if times else 0)
        body, sides = (blocks_of(reader.GetOutput().GetBlock(at)) for at in (0, _EXODUS_SIDE_SETS))
        named = [(name.removeprefix("Unnamed set ID: "), mesh) for name, mesh in sides]
        return with_patches(list(body), named)

    return Source(load, times)


def fluent(path: Path) -> Source:
    """A Fluent case with its data file. Face zones that are not interior are patches."""
    case, data = (path.with_name(path.name[:-7] + end) for end in (".cas.h5", ".dat.h5"))
    patches = []
    with h5py.File(existing(case), "r") as file:
        mesh = file["meshes/1"]

        def joined(group: str, name: str = "") -> np.ndarray:
            keys = sorted(mesh[group], key=lambda key: mesh[group][key].attrs["minId"][0])
            return np.concatenate([mesh[f"{group}/{key}{name}"][:] for key in keys])

        points = in_space(joined("nodes/coords"))
        faces = Ragged.of_sizes(
            joined("faces/nodes", "/nnodes"), joined("faces/nodes", "/nodes").astype(int) - 1
        )
        zones = mesh["faces/zoneTopology"]
        names = zones["name"][0].decode().split(";")
        for name, kind, low, high in zip(
            names, zones["zoneType"], zones["minId"], zones["maxId"], strict=False
        ):
            if kind != _FLUENT_INTERIOR:
                cells = faces.take(np.arange(int(low) - 1, int(high)))
                types = np.where(cells.sizes == 2, pv.CellType.LINE, pv.CellType.POLYGON)
                patches.append((name, GridArrays(points, types.astype(np.uint8), cells)))
    if data.exists():
        h5py.File(data, "r").close()  # VTK skips a damaged data file in silence.
    reader = vtk_reader("vtkIOFLUENTCFF", "vtkFLUENTCFFReader", case)
    return Source(lambda _: output_of(reader) + patches, files=[case, *[data] * data.exists()])
