import pickle

import numpy as np
import pytest
import pyvista as pv
import torch
from torch_geometric.loader import DataLoader

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.errors import InputError
from geo_rom.geometry.features import boundary_features
from tests.datasets.folders import load, rectangle, write_family, write_series, write_table


def step(width, time):
    return rectangle(width, u=lambda p: width * 100 + time + p[:, 0])


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    return write_family(tmp_path_factory.mktemp("family") / "runs")


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Three cases with 2, 3 and 4 steps, and u = 100 width + t + x."""
    folder = tmp_path_factory.mktemp("series") / "runs"
    write_table(folder, "file,width", [(f"w{width}.pvd", float(width)) for width in (1, 2, 3)])
    for width in (1, 2, 3):
        times = np.arange(width + 1) / width
        write_series(folder / f"w{width}.pvd", [(t, step(width, t)) for t in times])
    return folder


def test_snapshots_batch_with_their_own_values_weights_and_parameters(family):
    data = load(family, geometry=["Width"])
    assert (data.schema.geometric, data.schema.physical) == (("width",), ("load",))
    batch = next(iter(DataLoader(data, batch_size=4)))
    assert batch.ptr.diff().tolist() == [9, 16, 25, 36]
    assert batch.case_id.tolist() == [0, 1, 2, 3]
    assert batch.t.tolist() == [[0]] * 4
    torch.testing.assert_close(batch.y, batch.mu[batch.batch] * batch.pos[:, :1])
    areas = torch.zeros(4).index_add(0, batch.batch, batch.node_weight)
    torch.testing.assert_close(areas, batch.xi[:, 0])


def test_rows_match_files_by_name(tmp_path):
    rows = [(f"case_{i}.vtu", i + 0.5) for i in (2, 10, 1)]
    write_table(tmp_path / "runs", "file,a", rows)
    for file, a in rows:
        rectangle(u=lambda p, a=a: np.full(len(p), a)).save(tmp_path / "runs" / file)
    cases = load(tmp_path / "runs").cases
    assert [(case.name, case.xi[0], case.y.mean()) for case in cases] == [(*r, r[1]) for r in rows]


def test_the_cached_domain_gives_the_cached_features(family):
    data = load(family).select([2])
    case, domain = data.cases[0], data.domain(0)
    assert (len(domain.simplices), len(domain.facets)) == (32, 16)
    np.testing.assert_array_equal(domain.nodes, data.mesh(0).points[:, :2])
    expected = boundary_features(case.pos, domain, data.schema.patches)
    np.testing.assert_allclose(case.x, expected, atol=1e-5)


def test_arguments_override_the_options_file(tmp_path):
    folder = write_family(tmp_path / "runs", 2)
    (folder / "geo-rom.toml").write_text('linear = ["load"]\n[case]\nname = "bar"')
    data = load(folder)
    assert (data.linear, data.schema.physical) == (("load",), ("load",))
    assert data.case_options == {"name": "bar"}
    assert load(folder, linear=[]).schema.geometric == ("width", "load")
    assert load(folder, geometry=[]).schema.physical == ("width", "load")


def test_views_of_time_series_hold_the_right_snapshots(series):
    data = load(series)
    assert data.schema.unsteady
    assert [len(case.times) for case in data.cases] == [2, 3, 4]
    torch.manual_seed(0)
    views = [data[3:7], data.shuffle()[:5], data.select([2, 0])[1:], data[[8, 5, 6]][::-1]]
    for view in [*views, pickle.loads(pickle.dumps(views[0]))]:
        seen = set()
        for batch in DataLoader(view, batch_size=3):
            offset = (100 * batch.xi + batch.t)[batch.batch]
            torch.testing.assert_close(batch.y, offset + batch.pos[:, :1])
            seen |= set(zip(batch.xi[:, 0].tolist(), batch.t[:, 0].tolist(), strict=True))
        assert seen == {(c.xi[0], float(np.float32(t))) for c in view.cases for t in c.times}
        for i, case in enumerate(view.cases):
            assert view.parameters(i) == {"width": case.xi[0]}
            np.testing.assert_allclose(view.mesh(i, -1)["u"], case.y[:, -1, 0], rtol=1e-6)
    assert len(data.select([])) == len(data.split("val").split("test")) == 0
    with pytest.raises(InputError, match="no split 'dev'"):
        data.split("dev")


def test_the_last_step_alone_is_a_steady_set(tmp_path):
    folder = tmp_path / "runs"
    write_table(folder, "file", [["a.pvd"], ["b.vtu"]])
    write_series(folder / "a.pvd", [(t, step(1, t)) for t in (0, 500)])
    step(2, 0).save(folder / "b.vtu")
    with pytest.raises(InputError, match=r"no time in b\.vtu"):
        load(folder)
    (folder / "geo-rom.toml").write_text('steps = "last"')
    data = load(folder)
    assert not data.schema.unsteady
    assert [(case.times.tolist(), case.y.min()) for case in data.cases] == [([0], 600), ([0], 200)]


def test_a_time_column_joins_steps_on_one_mesh_and_groups_those_on_a_moving_one(tmp_path):
    rows = [("a1.vtu", 0.5, 1), ("b0.vtu", 1.5, 0), ("a0.vtu", 0.5, 0), ("b1.vtu", 1.5, 2)]
    write_table(tmp_path / "runs", "file,speed,t", rows)
    for (file, _, t), width in zip(rows, (1, 1, 1, 2), strict=True):
        step(width, t).save(tmp_path / "runs" / file)
    data = load(tmp_path / "runs", geometry=[])
    assert [case.times.tolist() for case in data.cases] == [[0, 1], [0], [2]]
    assert [case.y[0, :, 0].tolist() for case in data.cases] == [[100, 101], [100], [202]]
    assert data.groups.tolist() == [0, 1, 1]


def test_cases_on_one_mesh_are_one_geometry_unless_all_are():
    meshes = [step(1 + i // 3, 0) for i in range(15)]
    parameters = {"width": 1 + np.arange(15) // 3, "load": np.arange(15) / 7}
    for geometry in (None, ["width"]):
        data = MeshDataset.from_arrays(meshes, ["u"], parameters, geometry=geometry)
        assert data.groups.tolist() == [i // 3 for i in range(15)]
        assert [len(data.split(name)) for name in ("train", "val", "test")] == [9, 3, 3]
    fixed = MeshDataset.from_arrays(meshes[:3], ["u"], {"load": [1, 2, 3]})
    assert fixed.groups.tolist() == [0, 1, 2]


def test_the_split_ignores_the_order_of_rows_and_columns():
    def held_out(order, names):
        values = {"a": np.array(order) / 3, "b": np.array(order) % 2}
        clouds = [np.eye(3) * (1 + i) for i in order]
        fields = {"u": [np.ones(3)] * 20}
        data = MeshDataset.from_arrays(clouds, fields, {n: values[n] for n in names}).split("test")
        return {data.parameters(i)["a"] for i in range(len(data))}

    assert held_out(range(20), "ab") == held_out(range(19, -1, -1), "ba")


def test_a_constant_is_no_input_but_keeps_its_name():
    data = MeshDataset.from_arrays([step(1, 0), step(2, 0)], None, {"a": [1, 2], "nu": [3, 3]})
    assert (data.schema.geometric, data.schema.constants) == (("a",), {"nu": 3})
    assert data.parameters(1) == {"a": 2, "nu": 3}


def test_default_fields_are_the_floating_point_ones_of_every_case(tmp_path):
    folder = tmp_path / "runs"
    write_table(folder, "file", [["a.vtu"], ["b.vtu"]])
    fields = {"v": lambda p: p, "p": lambda p: -p[:, 0], "tag": lambda p: np.arange(len(p))}
    extra = rectangle(**fields)
    extra.cell_data["residual"] = np.ones(extra.n_cells)
    extra.save(folder / "a.vtu")
    rectangle(2, **fields).save(folder / "b.vtu")
    with pytest.warns(UserWarning, match=r"residual is missing from b\.vtu"):
        data = load(folder)
    assert data.schema.fields == {"p": 1, "v": 3}
    for snapshot in load(folder, fields=["v", "p"]):
        torch.testing.assert_close(snapshot.y[:, [0, 1]], snapshot.pos)
        torch.testing.assert_close(snapshot.y[:, 3], -snapshot.pos[:, 0])


def test_fields_at_points_and_cells_need_a_choice():
    mesh = step(1, 0)
    mesh.cell_data["stress"] = mesh.cell_centers().points[:, 1]
    with pytest.raises(InputError, match=r"point fields \(u\) and cell fields \(stress\)"):
        MeshDataset.from_arrays([mesh])
    with pytest.raises(InputError, match="one kind"):
        MeshDataset.from_arrays([mesh], ["u", "stress"])
    snapshot = MeshDataset.from_arrays([mesh], ["stress"])[0]
    assert len(snapshot.pos) == 18
    torch.testing.assert_close(snapshot.y[:, 0], snapshot.pos[:, 1])


def test_a_set_with_nothing_to_learn_is_refused():
    tagged = rectangle(phase=lambda p: np.arange(len(p)))
    for meshes, cause in [
        ([rectangle()], "no results"),
        ([tagged], r"whole numbers \(phase\)"),
        ([step(1, 0), rectangle()], "u is missing from case 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            MeshDataset.from_arrays(meshes)


def test_an_unused_node_is_no_site_and_may_hold_nan():
    points = np.array([[0.0, 0, 0], [9, 9, 0], [1, 0, 0], [0, 1, 0]])
    mesh = pv.UnstructuredGrid({pv.CellType.TRIANGLE: np.array([[0, 2, 3]])}, points)
    data = MeshDataset.from_arrays([mesh], {"u": [[1, np.nan, 2, 3]]})
    assert data.cases[0].y.ravel().tolist() == [1, 2, 3]
    assert (data.domain(0).weight > 0).tolist() == [True, False, True, True]


def test_features_describe_the_patches_that_every_case_has():
    plain, holed = step(1, 0), step(2, 0).remove_cells([8, 9])
    data = MeshDataset.from_arrays([holed, plain], ["u"])
    assert set(data.schema.patches) == set(data.domain(0).patches) & set(data.domain(1).patches)
    assert data.domain(0).patches != data.domain(1).patches
    for i, case in enumerate(data.cases):
        expected = boundary_features(case.pos, data.domain(i), data.schema.patches)
        np.testing.assert_allclose(case.x, expected, atol=1e-5)


def test_arrays_of_steps_on_clouds_keep_their_values():
    rng = np.random.default_rng(0)
    clouds, times = [rng.random((n, 2)) for n in (5, 7)], [[0, 1, 2], [3, 1]]
    values = [rng.random((3, 5, 2)), rng.random((2, 7, 2))]
    data = MeshDataset.from_arrays(clouds, {"v": values}, times=times, split=["train", "test"])
    case = data.split("test").cases[0]
    assert (case.times.tolist(), case.x.shape, data.schema.dimension) == ([1, 3], (7, 0), 0)
    np.testing.assert_allclose(case.y, values[1][::-1].transpose(1, 0, 2), rtol=1e-6)
    np.testing.assert_array_equal(data.mesh(0, 2)["v"], values[0][2])


def test_arrays_leave_the_given_meshes_unchanged():
    mesh = rectangle()
    data = MeshDataset.from_arrays([mesh, pv.to_meshio(mesh)], {"u": np.ones((2, 16))})
    assert [case.weight.sum() for case in data.cases] == pytest.approx([1, 1])
    assert "u" not in mesh.array_names


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"fields": {"u": [np.ones(5)]}}, r"shape \(5,\)"),
        ({"fields": {"u": np.ones((2, 16))}}, "2 entries for 1 meshes"),
        ({"fields": {"u": [np.ones(16) * 1j]}}, "real numbers"),
        ({"parameters": {"a": [np.nan]}}, "finite"),
        ({"times": [0, 1]}, "mapping"),
        ({"geometry": ["b"]}, "not a parameter"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        MeshDataset.from_arrays([step(1, 0)], **arguments)


def test_one_error_lists_every_problem(tmp_path):
    folder = write_family(tmp_path / "runs", 8)
    (folder / "case_1.vtu").unlink()
    (folder / "case_2.vtu").write_bytes((folder / "case_2.vtu").read_bytes()[:300])
    rectangle(v=lambda p: p[:, 0]).save(folder / "case_3.vtu")
    rectangle(u=lambda p: np.where(p[:, 0] > 0, 1, np.nan)).save(folder / "case_4.vtu")
    rectangle(u=lambda p: p).save(folder / "case_5.vtu")
    solid = pv.ImageData(dimensions=(2, 2, 2)).cast_to_unstructured_grid()
    solid["u"] = np.ones(8)
    solid.save(folder / "case_6.vtu")
    table = folder / "cases.csv"
    table.write_text(table.read_text().replace("7.5", "oops"))
    with pytest.raises(InputError, match="8 problems") as error:
        load(folder, fields=["u"], geometry=["radius"])
    for cause in (
        "no file case_1.vtu",
        "case_2.vtu",
        "case_3.vtu: no field u",
        "case_4.vtu: NaN",
        "3 components (case_5.vtu)",
        "3D mesh in x, y, z (case_6.vtu)",
        "line 9: load is 'oops'",
        "names radius",
    ):
        assert cause in str(error.value)


def test_the_public_poisson_set_opens_with_its_own_test_split(shared, tmp_path):
    data = MeshDataset(shared / "data" / "holed_poisson", cache=tmp_path, progress=False)
    assert [len(data.split(name)) for name in ("train", "val", "test")] == [32, 4, 85]
    assert (data.drawn, data.schema.geometric) == ({"val"}, ("hole_x", "hole_y"))
    assert len({case.topology for case in data.cases}) == 1


def test_one_time_for_each_array_case_is_kept(tmp_path):
    meshes, times = [rectangle(w) for w in (1, 2, 3)], [[0.5], [2.0], [1.0]]
    data = MeshDataset.from_arrays(meshes, {"u": np.ones((3, 1, 16))}, times=times)
    data.pack(tmp_path / "pack")
    for own in data, MeshDataset(tmp_path / "pack"):
        assert own.schema.unsteady
        assert [case.times.tolist() for case in own.cases] == times
