"""The manual's shell examples run as they are written, on coarse meshes and for a few steps."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv

from geo_rom import cli
from geo_rom.viz.viewer import Viewer

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
COARSE = {"plate": 0.15, "heat-exchanger": 0.25, "cylinder": 0.1, "stenosis": 0.2}
SAMPLES = {"plate": "300", "heat-exchanger": "36"}
"""Enough for a model to carry the plate's mesh, and more than the exchanger's parameters."""
NOT_RUN = ("make ", "pip ", "srun ", "torchrun ", "python benchmarks/")
"""Installing and launching ranks have tests of their own, and benchmarks take minutes."""


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    lines = "".join(blocks).replace("$SLURM_ARRAY_TASK_ID", "1").splitlines()
    return [line for line in lines if not line.startswith((*NOT_RUN, "#"))]


def run(line):
    line = re.sub(r" --(minutes|steps) \d+", "", line)
    words = shlex.split(line, comments=True)
    if words[1] in ("train", "study"):
        words += ["--steps", "3"]
    if words[1] == "sweep":
        words += ["--samples", "8"]
    if "--case" in words:
        words += ["--evaluations", "30"]
    if words[1] == "generate":
        words += ["--samples", SAMPLES.get(words[2], "12"), "--jobs", "1"]
        words += ["--option", f"mesh_size={COARSE[words[2]]}"] if words[2] in COARSE else []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", words[words[0] == "python" :])
        if words[0] == "python":
            runpy.run_path(str(ROOT / words[1]), run_name="__main__")
            return
        assert words[0] == "geo-rom"
        with pytest.raises(SystemExit) as stop:
            cli.main()
    assert not stop.value.code, line


def ring(radius, viscosity, around):
    mesh = pv.Disc(inner=radius, outer=1, r_res=4, c_res=around).cast_to_unstructured_grid()
    mesh["pressure"] = 1 + viscosity * np.linalg.norm(mesh.points, axis=1) / radius
    return mesh


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """The files that the pages take for granted."""
    folder, rng = tmp_path_factory.mktemp("start"), np.random.default_rng(0)
    for name, around in (("runs", 20), ("coarse", 12), ("fine", 30)):
        (folder / name).mkdir()
        rows = ["file,radius,viscosity"]
        for number, values in enumerate(rng.uniform([0.2, 0.001], [0.4, 0.003], (12, 2))):
            ring(*values, around + number).save(folder / name / f"{number}.vtu")
            rows.append(f"{number}.vtu,{values[0]},{values[1]}")
        (folder / name / "cases.csv").write_text("\n".join(rows))
    ring(0.3, 0, 50).save(folder / "new.vtu")
    shutil.copytree(ROOT / "datasets", folder / "datasets")
    page = (ROOT / "docs/presets.md").read_text(encoding="utf-8")
    (folder / "mine.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.S)[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("geo-rom train runs --out model.rom")
        run("geo-rom generate plate --size paper --out plate")
        run("geo-rom train plate --out plate.rom")
        run("geo-rom generate heat-exchanger --out exchanger")
    return folder


@pytest.mark.filterwarnings("ignore::geo_rom.ExtrapolationWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda p: p.name)
def test_commands_run(page, start, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(start, tmp_path / "work"))
    monkeypatch.setattr(Viewer, "wait", lambda self: None)
    monkeypatch.setattr("webbrowser.open", lambda url: None)
    for line in commands(page):
        run(line)
