import json
import subprocess
import sys
import time

import numpy as np
import pytest
import pyvista as pv

from geo_rom import cli, load

SET = ["--set", "length=0.8", "--set", "thickness=0.4", "--set", "angle=5"]


@pytest.fixture
def run(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["geo-rom", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            cli.main()
        return end.value.code, *capsys.readouterr()

    return command


def test_train_inspect_evaluate_and_predict(run, flow_folder, tmp_path):
    model, mesh = tmp_path / "m.rom", flow_folder / "run_0.vtu"
    status, out, _ = run("train", flow_folder, "--out", model, "--steps", 5, "--field", "pressure")
    errors = json.loads(run("evaluate", model, flow_folder, "--json")[1])
    assert status == 0 and f"Test relative error: {errors['relative_error']:.3g}" in out
    assert errors["snapshots"] == 2 and list(errors["fields"]) == ["pressure"]
    facts = json.loads(run("inspect", model, "--json")[1])
    assert facts["fields"] == {"pressure": 1} and facts["format_version"] == 1

    expected = load(model).predict(mesh, {"length": 0.8, "thickness": 0.4, "angle": 5})["pressure"]
    for name in ("p.vtu", "p.vtk", "p.vtp"):
        assert run("predict", model, mesh, *SET, "--out", tmp_path / name)[0] == 0
        written = pv.read(tmp_path / name)
        np.testing.assert_array_equal(written["pressure"], expected)
        np.testing.assert_array_equal(written.points, pv.read(mesh).points)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train nowhere --out new.rom", "nowhere"),
        ("train DATA --field heat --out new.rom", "heat"),
        ("train DATA --geometry radius --out new.rom", "radius"),
        ("train DATA --resume --out new.rom", "no checkpoint"),
        ("train DATA --out m.rom/new.rom", "Cannot write"),
        ("train DATA --out MESH", "not a model"),
        ("evaluate missing.rom DATA", "missing.rom"),
        ("evaluate MESH DATA", "not a geo-rom model"),
        ("evaluate m.rom DATA --split holdout", "holdout"),
        ("predict m.rom MESH --set length=0.8 --out p.vtu", "angle, thickness"),
        ("predict m.rom MESH SET --set speed=1 --out p.vtu", "speed"),
        ("predict m.rom MESH --set length=0,8 --out p.vtu", "length=0,8"),
        ("predict m.rom MESH SET --set angle=6 --out p.vtu", "twice"),
        ("predict m.rom MESH SET --time 1 --out p.vtu", "steady"),
        ("predict m.rom MESH SET --out p.docx", "p.docx"),
        ("predict m.rom MESH SET --out MESH", "input mesh"),
        ("predict m.rom absent.vtu SET --out p.vtu", "absent.vtu"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(
    run, flow_rom, flow_folder, tmp_path, monkeypatch, line, cause
):
    monkeypatch.chdir(tmp_path)
    flow_rom.save("m.rom")
    words = {"DATA": [flow_folder], "MESH": [flow_folder / "run_0.vtu"], "SET": SET}
    status, out, err = run(*(part for word in line.split() for part in words.get(word, [word])))
    assert (status, out) == (2, "")
    assert err.count("Error:") == 1 and cause in err
    assert [file.name for file in tmp_path.iterdir()] == ["m.rom"]


def test_a_killed_run_resumes(run, flow_data, tmp_path):
    arguments = ["train", flow_data.root, "--out", tmp_path / "m.rom"]
    with subprocess.Popen([sys.executable, "-m", "geo_rom", *arguments]) as process:
        while not (tmp_path / "m.rom.checkpoint").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    assert run(*arguments, "--resume", "--steps", 3)[0] == 0
    assert load(tmp_path / "m.rom").record.steps >= 3


def test_the_demo_keeps_out_of_a_folder_that_is_in_use(run, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "cases.csv").write_text("mine")
    assert run("demo", "--out", tmp_path)[0] == 2
    assert (tmp_path / "data" / "cases.csv").read_text() == "mine"


def test_help_loads_no_heavy_library():
    script = "import sys, geo_rom.cli; assert not {'torch', 'numpy', 'pyvista'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
