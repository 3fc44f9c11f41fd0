import subprocess
import sys

import numpy as np
import pytest
import pyvista as pv

import geo_rom
from geo_rom.datasets import meshes
from geo_rom.datasets.arrays import PATCH_ARRAY, PATCH_NAMES, GridArrays
from geo_rom.datasets.skeleton import fleshed_out, skeleton_of


@pytest.mark.parametrize("name", ["ensemble", "cells", "pod-dl-rom", "pod-rbf"])
def test_no_mesh_gives_the_real_cells_at_the_new_nodes(models, strip, design, name):
    rom, mesh = geo_rom.load(models(name)), strip(**design)
    time = 0.5 if rom.record.schema.unsteady else None
    carried, given = (rom.predict(m, design, time=time) for m in (None, mesh))
    assert np.array_equal(carried.cells, mesh.cells)
    assert np.array_equal(carried.celltypes, mesh.celltypes)
    assert np.array_equal(carried["side"], mesh["side"])
    np.testing.assert_allclose(carried.points, mesh.points, atol=1e-3)
    np.testing.assert_allclose(carried["flux"], given["flux"], atol=1e-2)


def test_the_command_needs_no_mesh(models, run, rom, design, tmp_path):
    settings = [f"--set={name}={value}" for name, value in design.items()]
    run("predict", models("ensemble"), *settings, "--out", tmp_path / "a.vtu")
    assert np.array_equal(pv.read(tmp_path / "a.vtu")["heat"], rom.predict(None, design)["heat"])


def test_a_remeshed_model_asks_for_a_mesh(models, design):
    with pytest.raises(geo_rom.InputError, match="Give a mesh"):
        geo_rom.load(models("remeshed")).predict(None, design)


def test_polyhedra_and_named_patches_survive():
    faces = [4, 3, 0, 2, 1, 3, 0, 1, 3, 3, 1, 2, 3, 3, 0, 3, 2]
    cells = [len(faces), *faces, 3, 0, 2, 1]
    types = [pv.CellType.POLYHEDRON, pv.CellType.TRIANGLE]
    mesh = pv.UnstructuredGrid(cells, types, np.eye(4, 3, -1))
    mesh.cell_data[PATCH_ARRAY], mesh.field_data[PATCH_NAMES] = [0, 1], ["floor"]
    domain = meshes.domain_of(mesh)
    again = fleshed_out(skeleton_of(GridArrays.of(mesh), domain, None), domain).grid()
    assert meshes.topology(again) == meshes.topology(mesh)
    assert meshes.domain_of(again).patches == ("floor", "unlabelled")


def test_named_patches_pass_through_the_cache_and_the_model_file(strip, tiny, tmp_path):
    widths, grids = np.linspace(1, 2, 12), []
    for width in widths:
        grids.append(mesh := strip(width, 0.1))
        mesh.rename_array("side", PATCH_ARRAY)
        mesh.field_data[PATCH_NAMES], mesh["u"] = ["inlet", "outlet"], mesh.points[:, 0]
    data = geo_rom.MeshDataset.from_arrays(grids, ["u"], {"width": widths})
    geo_rom.fit(data, preset=tiny, steps=1, progress=False, out=tmp_path / "m.rom")
    mesh = geo_rom.load(tmp_path / "m.rom").predict(None, {"width": 1.5})
    assert meshes.domain_of(mesh).patches == ("inlet", "outlet", "unlabelled")


def test_a_pack_gives_the_mesh_and_the_band_with_no_vtk(data, tmp_path):
    data.pack(tmp_path / "pack")
    script = """
import sys, geo_rom
rom = geo_rom.fit(geo_rom.MeshDataset(sys.argv[1]), steps=1, ensemble=2, progress=False)
assert rom.band and len(rom.shape.skeleton["types"]) == 63
assert not {"vtkmodules", "pyvista", "meshio"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "pack"], check=True)
