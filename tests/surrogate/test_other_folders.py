"""A trained model meets folders and meshes that were written differently from its own."""

import numpy as np
import pytest

from geo_rom import InputError, MeshDataset, fit
from tests.datasets.folders import rectangle, write_series, write_table

WIDTHS, TIMES = np.linspace(1, 2, 6), [0.0, 1.0, 2.0]


def state(width, time):
    return rectangle(width, 3 + round(3 * width), u=lambda p: (1 + time) * (1 + p[:, 0]))


@pytest.fixture(scope="module")
def rom(tiny):
    values = [[state(width, time)["u"] for time in TIMES] for width in WIDTHS]
    meshes, split = [state(width, 0) for width in WIDTHS], ["train"] * 4 + ["val", "test"]
    data = MeshDataset.from_arrays(meshes, {"u": values}, {"w": WIDTHS}, times=TIMES, split=split)
    return fit(data, steps=30, preset=tiny, progress=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GEO_ROM_CACHE", str(tmp_path / "cache"))
    write_series(tmp_path / "a.pvd", [(2, state(1.5, 2))])
    return tmp_path


@pytest.mark.parametrize(
    ("header", "row"), [("file,w,t", ("a_0.vtu", 1.5, 2)), ("File,W", ("a.pvd", 1.5))]
)
def test_one_new_snapshot_is_a_test_case_at_its_own_time(rom, folder, header, row):
    write_table(folder, header, [row])
    truth = state(1.5, 2)
    error = rom.predict(truth, {"w": 1.5}, time=2)["u"] - truth["u"]
    for data in rom.open(folder, "test"), MeshDataset(folder, progress=False):
        assert rom.evaluate(data).max_error == pytest.approx(abs(error).max(), rel=1e-3)


def test_a_snapshot_with_no_time_is_refused(rom, folder):
    write_table(folder, "file,w", [("a_0.vtu", 1.5)])
    with pytest.raises(InputError, match=r"no time in a_0\.vtu"):
        rom.open(folder)


def test_a_steady_model_refuses_time_series(flow_rom):
    data = MeshDataset.from_arrays([rectangle()], {"u": [np.ones((3, 16))]}, times=TIMES)
    with pytest.raises(InputError, match="steady"):
        flow_rom.evaluate(data)


def test_a_prediction_holds_no_earlier_values_under_its_name(rom):
    mesh = state(1.5, 2).point_data_to_cell_data()
    prediction = rom.predict(mesh, {"w": 1.5}, time=1)
    assert ("u" in prediction.point_data, "u" in prediction.cell_data) == (True, False)
    assert "u" in mesh.cell_data
