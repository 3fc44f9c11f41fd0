"""Small models of a heated, stretched plate whose meshes share their cells."""

import numpy as np
import pytest
import pyvista as pv
from scipy.stats import qmc

import geo_rom

RANGES = {"load": (1.0, 2.0), "decay": (0.5, 1.5), "width": (1.0, 2.0), "bulge": (0.0, 0.3)}


def strip(width, bulge, size=7, **_):
    """Quadrilaterals in the plane z = 2, and labelled lines along the left and right sides."""
    s, r = np.indices((size + 1, size + 1)).reshape(2, -1) / size
    points = np.column_stack([s * width, r * (1 + bulge * s), np.full(len(s), 2.0)])
    node = np.arange(len(s)).reshape(size + 1, -1)
    quads = np.stack([node[:-1, :-1], node[1:, :-1], node[1:, 1:], node[:-1, 1:]], -1)
    lines = np.stack([node[[0, -1], :-1], node[[0, -1], 1:]], -1)
    cells = {pv.CellType.LINE: lines.reshape(-1, 2), pv.CellType.QUAD: quads.reshape(-1, 4)}
    mesh = pv.UnstructuredGrid(cells, points)
    mesh.cell_data["side"] = np.repeat([1, 2, 0], [size, size, size**2]).astype(np.int32)
    return mesh


def strips(count, *, location="point", times=None, val=10, remesh=False):
    values = qmc.scale(qmc.Halton(4, seed=0).random(count), *np.array([*RANGES.values()]).T)
    meshes, heat, flux = [], [], []
    for number, (load, decay, width, bulge) in enumerate(values):
        meshes.append(strip(width, bulge, 7 + 2 * remesh * (number % 2)))
        x, y, _ = (meshes[-1] if location == "point" else meshes[-1].cell_centers()).points.T
        growth = 1 if times is None else 1 + np.array(times)[:, None]
        heat.append(growth * (load * np.exp(-decay * x) + y / width))
        flux.append(np.stack([heat[-1] * y, heat[-1] + x, 0 * heat[-1]], axis=-1))
    return geo_rom.MeshDataset.from_arrays(
        meshes,
        {"heat": heat, "flux": flux},
        dict(zip(RANGES, values.T, strict=True)),
        times=times,
        split=["train"] * 30 + ["val"] * val + ["test"] * (count - 30 - val),
        location=location,
        geometry=["width", "bulge"],
        patch_array="side",
        patches={"left": 1, "right": 2},
    )


@pytest.fixture(scope="session", name="strip")
def strip_fixture():
    return strip


@pytest.fixture(scope="session", name="strips")
def strips_fixture():
    return strips


@pytest.fixture(scope="session")
def data():
    return strips(80)


@pytest.fixture(scope="session")
def models(data, tiny, tmp_path_factory):
    """Model files by name, each trained on first use."""
    folder = tmp_path_factory.mktemp("models")
    recipes = {
        "ensemble": lambda: (data, {"ensemble": 2, "steps": 150}),
        "cells": lambda: (strips(40, location="cell", times=[0, 0.5, 1]), {"steps": 30}),
        "remeshed": lambda: (strips(40, remesh=True), {"steps": 150}),
        "pod-dl-rom": lambda: (data, {"model": "pod-dl-rom", "steps": 30}),
        "pod-rbf": lambda: (strips(40, times=[0, 0.3, 0.6, 1]), {"model": "pod-rbf"}),
    }

    def path(name):
        if not (folder / name).exists():
            cases, options = recipes[name]()
            geo_rom.fit(cases, preset=tiny, progress=False, **options).save(folder / name)
        return folder / name

    return path


@pytest.fixture(scope="session")
def rom(models):
    return geo_rom.load(models("ensemble"))


@pytest.fixture
def design():
    return {"load": 1.4, "decay": 0.9, "width": 1.37, "bulge": 0.17}


@pytest.fixture
def run():
    """Run a command in this process, and return what it printed."""
    from typer.testing import CliRunner

    from geo_rom.cli import app

    def invoke(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke
