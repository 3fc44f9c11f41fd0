import ngsolve as ng
import numpy as np
import pytest
import pyvista as pv
from vtkmodules.vtkIOHDF import vtkHDFReader

from geo_rom import MeshDataset
from geo_rom.cases import Simulation, case_of_folder, generate, load_case
from geo_rom.cases.case import middle
from geo_rom.cases.nodes import Nodes


@pytest.mark.parametrize("name", ["cylinder", "heat-exchanger"])
def test_vtk_interpolates_a_quadratic_exactly_on_the_written_cells(name):
    case = load_case(name, mesh_size=0.2)
    nodes = Nodes(case.mesh(middle(case.geometric)), 2, case.patches)
    nodes.grid["f"] = nodes.evaluate(ng.x * ng.y + ng.z**2, "point")
    for index in range(0, nodes.grid.n_cells, 7):
        cell = nodes.grid.get_cell(index)
        weights = [0.0] * cell.n_points
        cell.InterpolateFunctions((0.15, 0.2, 0.3), weights)
        x, y, z = weights @ cell.points
        assert weights @ nodes.grid["f"][cell.point_ids] == pytest.approx(x * y + z**2, abs=1e-5)


@pytest.mark.parametrize("location", ["point", "cell"])
def test_vtk_reads_each_step_of_a_series(tmp_path, location):
    case = load_case("cylinder", mesh_size=0.2)
    grid = case.shape(middle(case.geometric))
    sites = grid.n_points if location == "point" else grid.n_cells
    values = np.random.default_rng(0).random((3, sites, 2), dtype=np.float32)
    Simulation(grid, {"u": values}, location, np.array([0.1, 0.2, 0.4])).save(tmp_path / "a.vtkhdf")
    reader = vtkHDFReader()
    reader.SetFileName(str(tmp_path / "a.vtkhdf"))
    for step, time in enumerate([0.1, 0.2, 0.4]):
        reader.SetStep(step)
        reader.Update()
        found = pv.wrap(reader.GetOutput())
        assert reader.GetTimeValue() == time
        np.testing.assert_array_equal(found["u"], values[step])
        for part in ("points", "cells", "celltypes"):
            np.testing.assert_array_equal(getattr(found, part), getattr(grid, part))
        np.testing.assert_array_equal(found["patch"], grid["patch"])


@pytest.mark.parametrize(
    ("name", "mesh_size", "steps"),
    [("plate", 0.1, 1), ("heat-exchanger", 0.2, 60), ("adr", 0.1, 100)],
)
def test_the_data_set_reads_a_generated_folder(tmp_path, name, mesh_size, steps):
    options = {"mesh_size": mesh_size}
    generate(name, tmp_path / "runs", samples=2, options=options, jobs=1, progress=False)
    data = MeshDataset(tmp_path / "runs", cache=tmp_path / "cache", jobs=1, progress=False)
    case = case_of_folder(tmp_path / "runs")
    result = case.simulate(dict(zip(case.ranges, case.draw(2, seed=0)[0], strict=True)))
    expected = result.fields[case.fields[0]][-1]
    if case.location == "cell":
        expected = expected[result.grid["patch"] == 0]
    last = data[steps - 1]
    assert len(data) == 2 * steps
    assert (last.mu.shape[1], last.xi.shape[1]) == (len(case.physical), len(case.geometric))
    np.testing.assert_allclose(np.sort(last.y[:, 0]), np.sort(expected), atol=1e-5)
    assert set(data.schema.patches) == set(case.patches)
