import json

import numpy as np
import pytest

import geo_rom
from geo_rom.surrogate.band import conformal_factor


@pytest.mark.parametrize("between", [0.0, 0.3, 1.0])
def test_ten_geometries_cover_new_ones_at_the_level_on_average(between):
    rng = np.random.default_rng(0)

    def geometries(count):
        return np.abs(rng.normal(size=(count, 200))) * rng.lognormal(0, between, (count, 1))

    fresh = np.sort(geometries(3000), axis=None)
    factors = [conformal_factor(list(geometries(10)), 0.9) for _ in range(150)]
    assert np.mean(fresh.searchsorted(factors)) / len(fresh) == pytest.approx(0.9, abs=0.015)


def test_coverage_is_the_share_of_test_values_between_the_written_bounds(rom, data):
    test, inside = data.split("test"), []
    for case in range(len(test)):
        truth = test.mesh(case)
        mesh = rom.predict(truth, test.parameters(case))
        inside.append((mesh["heat_lower"] <= truth["heat"]) & (truth["heat"] <= mesh["heat_upper"]))
    errors = rom.evaluate(test)
    assert errors.fields["heat"].coverage == pytest.approx(np.mean(inside), abs=2e-3)
    assert 0.8 < errors.coverage < 0.97


def test_the_half_width_follows_the_members_spread(rom, design):
    alone = [geo_rom.Surrogate([member], rom.record, rom.shape) for member in rom.members]
    spread = np.std([one.bind(None, design).values() for one in alone], axis=0)
    expected = np.array(rom.band.factor) * (spread + rom.band.floor)
    np.testing.assert_allclose(rom.bind(None, design).band(), expected, atol=1e-5)


def test_too_few_geometries_are_named_and_give_no_band(strips, tiny, design):
    with pytest.warns(UserWarning, match="too few geometries.*: 4 in"):
        rom = geo_rom.fit(strips(36, val=4), preset=tiny, steps=2, ensemble=2, progress=False)
    assert rom.band is None
    assert "heat_lower" not in rom.predict(None, design).point_data
    with pytest.raises(geo_rom.InputError, match="--ensemble"):
        rom.bind(None, design).band()


def test_the_command_reports_coverage(models, rom, data, run, tmp_path):
    data.pack(tmp_path / "pack")
    report = json.loads(run("evaluate", models("ensemble"), tmp_path / "pack", "--json"))
    assert report["coverage"] == rom.evaluate(data.split("test")).coverage
    assert "coverage" in run("evaluate", models("ensemble"), tmp_path / "pack")
