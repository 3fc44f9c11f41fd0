import shutil
import subprocess
import sys

import numpy as np
import pytest
import pyvista as pv
from hypothesis import given
from hypothesis import strategies as st

from geo_rom import ExtrapolationWarning, InputError, MeshDataset, demo, fit, load, tensorfile
from geo_rom.surrogate import output, placement

DESIGN = {"length": 0.8, "thickness": 0.4, "angle": 5.0}


def relative(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.fixture(scope="module")
def saved(flow_rom, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.rom"
    flow_rom.save(path)
    return path


@pytest.fixture(scope="module")
def heating(tiny):
    """u = t (x + a) at the cell centres of strips of length a, each on its own mesh."""
    lengths, times = np.linspace(1, 2, 12), np.linspace(0.5, 1, 4)
    meshes = [strip(a, 5 + i) for i, a in enumerate(lengths)]
    pairs = zip(meshes, lengths, strict=True)
    values = [np.outer(times, mesh.cell_centers().points[:, 0] + a) for mesh, a in pairs]
    data = MeshDataset.from_arrays(meshes, {"u": values}, {"a": lengths}, times=times)
    return fit(data, steps=250, preset=tiny, progress=False)


def strip(length, cells):
    return pv.ImageData(dimensions=(cells + 1, 4, 1), spacing=(length / cells, 1 / 3, 1))


def test_save_load_and_predict_give_identical_values(flow_rom, saved):
    mesh, again = demo.ellipse_mesh(0.8, 0.4, around=32), load(saved)
    for name in ("velocity", "pressure"):
        np.testing.assert_array_equal(
            *(rom.predict(mesh, DESIGN)[name] for rom in (flow_rom, again))
        )
    assert again.record == flow_rom.record
    assert not mesh.array_names


def test_evaluate_agrees_with_predicting_each_file(flow_rom, flow_data):
    test = flow_data.split("test")
    meshes = [test.mesh(i) for i in range(len(test))]
    errors = [
        relative(flow_rom.predict(mesh, test.parameters(i))["velocity"], mesh["velocity"])
        for i, mesh in enumerate(meshes)
    ]
    actual = flow_rom.evaluate(test).fields["velocity"].relative_error
    assert actual == pytest.approx(np.mean(errors), rel=1e-4)


def test_it_predicts_on_a_much_finer_mesh(flow_rom):
    truth = demo.solve(**DESIGN, around=240)
    assert relative(flow_rom.predict(truth, DESIGN)["velocity"], truth["velocity"]) < 0.05


def test_neither_node_order_nor_chunk_size_changes_a_prediction(flow_rom, monkeypatch):
    mesh = demo.ellipse_mesh(0.8, 0.4, around=32)
    expected = flow_rom.predict(mesh, DESIGN)["pressure"]
    order = np.random.default_rng(0).permutation(mesh.n_points)
    cells = np.argsort(order)[mesh.cells_dict[pv.CellType.QUAD]]
    shuffled = pv.UnstructuredGrid({pv.CellType.QUAD: cells}, mesh.points[order])
    monkeypatch.setattr(placement, "CHUNK", 37)
    actual = flow_rom.predict(shuffled, DESIGN)["pressure"]
    np.testing.assert_allclose(actual, expected[order], atol=1e-4)


def test_a_bound_mesh_gives_what_predict_gives(flow_rom):
    mesh = demo.ellipse_mesh(0.8, 0.4, around=32)
    bound = flow_rom.bind(mesh, DESIGN)
    expected = flow_rom.predict(mesh, DESIGN | {"angle": -8})["velocity"]
    np.testing.assert_allclose(bound.predict({"angle": -8})["velocity"], expected, atol=1e-6)
    with pytest.raises(InputError, match="changes the shape"):
        bound.predict({"length": 0.7})


def test_a_model_of_morphed_meshes_predicts_on_a_fresh_mesh(tiny):
    table = np.random.default_rng(0).uniform([0.7, 0.35], [0.9, 0.45], (16, 2))
    meshes = [demo.solve(*row, 5.0, around=48) for row in table]
    data = MeshDataset.from_arrays(
        meshes, ["velocity"], {"length": table[:, 0], "thickness": table[:, 1]}
    )
    rom = fit(data, steps=300, preset=tiny, progress=False)
    assert rom.record.topology is not None
    shape = {"length": 0.8, "thickness": 0.4}
    same, fresh = (
        relative(rom.predict(truth, shape)["velocity"], truth["velocity"])
        for truth in (demo.solve(**DESIGN, around=n) for n in (48, 104))
    )
    assert fresh < 1.5 * same + 0.005 < 0.05


def test_a_series_is_written_as_cell_data_with_its_times(heating, tmp_path):
    output.write(heating.predict(strip(1.5, 9), {"a": 1.5}), tmp_path / "u.pvd")
    reader = pv.get_reader(tmp_path / "u.pvd")
    np.testing.assert_allclose(reader.time_values, np.linspace(0.5, 1, 4))
    reader.set_active_time_value(1.0)
    last = reader.read()[0]
    assert relative(last.cell_data["u"], last.cell_centers().points[:, 0] + 1.5) < 0.03
    single = heating.predict(strip(1.5, 9), {"a": 1.5}, time=1.0)
    np.testing.assert_allclose(single["u"], last["u"], rtol=1e-5)


@pytest.mark.parametrize("name", ["u.vtu", "u.vtp", "u.vtk"])
def test_a_field_name_with_markup_is_written_as_text(tmp_path, name):
    mesh = demo.ellipse_mesh(0.8, 0.4, around=16)
    mesh['<b a="1">&'] = mesh.points[:, 0]
    output.write(mesh, tmp_path / name)
    np.testing.assert_array_equal(pv.read(tmp_path / name)['<b a="1">&'], mesh['<b a="1">&'])


def test_values_outside_the_trained_range_are_reported(heating):
    with pytest.warns(ExtrapolationWarning, match="a = 3 is outside"):
        heating.predict(strip(3, 4), {"a": 3}, time=1)
    with pytest.warns(ExtrapolationWarning, match="time = 2 is outside"):
        heating.predict(strip(1.5, 4), {"a": 1.5}, time=2)


@pytest.mark.parametrize(
    ("mesh", "parameters", "message"),
    [
        (demo.ellipse_mesh(0.8, 0.4), DESIGN | {"speed": 1}, "no parameter speed"),
        (demo.ellipse_mesh(0.8, 0.4), {"length": 0.8, "thickness": 0.4}, "value for angle"),
        (demo.ellipse_mesh(0.8, 0.4), DESIGN | {"angle": np.nan}, "finite"),
        (demo.ellipse_mesh(0.8, 0.4).points, DESIGN, "mesh with cells"),
        (pv.Plane(), DESIGN, "lacks the boundary patches inner"),
        (pv.Sphere(), DESIGN, "extends in xyz"),
    ],
)
def test_a_request_that_cannot_be_met_names_its_cause(flow_rom, mesh, parameters, message):
    with pytest.raises(InputError, match=message):
        flow_rom.predict(mesh, parameters)


@given(place=st.floats(0, 1, exclude_max=True), truncate=st.booleans())
def test_a_damaged_model_file_is_refused(saved, place, truncate):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    content[at] ^= 0x11
    damaged = saved.with_name("damaged.rom")
    damaged.write_bytes(content[:at] if truncate else content)
    with pytest.raises(InputError, match=r"damaged\.rom"):
        load(damaged)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    tensorfile.write(tmp_path / "m.rom", "model", 99, {})
    with pytest.raises(InputError, match="Upgrade"):
        load(tmp_path / "m.rom")


def test_a_test_split_never_holds_a_geometry_that_the_model_saw(flow_rom, flow_data, tmp_path):
    def names(data):
        return {case.name for case in data.cases}

    assert names(flow_rom.open(flow_data.root, "test")) == names(flow_data.split("test"))
    assert names(flow_rom.open(flow_data.root, "val")) == names(flow_data.split("val"))
    shutil.copytree(flow_data.root, tmp_path / "more")
    demo.write_cases(tmp_path / "more", cases=26, refinement=0.15)
    added = {f"run_{number}.vtu" for number in range(20, 26)}
    assert names(flow_rom.open(tmp_path / "more", "test")) == names(flow_data.split("test")) | added


def test_a_cached_set_trains_and_evaluates_without_mesh_libraries(flow_data, tmp_path):
    script = (
        "import sys, geo_rom; data = geo_rom.MeshDataset(sys.argv[1]);"
        "geo_rom.fit(data, steps=2, out=sys.argv[2]); geo_rom.load(sys.argv[2]).evaluate(data);"
        "assert not {'vtkmodules', 'pyvista', 'meshio', 'ngsolve'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, flow_data.root, tmp_path / "m.rom"], check=True)
