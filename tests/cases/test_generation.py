import csv
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv
from typer.testing import CliRunner

from geo_rom import InputError
from geo_rom.cases import CASES, case_of_folder, generate, load_case
from geo_rom.cli import app

EXAMPLE = Path(__file__).parents[2] / "datasets" / "holed_square.py"
NAME = f"{EXAMPLE}:HoledSquare"
SETTINGS = {"samples": 10, "options": {"mesh_size": 0.2}, "progress": False, "jobs": 1}


def rows(folder):
    with (folder / "cases.csv").open() as stream:
        return list(csv.DictReader(stream))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*")}


def variant(tmp_path, statement):
    """The example, with a statement at the start of its solve."""
    marker = "        space = ng.H1"
    path = tmp_path / "my_case.py"
    path.write_text(EXAMPLE.read_text().replace(marker, f"        {statement}\n{marker}"))
    return f"{path}:HoledSquare"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    generate(NAME, folder, **SETTINGS)
    return folder


def test_each_file_is_the_solution_at_its_row(whole):
    case = case_of_folder(whole, run_code=True)
    assert [row["split"] for row in rows(whole)] == ["train"] * 8 + ["val", "test"]
    for row in rows(whole)[::4]:
        grid = pv.read(whole / row["file"])
        np.testing.assert_array_equal(grid.points, case.shape(row).points)
        np.testing.assert_array_equal(grid["patch"], case.shape(row)["patch"])
        np.testing.assert_allclose(
            grid["temperature"], case.simulate(row).snapshot()["temperature"]
        )


def test_shares_and_jobs_add_up_to_the_same_folder(whole, tmp_path):
    first = generate(NAME, tmp_path, **SETTINGS | {"share": (2, 2), "jobs": 2})
    assert (first.solved, first.finished) == (5, 5)
    assert rows(tmp_path) == rows(whole)[1::2]
    assert generate(NAME, tmp_path, **SETTINGS | {"share": (1, 2)}).finished == 10
    assert contents(tmp_path) == contents(whole)


def test_a_rerun_continues_a_killed_run(whole, tmp_path):
    gate, out = tmp_path / "gate", tmp_path / "runs"
    name = variant(
        tmp_path,
        f"import os, time\n        while os.path.exists({str(out / 'run_0002.vtu')!r}) "
        f"and not os.path.exists({str(gate)!r}): time.sleep(0.05)",
    )
    code = f"from geo_rom.cases import generate; generate({name!r}, {str(out)!r}, **{SETTINGS})"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while process.poll() is None and not (out / "run_0002.vtu").exists():
            time.sleep(0.05)
        process.kill()
    gate.touch()
    assert generate(name, out, **SETTINGS).solved == 7
    assert contents(out) | {"geo-rom.toml": b""} == contents(whole) | {"geo-rom.toml": b""}


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"seed": 1}, "seed 0"), ({"samples": 11}, "samples 10"), ({"options": {}}, "mesh_size")],
)
def test_other_settings_are_refused(whole, tmp_path, change, cause):
    shutil.copytree(whole, tmp_path, dirs_exist_ok=True)
    with pytest.raises(InputError, match=cause):
        generate(NAME, tmp_path, **SETTINGS | change)
    assert contents(tmp_path) == contents(whole)


def test_an_edited_case_is_refused(tmp_path):
    nothing = SETTINGS | {"share": (11, 11)}
    generate(variant(tmp_path, "pass"), tmp_path / "runs", **nothing)
    with pytest.raises(InputError, match="another version"):
        generate(variant(tmp_path, "parameters['source'] *= 2"), tmp_path / "runs", **nothing)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "cases.csv").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        generate(NAME, tmp_path, **SETTINGS)
    assert contents(tmp_path) == {"cases.csv": b"mine"}


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("raise RuntimeError('no luck')", "no luck"),
        ("parameters['source'] = float('nan')", "not finite"),
        ("__import__('os')._exit(9)", "crashed"),
    ],
)
def test_a_failed_solve_is_reported_and_not_written(whole, tmp_path, statement, reason):
    bad, out = rows(whole)[1], tmp_path / "runs"
    name = variant(tmp_path, f"if parameters['radius'] == {bad['radius']}: {statement}")
    options = ["--samples=3", "--jobs=1", "--option=mesh_size=0.2", f"--out={out}"]
    result = CliRunner().invoke(app, ["generate", name, *options])
    assert result.exit_code == 1
    assert f"source={bad['source']}, radius={bad['radius']}" in result.stderr
    assert reason in result.stderr
    assert [row["file"] for row in rows(out)] == ["run_0000.vtu", "run_0002.vtu"]
    assert not (out / bad["file"]).exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("stenoses", "Choose one of stenosis"),
        ("adr --size=huge", "small or paper"),
        ("adr --option=remesh=true", "mesh_size, steps"),
        ("adr --option=steps=many", "like 100"),
        ("adr --option=steps=0", "1 or more"),
        ("adr --option=steps", "NAME=VALUE"),
        ("adr --option=mesh_size=1e-9", "above"),
        ("adr --share=0/4", "count from 1"),
        ("adr --share=half", "K/N"),
        ("adr --samples=0", "0 samples"),
        ("adr --jobs=0", "0 jobs"),
        ("adr --seed=-1", "seed"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        command = ["generate", *arguments.split(), f"--out={tmp_path / 'runs'}"]
        CliRunner().invoke(app, command, catch_exceptions=False)
    assert not list(tmp_path.iterdir())


def test_a_users_case_imports_its_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_constants.py").write_text("FACTOR = -1")
    case = load_case(variant(tmp_path, "parameters['source'] *= __import__('my_constants').FACTOR"))
    assert case.simulate({"source": 1, "radius": 0.2}).fields["temperature"].mean() < 0


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("class HoledSquare", "class Other", "no case 'HoledSquare'"),
        ("def solve", "def run", "Define its solve"),
        ('"source"', '"t"', "reserves"),
        ('("wall", "hole")', '("wall",)', "boundaries .'hole'"),
    ],
)
def test_a_mistake_in_a_users_case_is_named(tmp_path, old, new, cause):
    (tmp_path / "mine.py").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        generate(f"{tmp_path / 'mine.py'}:HoledSquare", tmp_path / "runs", **SETTINGS)


def test_a_folder_runs_its_users_code_only_when_allowed(whole):
    with pytest.raises(InputError, match="run_code"):
        case_of_folder(whole)
    assert case_of_folder(whole, run_code=True).mesh_size == 0.2
    assert case_of_folder(whole, run_code=True, mesh_size=0.1).mesh_size == 0.1


def test_without_ngsolve_the_message_names_the_extra(tmp_path):
    code = "import sys; sys.modules['ngsolve'] = None; from geo_rom.cli import main; main()"
    command = [sys.executable, "-c", code, "generate", "plate", "--out", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert ".[fem]" in result.stderr


@pytest.mark.parametrize("name", sorted(set(CASES) - {"plate"}))
def test_samples_are_seeded_and_fill_each_range_evenly(name):
    case = load_case(name)
    values = case.draw(64, seed=3)
    low, high = np.array(list(case.ranges.values())).T
    strata = np.sort(np.floor(64 * (values - low) / (high - low)), axis=0)
    assert (np.arange(64) == strata.T).all()
    np.testing.assert_array_equal(values, case.draw(64, seed=3))
    assert not np.allclose(values, case.draw(64, seed=4))
