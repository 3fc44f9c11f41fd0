import json

import numpy as np
import pytest

import geo_rom
from geo_rom import design as work

PHYSICS = {"load": 1.4, "decay": 0.9}


def test_gradient_search_meets_an_equality_at_the_known_optimum(rom):
    constraints = ["measure() == 1.6", ("measure(right)", "<=", 1.2)]
    found = work.optimize(rom, "width", constraints=constraints, fixed=PHYSICS, evaluations=60)
    assert found.feasible and found.converged and found.method == "SLSQP"
    assert found.parameters == pytest.approx(PHYSICS | {"bulge": 0.2, "width": 1.6 / 1.1}, rel=5e-3)


def test_the_optimum_beats_a_dense_sample(rom):
    fixed = {"width": 1.5, "bulge": 0.1}
    found = work.optimize(
        rom, "mean(heat)", maximize=True, constraints=["max(heat)<=2.2"], fixed=fixed
    )
    dense = work.sweep(rom, ["mean(heat)", "max(heat)"], work.sample(rom, 4096, fixed=fixed))
    best = dense["mean(heat)"][dense["max(heat)"] <= 2.2].max()
    assert best - 1e-5 <= found.value <= 1.02 * best
    assert found.quantities["max(heat)"] == pytest.approx(2.2, abs=1e-4)


def test_a_mesher_is_searched_without_derivatives(models, strip):
    rom = geo_rom.load(models("remeshed"))
    options = {"fixed": PHYSICS, "bounds": {"bulge": (0.1, 0.2)}, "evaluations": 60}
    found = work.optimize(
        rom, "width", constraints=["measure() >= 1.6"], mesh=lambda xi: strip(**xi), **options
    )
    assert found.method == "COBYQA" and found.feasible
    assert found.value == pytest.approx(1.6 / 1.1, rel=5e-3)


def test_an_impossible_constraint_is_reported(rom):
    found = work.optimize(rom, "load", constraints=["measure() >= 9"], evaluations=30)
    assert not found.feasible and found.evaluations <= 30
    assert found.quantities["measure()"] > 2.1


def test_the_command_recovers_parameters_from_noisy_probes(models, rom, run, design, tmp_path):
    rng = np.random.default_rng(0)
    points = rng.uniform(0.05, 0.95, (10, 2))
    clean = work.sweep(rom, [f"probe(heat, {x}, {y})" for x, y in points], design)
    readings = np.concatenate([*clean.values()]) + 0.005 * rng.normal(size=10)
    rows = [f"heat,{x},{y},{value},0.005" for (x, y), value in zip(points, readings, strict=True)]
    (tmp_path / "s.csv").write_text("\n".join(["Field,X,Y,Value,Sigma", *rows]))
    options = ["--sensors", tmp_path / "s.csv", "--set=bulge=0.17", "--evaluations=50", "--json"]
    found = json.loads(run("optimize", models("ensemble"), *options))
    for name, deviation in found["deviations"].items():
        assert abs(found["parameters"][name] - design[name]) < 3.5 * deviation < 0.2
    assert 0.3 < found["value"] < 1.5


def test_a_constraint_needs_a_relation_and_a_number(rom):
    with pytest.raises(geo_rom.InputError, match="not a constraint"):
        work.optimize(rom, "load", constraints=["mean(heat, t=1)"])
