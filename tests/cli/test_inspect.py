import json
import sys

import pytest

from geo_rom.cli import main
from tests.datasets.folders import write_family


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("GEO_ROM_CACHE", str(tmp_path / "cache"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["geo-rom", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def folder(tmp_path):
    return write_family(tmp_path / "runs", 3)


def test_a_folder_and_its_pack_give_the_same_facts(run, folder, tmp_path):
    status, out, _ = run("inspect", folder, "--json")
    facts = json.loads(out)
    assert (status, facts["cases"], facts["snapshots"], facts["points"]) == (0, 3, 3, [9, 25])
    assert facts["parameters"] == {"width": [1, 1.5], "load": [0.5, 2.5]}
    assert facts["fields"] == {"u": 1}
    assert "width  1 to 1.5" in run("inspect", folder)[1]
    assert run("pack", folder, "--out", tmp_path / "pack")[0] == 0
    assert json.loads(run("inspect", tmp_path / "pack", "--json")[1]) == facts


def test_a_mesh_gives_its_size_and_measure(run, folder):
    facts = json.loads(run("inspect", folder / "case_2.vtu", "--json")[1])
    assert (facts["points"], facts["cells"], facts["dimension"]) == (25, 32, 2)
    assert facts["measure"] == pytest.approx(1.5)


def test_a_bad_folder_exits_with_every_problem_and_no_output(run, folder):
    (folder / "case_0.vtu").unlink()
    (folder / "case_2.vtu").write_text("not a mesh")
    status, out, err = run("inspect", folder, "--json")
    assert (status, out) == (2, "")
    assert "no file case_0.vtu" in err
    assert "case_2.vtu: it " in err


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.vtu", "does not exist"), ("", "no cases.csv")]
)
def test_a_wrong_path_is_named(run, tmp_path, name, cause):
    status, _, err = run("inspect", tmp_path / name)
    assert status == 2
    assert cause in err
