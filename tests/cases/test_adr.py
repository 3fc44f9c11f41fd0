import numpy as np
import pytest

from geo_rom.cases import load_case

MU = {"diffusivity": 0.004, "half_period": 30, "source_x": 0.45, "source_y": 0.6}


def test_time_stepping_is_of_second_order():
    def final(steps):
        return load_case("adr", mesh_size=1 / 8, steps=steps).simulate(MU).fields["u"][-1]

    coarse, medium, fine = map(final, (400, 800, 1600))
    order = np.log2(np.linalg.norm(coarse - medium) / np.linalg.norm(medium - fine))
    assert order == pytest.approx(2, abs=0.15)


def test_the_plume_follows_the_wind_and_decays_at_the_reaction_rate():
    result = load_case("adr", mesh_size=1 / 32, steps=40).simulate(MU | {"half_period": 1e9})
    x, y, _ = result.grid.points.T
    u = result.fields["u"][-1]
    # In a steady wind along x, the source's total crosses each line x = const, less the decay.
    line = np.isclose(x, 0.75)
    assert u[line].sum() / 32 == pytest.approx(10 * np.pi * 0.07**2 * np.exp(-0.3), rel=0.02)
    assert np.average(y[line], weights=u[line]) == pytest.approx(0.6, abs=0.005)


def test_the_wind_turns_half_round_in_a_half_period():
    result = load_case("adr", mesh_size=1 / 32, steps=40).simulate(MU | {"half_period": 10 * np.pi})
    for step, wind in ((19, [0, 1]), (39, [-1, 0])):
        offset = np.average(result.grid.points[:, :2], 0, result.fields["u"][step]) - [0.45, 0.6]
        assert offset @ wind / np.linalg.norm(offset) > 0.99
