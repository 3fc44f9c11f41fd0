import csv
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import geo_rom
from geo_rom import InputError
from geo_rom.cli import app
from geo_rom.training import studies
from geo_rom.training.step import Stepper
from tests.training.morphed import family, remeshed


@pytest.fixture
def study(tiny, tmp_path):
    return studies.Study(family(24), tmp_path, steps=4, preset=tiny, progress=False)


def table(path):
    with path.open() as stream:
        return list(csv.DictReader(stream))


def test_compression_reports_each_model_and_the_projection_below_pod(study):
    studies.compression(study, modes=[1, 12])
    rows = table(study.out / "compression.csv")
    error = {(row["model"], row["modes"]): float(row["global_error"]) for row in rows}
    rom = geo_rom.load(study.out / "compression-runs" / "cga-12.rom")
    assert rom.members[0].architecture.latent == 10
    assert error["cga", "12"] == rom.evaluate(study.data.split("test")).global_error
    assert error["pod-projection", "12"] < 1e-3 < error["pod-projection", "1"]
    assert error["pod-projection", "1"] < error["pod-dl-rom", "1"]
    assert imread(study.out / "compression.png").std() > 0


def test_compression_on_remeshed_cases_leaves_pod_out(study):
    rows = studies.compression(replace(study, data=remeshed()), modes=[2])
    assert [row["model"] for row in rows] == ["cga"]


def test_geometries_are_halved_and_nested(study):
    counts = [row["geometries"] for row in studies.geometries(study)]
    assert counts == [1, 2, 4, 8, 16]
    paths = [study.out / "geometries-runs" / f"geometries-{count}.rom" for count in counts]
    seen = [set(geo_rom.load(path).record.seen["train"]) for path in paths]
    assert list(map(len, seen)) == counts
    assert all(map(set.issubset, seen, seen[1:]))


def test_resolution_crosses_training_and_test_fractions(study):
    rows = studies.resolution(study, fractions=[0.5, 0.2])
    pairs = [(row["train_fraction"], row["test_fraction"]) for row in rows]
    assert pairs == [(seen, tested) for seen in (0.2, 0.5) for tested in (0.2, 0.5, 1)]
    assert len({row["relative_error"] for row in rows}) == 6
    curves = table(study.out / "resolution-curves.csv")
    assert [row["step"] for row in curves] == 2 * ["1", "2", "3", "4"]


def test_an_interrupted_study_continues_without_repeating_a_run(study, monkeypatch):
    whole = studies.geometries(replace(study, out=study.out / "whole"), counts=[4, 8])
    step, taken = Stepper.__call__, []

    def counted(self, *arguments):
        taken.append(arguments)
        if len(taken) == 5:
            raise KeyboardInterrupt
        return step(self, *arguments)

    monkeypatch.setattr(Stepper, "__call__", counted)
    with pytest.raises(KeyboardInterrupt):
        studies.geometries(study, counts=[4, 8])
    resumed = studies.geometries(study, counts=[4, 8])
    assert len(taken) == 2 * 4 + 1
    np.testing.assert_allclose(*([row["relative_error"] for row in r] for r in (resumed, whole)))


def test_other_settings_never_mix_with_earlier_runs(study):
    studies.geometries(study, counts=[4])
    before = (study.out / "geometries.csv").read_text()
    for change, name in [
        ({"steps": 5}, "budget"),
        ({"seed": 1}, "seed"),
        ({"preset": "plate"}, "preset"),
        ({"data": family(25)}, "data set"),
    ]:
        with pytest.raises(InputError, match=f"another {name}"):
            studies.geometries(replace(study, **change), counts=[8])
    assert (study.out / "geometries.csv").read_text() == before


def test_the_command_runs_a_study_and_checks_its_series(flow_folder, tmp_path):
    def run(*options):
        command = ["study", "compression", str(flow_folder), "--out", str(tmp_path), "--steps", "2"]
        return CliRunner().invoke(app, [*command, *options])

    assert "compression.png" in run("--modes", "1,2").stdout
    assert [row["modes"] for row in table(tmp_path / "compression.csv")] == ["1", "2"]
    for options in (["--modes", "1.5"], ["--modes", "0"], ["--counts", "4"]):
        error = run(*options).exception
        assert isinstance(error, InputError)
        assert options[0] in str(error)
