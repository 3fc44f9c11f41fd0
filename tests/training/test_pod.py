import numpy as np
import pytest
import pyvista as pv
import torch

import geo_rom
from geo_rom import InputError, MeshDataset, fit
from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.build import build
from geo_rom.training import pod
from geo_rom.training.pool import Pool
from tests.training.morphed import family, field, mesh, remeshed

MODELS = ["pod-dl-rom", "pod-rbf"]
NEW = {"width": 1.5, "speed": 1.4}


@pytest.fixture(scope="module")
def data():
    return family()


@pytest.fixture(scope="module", params=MODELS)
def rom(request, data, tiny):
    return fit(data, model=request.param, preset=tiny, steps=400, progress=False)


@pytest.mark.parametrize("values_at_once", [2**22, 1])
def test_randomised_pod_is_within_a_percent_of_the_exact_svd(monkeypatch, values_at_once):
    monkeypatch.setattr(pod, "_VALUES_AT_ONCE", values_at_once)
    rng = np.random.default_rng(0)
    # A slowly falling spectrum, which is the hard case.
    y = rng.normal(size=(120, 100)) / np.arange(1, 101) @ rng.normal(size=(100, 225))
    data = MeshDataset.from_arrays(
        [mesh(1, 15)] * 4, {"u": np.split(y, 4)}, {"a": range(4)}, times=np.arange(30.0)
    )
    model = build(Sizes.of(data, tied=True), Architecture(model="pod-dl-rom"))
    values, weight, coefficients = pod.decompose(model, Pool.of(data.cases), 10)
    modes, w = values[:, 0].double().numpy(), data.domain(0).weight
    np.testing.assert_allclose(weight, w, rtol=1e-5)
    np.testing.assert_allclose(modes.T * w @ modes, np.eye(10), atol=1e-5)
    np.testing.assert_allclose(coefficients[:, 0], y * w @ modes, atol=1e-5)
    exact = np.linalg.norm(np.linalg.svd(y * np.sqrt(w), compute_uv=False)[10:])
    error = np.linalg.norm((y - y * w @ modes @ modes.T) * np.sqrt(w))
    assert exact <= error <= 1.01 * exact


def test_pod_models_learn_save_and_predict(rom, data, tmp_path):
    tolerance = 0.03 if rom.members[0].architecture.model == "pod-dl-rom" else 1e-3
    assert rom.evaluate(data.split("test")).relative_error < tolerance
    rom.save(tmp_path / "pod.rom")
    predicted = geo_rom.load(tmp_path / "pod.rom").predict(mesh(1.5), NEW)["u"]
    np.testing.assert_array_equal(predicted, rom.predict(mesh(1.5), NEW)["u"])
    truth = field(mesh(1.5), 1.4)
    assert np.linalg.norm(predicted - truth) < tolerance * np.linalg.norm(truth)


def test_a_pod_module_takes_a_snapshot(rom, data):
    snapshot = data[0]
    assert (rom.members[0](snapshot) - snapshot.y).norm() < 0.05 * snapshot.y.norm()


def test_another_mesh_is_refused_at_prediction(rom):
    with pytest.raises(InputError, match="--model cga"):
        rom.predict(mesh(1.5, count=10), NEW)


@pytest.mark.parametrize("model", MODELS)
def test_remeshed_cases_and_fractions_are_refused(model, data):
    with pytest.raises(InputError, match=r"connectivity.*--model cga"):
        fit(remeshed(), model=model, steps=1, progress=False)
    with pytest.raises(InputError, match=r"--fraction.*--model cga"):
        fit(data, model=model, steps=1, fraction=0.5, progress=False)


def test_clouds_are_taken_only_in_a_fixed_order():
    def shuffled(width, number):
        return pv.PolyData(np.random.default_rng(number).permutation(mesh(width).points))

    with pytest.raises(InputError, match="do not correspond"):
        fit(family(mesh_of=shuffled), model="pod-rbf", progress=False)
    rom = fit(family(mesh_of=lambda w, _: shuffled(w, 0)), model="pod-rbf", progress=False)
    cloud = shuffled(1.5, 0)
    np.testing.assert_allclose(rom.predict(cloud, NEW)["u"], field(cloud, 1.4), atol=0.01)
    with pytest.raises(InputError, match="--model cga"):
        rom.predict(shuffled(1.5, 1), NEW)


@pytest.mark.parametrize(
    "times",
    [
        lambda number: np.linspace(0, 1, 9),
        lambda number: np.linspace(0, 1, 8 + number % 4)[1:] ** (1 + number % 2 / 4),
        lambda number: np.linspace(0, 1, 9)[: 4 + number % 6],
        lambda number: [number * 0.618 % 1, number * 0.618 % 1 + 0.05],
    ],
    ids=["one grid", "other steps", "other ends", "two steps each"],
)
def test_pod_rbf_predicts_between_the_time_steps(times):
    rom = fit(family(60, times=times), model="pod-rbf", progress=False)
    predicted, truth = rom.predict(mesh(1.5), NEW, time=0.43)["u"], field(mesh(1.5), 1.4, 0.43)
    assert np.linalg.norm(predicted - truth) < 1e-3 * np.linalg.norm(truth)


def test_pod_rbf_picks_its_rank_unless_told(data):
    def modes(**options):
        return (
            fit(data, model="pod-rbf", progress=False, **options).members[0].basis.values.shape[2]
        )

    assert modes(modes=3) == 3
    assert 3 < modes() < 20


def test_pod_rbf_never_sees_the_test_cases(data):
    with_test, without = (
        fit(part, model="pod-rbf", progress=False) for part in (data, data.select(range(36)))
    )
    assert torch.equal(with_test.members[0].patterns, without.members[0].patterns)


def test_more_modes_than_snapshots_do_no_harm(tiny):
    data = family(12)
    rom = fit(data, model="pod-dl-rom", preset=tiny, steps=200, progress=False)
    assert pod.projection_errors(rom.members[0], data.split("train").cases).global_error < 1e-5
    assert rom.evaluate(data.split("train")).relative_error < 0.2


def test_pod_rbf_reaches_a_thousandth_on_the_holed_square(shared):
    data = MeshDataset(shared / "data" / "holed_poisson", progress=False, jobs=1)
    rom = fit(data, model="pod-rbf", progress=False)
    assert rom.evaluate(data.split("test")).relative_error <= 0.001
