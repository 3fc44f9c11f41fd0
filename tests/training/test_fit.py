import math
import signal
from dataclasses import replace

import numpy as np
import pytest
import pyvista as pv
import torch

from geo_rom import DivergedError, InputError, MeshDataset, fit, load
from geo_rom.datasets.fraction import subset
from geo_rom.training.step import Stepper
from geo_rom.training.validation import Validator


def same_weights(first, second):
    return all(
        torch.equal(tensor, other.state_dict()[name])
        for member, other in zip(first.members, second.members, strict=True)
        for name, tensor in member.state_dict().items()
    )


def clouds(field, *, dimension=2, times=None, cases=24, seed=0):
    """Random points in boxes of varying size `a`, with a physical parameter `b`."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(1, 2, (2, cases))
    points = [size * rng.random((rng.integers(80, 120), dimension)) for size in a]
    grids = times and [times(rng) for _ in a]
    values = [
        field(x, *own) if not times else np.stack([field(x, *own, t) for t in grids[i]])
        for i, (x, *own) in enumerate(zip(points, a, b, strict=True))
    ]
    return MeshDataset.from_arrays(
        points, {"u": values}, {"a": a, "b": b}, times=grids, geometry=["a"]
    )


def test_it_learns_geometries_it_has_not_seen(flow_rom, flow_data):
    errors = flow_rom.evaluate(flow_data.split("test"))
    assert errors.fields["velocity"].relative_error < 0.04
    assert errors.fields["pressure"].relative_error < 0.15


def test_the_same_seed_and_steps_give_the_same_model(flow_data, tiny):
    state = torch.get_rng_state()
    first, again, other = (
        fit(flow_data, steps=20, preset=tiny, seed=seed, progress=False) for seed in (3, 3, 4)
    )
    assert same_weights(first, again) and not same_weights(first, other)
    assert torch.equal(torch.get_rng_state(), state)


def test_time_grids_may_differ_and_start_from_zero(tiny):
    data = clouds(
        lambda x, a, b, t: b * t * np.sin(x[:, 0] / a + t),
        times=lambda rng: np.linspace(0, 1, rng.integers(4, 9)),
    )
    errors = fit(data, steps=400, preset=tiny, progress=False).evaluate(data.split("test"))
    assert errors.relative_error < 0.05
    assert errors.zero_snapshots == len(data.split("test").cases)


def test_small_variations_on_a_large_offset_are_learned_and_constants_are_exact(tiny):
    data = clouds(
        lambda x, a, b: np.stack([101_325 + b * x[:, 0] / a, 0 * x[:, 0]], axis=1), dimension=3
    )
    rom, test = fit(data, steps=300, preset=tiny, progress=False), data.split("test")
    assert rom.evaluate(test).max_error < 0.15
    assert not rom.predict(test.cases[0].pos, test.parameters(0))["u"][:, 1].any()


def test_it_learns_on_closed_surfaces(tiny):
    radii = np.linspace(1, 2, 12)
    meshes = [
        pv.Sphere(radius=r, theta_resolution=8 + i, phi_resolution=9) for i, r in enumerate(radii)
    ]
    data = MeshDataset.from_arrays(
        meshes, {"u": [1 + m.points[:, 2] for m in meshes]}, {"r": radii}
    )
    rom = fit(data, steps=250, preset=tiny, progress=False)
    fresh = rom.predict(pv.Icosphere(radius=1.5, nsub=2), {"r": 1.5})
    assert abs(fresh["u"] - 1 - fresh.points[:, 2]).max() < 0.1


def test_training_sees_neither_test_cases_nor_nodes_outside_the_fraction(tiny):
    clean = clouds(lambda x, a, b: b * x[:, 0], cases=10)
    hidden = {case.name for case in clean.split("test").cases}
    values = [np.full(len(case.pos), 1e6) for case in clean.cases]
    for case, spoiled in zip(clean.cases, values, strict=True):
        seen = [] if case.name in hidden else subset(case, 0.3, 0)
        spoiled[seen] = case.y[seen, 0, 0]
    table = {name: [clean.parameters(i)[name] for i in range(10)] for name in "ab"}
    points = [np.array(case.pos) for case in clean.cases]
    spoiled = MeshDataset.from_arrays(points, {"u": values}, table, geometry=["a"])
    models = [fit(d, steps=20, preset=tiny, fraction=0.3, progress=False) for d in (clean, spoiled)]
    assert same_weights(*models)


def test_it_keeps_the_weights_of_the_best_validation(flow_data, tiny, monkeypatch):
    seen = []

    def validate(self, model):
        seen.append(model.decoder.head.weight.detach().clone())
        return abs(len(seen) - 5)

    monkeypatch.setattr(Validator, "__call__", validate)
    rom = fit(flow_data, steps=20, preset=tiny, progress=False)
    assert torch.equal(rom.members[0].decoder.head.weight, seen[4])
    assert not torch.equal(seen[4], seen[-1])


@pytest.mark.parametrize("ensemble", [1, 2])
def test_an_interrupted_run_resumes_to_the_same_model(flow_data, tiny, tmp_path, ensemble):
    options = {"preset": tiny, "ensemble": ensemble, "progress": False, "out": tmp_path / "m.rom"}
    whole = fit(flow_data, steps=50, **options)
    before, step, calls = options["out"].read_bytes(), Stepper.__call__, []

    def interrupted(self, *arguments):
        calls.append(arguments)
        if len(calls) == 50 * ensemble - 27:
            signal.raise_signal(signal.SIGINT)
        return step(self, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Stepper, "__call__", interrupted)
        with pytest.raises(KeyboardInterrupt):
            fit(flow_data, steps=50, **options)
        assert options["out"].read_bytes() == before
        with pytest.raises(InputError, match="another seed"):
            fit(flow_data, resume=True, seed=1, **options)
        fit(flow_data, resume=True, **options)
    assert len(calls) == 50 * ensemble
    assert same_weights(load(options["out"]), whole)
    assert [file.name for file in tmp_path.iterdir()] == ["m.rom"]


@pytest.mark.parametrize("rate", [1e3, 1e20])
def test_a_diverging_run_stops_and_leaves_the_old_model(flow_data, tiny, tmp_path, rate):
    (tmp_path / "m.rom").write_bytes(b"older")
    with pytest.raises(DivergedError, match="diverged at step"):
        fit(flow_data, steps=500, preset=replace(tiny, rate=rate), out=tmp_path / "m.rom")
    assert (tmp_path / "m.rom").read_bytes() == b"older"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 0}, "--minutes"),
        ({"minutes": math.nan}, "--minutes"),
        ({"steps": 0}, "--steps"),
        ({"steps": 5, "minutes": 1}, "Give one"),
        ({"fraction": 1.5}, "--fraction"),
        ({"device": "abacus"}, "--device"),
        ({"device": "cuda:99"}, "no such GPU"),
        ({"seed": -1}, "--seed"),
    ],
)
def test_bad_options_are_named(flow_data, options, message):
    with pytest.raises(InputError, match=message):
        fit(flow_data, **options)


@pytest.mark.parametrize(("parameters", "held_back"), [(1, False), (6, True)])
def test_the_basis_leans_less_on_parameters_that_the_cases_sample_sparsely(
    tiny, parameters, held_back
):
    table = np.random.default_rng(0).uniform(1, 2, (parameters, 16))
    meshes = [pv.Plane(i_size=size, i_resolution=4 + i) for i, size in enumerate(table[0])]
    fields = {"u": [2 + mesh.points[:, 0] for mesh in meshes]}
    data = MeshDataset.from_arrays(meshes, fields, {f"p{i}": row for i, row in enumerate(table)})
    norms = []
    for decay in (0.0, 10.0):
        rom = fit(data, steps=60, preset=replace(tiny, shortcut_decay=decay), progress=False)
        norms.append(rom.members[0].basis.network.layers[0].weight[:, -parameters:].norm())
    assert norms[1] < norms[0] / 2 if held_back else norms[1] == norms[0]
