import csv
from dataclasses import replace

import numpy as np
import pytest

import geo_rom
from geo_rom import InputError
from geo_rom import design as work
from geo_rom.design.tables import write_table
from geo_rom.surrogate.ties import ties_of


def one(rom, quantity, design, **options):
    return next(iter(work.sweep(rom, [quantity], design, **options).values()))[0]


def test_quantities_agree_with_the_predicted_mesh(rom, strip, design):
    mesh = strip(**design, size=9)
    field = rom.predict(mesh, design)
    heat, flux = (np.asarray(field[name], float) for name in ("heat", "flux"))
    area, height = 1.37 * (1 + 0.17 / 2), 1.17
    integral = field.extract_cells_by_type(9).integrate_data()["heat"][0]
    expected = {
        "measure()": area,
        "measure(right)": height,
        "integral(heat)": integral,
        "mean(heat)": integral / area,
        "integral(heat, right)": np.trapezoid(heat[-10:], dx=height / 9),
        "mean(flux, left)": np.trapezoid(np.linalg.norm(flux[:10], axis=1), dx=1 / 9),
        "max(flux[1])": flux[:, 1].max(),
        "min(heat, left)": heat[:10].min(),
        f"probe(heat, 0, {2.25 / 9})": 0.75 * heat[2] + 0.25 * heat[3],
        f"probe(flux, 0, {2 / 9}, 2)": np.linalg.norm(flux[2]),
        "load": 1.4,
    }
    found = work.sweep(rom, list(expected), design, mesh=mesh)
    assert {name: column[0] for name, column in found.items()} == pytest.approx(expected, rel=1e-3)


def test_times_and_cell_data(models, design):
    rom = geo_rom.load(models("cells"))
    bound = rom.bind(None, design)
    live = bound.domain.weight > 0
    heat, weight = bound.values()[:, live, 0], bound.domain.weight[live]
    means, (x, y) = heat @ weight / weight.sum(), bound.domain.pos[live][24]
    expected = {
        "mean(heat)": means[2],
        "mean(heat, t=0.5)": means[1],
        "mean(heat, t=all)": means @ [0.25, 0.5, 0.25],
        "min(heat, t=all)": heat.min(),
        "mean(heat, left, t=0)": heat[0, :7].mean(),
        f"probe(heat, {x}, {y})": heat[2, 24],
    }
    found = work.sweep(rom, list(expected), design)
    assert {name: column[0] for name, column in found.items()} == pytest.approx(expected, rel=1e-3)


def test_each_geometry_passes_through_the_basis_once(rom, design, monkeypatch):
    calls, basis = [], rom.basis
    monkeypatch.setattr(rom, "basis", lambda sites: calls.append(1) or basis(sites))
    designs = design | {"load": np.linspace(1.1, 1.9, 6), "width": [1.2, 1.8] * 3}

    def peak(state):
        return state.fields["heat"].max()

    found = work.sweep(rom, ["mean(heat)", "max(heat)", peak], designs)
    assert len(calls) == 2
    for row in range(6):
        own = design | {"load": designs["load"][row], "width": designs["width"][row]}
        expected = pytest.approx(rom.predict(None, own)["heat"].max(), rel=1e-5)
        assert found["max(heat)"][row] == expected and found["peak"][row] == expected


def moment(state):
    return (state.weight * state.pos[:, 0] * state.fields["flux"][..., 0] ** 2).sum()


@pytest.mark.parametrize("name", ["ensemble", "cells", "pod-rbf"])
@pytest.mark.parametrize(
    "quantity", ["integral(flux)", "integral(heat, right)", "probe(heat, 0.62, 0.33)", moment]
)
def test_gradients_agree_with_finite_differences(models, design, name, quantity):
    rom, step = geo_rom.load(models(name)), 1e-5
    value, slopes = work.gradient(rom, quantity, design)
    assert value == pytest.approx(one(rom, quantity, design), rel=1e-4)
    for key, at in design.items():
        up, down = (work.gradient(rom, quantity, design | {key: at + h})[0] for h in (step, -step))
        assert slopes[key] == pytest.approx((up - down) / (2 * step), rel=1e-3)


def test_a_given_mesh_has_physical_gradients_only(models, strip, design):
    rom, mesh = geo_rom.load(models("remeshed")), strip(**design)
    slopes = work.gradient(rom, "mean(heat)", design, mesh=mesh)[1]
    ends = work.sweep(rom, ["mean(heat)"], design | {"load": [1.39, 1.41]}, mesh=mesh)
    assert list(slopes) == ["load", "decay"]
    assert slopes["load"] == pytest.approx(np.diff(ends["mean(heat)"])[0] / 0.02, rel=2e-3)


def test_sobol_indices_of_a_sum_are_its_variance_shares(rom):
    def total(state):
        return state.parameters["load"] + 2 * state.parameters["decay"]

    bounds, fixed = {"load": (1.1, 1.6), "decay": (0.7, 1.2)}, {"width": 1.5, "bulge": 0.1}
    found = work.sensitivity(rom, [total, "load"], 500, fixed=fixed, bounds=bounds)
    assert found["total"]["first_order"] == pytest.approx({"load": 0.2, "decay": 0.8}, abs=0.02)
    assert found["load"]["total_order"] == pytest.approx({"load": 1, "decay": 0}, abs=0.02)


def test_parameters_that_moved_together_stay_together(rom):
    a, b, c = np.random.default_rng(0).random((3, 200))
    table = np.column_stack([1 + a, 0.5 + b, 1 + c, 0.15 * (b + c)])
    ties = ties_of(list(rom.record.ranges), table)
    tied = geo_rom.Surrogate(rom.members, replace(rom.record, ties=ties), rom.shape)
    for fixed in ({}, {"decay": 0.8}):
        drawn = work.sample(tied, 64, fixed=fixed)
        expected = 0.15 * (drawn["decay"] + drawn["width"] - 1.5)
        np.testing.assert_allclose(drawn["bulge"], expected, atol=0.03)
        assert np.ptp(drawn["load"]) > 0.9 and np.ptp(drawn["width"]) > 0.5
    best = work.optimize(tied, "bulge", constraints=["width >= 1.6"], evaluations=60).parameters
    assert best["bulge"] == pytest.approx(0.15 * (best["decay"] + best["width"] - 1.5), abs=1e-3)
    assert rom.record.ties is None
    with pytest.raises(InputError, match="independent"):
        work.sensitivity(tied, ["mean(heat)"])


def test_a_probe_outside_some_shapes_is_nan_for_those(rom, design):
    with pytest.warns(UserWarning, match="outside 1 of"):
        found = work.sweep(rom, ["probe(heat, 1.8, 0.5)"], design | {"width": [1.1, 1.9]})
    assert np.isnan(found["probe(heat, 1.8, 0.5)"]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("quantity", "message"),
    [
        ("median(heat)", "not a quantity"),
        ("mean(heats)", "no 'heats'"),
        ("mean(flux[3])", "0 to 2"),
        ("mean(heat, top)", "no such patch"),
        ("mean(heat, t=1)", "steady"),
        ("probe(heat, 1)", "x, y"),
        ("probe(heat, 9, 9)", "outside"),
        (lambda state: state.pos, "one number"),
    ],
)
def test_a_wrong_quantity_is_explained(rom, design, quantity, message):
    with pytest.raises(InputError, match=message):
        one(rom, quantity, design)


def test_one_mesh_is_refused_for_several_shapes(rom, strip, design):
    with pytest.raises(InputError, match="width would vary"):
        one(rom, "mean(heat)", design | {"width": [1.2, 1.3]}, mesh=strip(**design))


def rows_of(path, **options):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream, **options))


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_written_text_is_a_formula(tmp_path, delimiter):
    texts = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a\n=1", '"=1"']
    write_table(tmp_path / "a.csv", {"=name": texts, "value": np.full(len(texts), -1.5)})
    cells = {cell for row in rows_of(tmp_path / "a.csv", delimiter=delimiter) for cell in row}
    assert {cell for cell in cells if cell.strip().startswith((*"=+-@",))} <= {"-1.5"}
    assert [row[1] for row in rows_of(tmp_path / "a.csv")[1:]] == ["-1.5"] * len(texts)


def test_the_command_reads_a_spreadsheet_of_meshes(models, run, strip, tmp_path):
    for name, width in (("a", 1.2), ("b", 1.8)):
        strip(width, 0.2).save(tmp_path / f"{name}.vtu")
    text = "note;Load;width;file\r\n=A1;1,5;1,8;b.vtu\r\nplain;1,25;1,2;a.vtu\r\n"
    (tmp_path / "in.csv").write_text(text, encoding="utf-8-sig")
    options = ["--designs", tmp_path / "in.csv", "--set=decay=1", "--set=bulge=0.2"]
    run("sweep", models("remeshed"), "-q", "measure()", *options, "--out", tmp_path / "out.csv")
    head, *rows = rows_of(tmp_path / "out.csv")
    assert head == ["note", "file", "load", "width", "decay", "bulge", "measure()"]
    assert [row[0] for row in rows] == ["'=A1", "plain"]
    assert [float(row[-1]) for row in rows] == pytest.approx([1.98, 1.32])


def test_the_command_samples_and_ranks(models, run, tmp_path):
    common = ["sweep", models("ensemble"), "--samples=8", "--out", tmp_path / "out.csv"]
    run(*common, "--range=width=1.2:1.3")
    head, *rows = rows_of(tmp_path / "out.csv")
    assert len(rows) == 8 and "max(flux)" in head
    assert all(1.2 <= float(row[head.index("width")]) <= 1.3 for row in rows)
    run(*common, "--sensitivity", "-q", "measure()")
    totals = {row[1]: float(row[3]) for row in rows_of(tmp_path / "out.csv")[1:]}
    assert totals["width"] > totals["bulge"] > totals["load"] == 0
