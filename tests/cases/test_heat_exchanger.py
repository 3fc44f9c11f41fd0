import ngsolve as ng
import numpy as np
import pytest
from ngsolve.meshes import MakeStructured3DMesh

from geo_rom.cases.case import middle
from geo_rom.cases.heat_exchanger import HeatExchanger, transport
from geo_rom.cases.matrices import edge_ends

CASE = HeatExchanger(mesh_size=0.15)
MIDDLE = middle(CASE.ranges)


@pytest.fixture(scope="module")
def mixed():
    return CASE.simulate(MIDDLE | {"g1": 2, "g2": 11, "g3": 5})


def test_a_manufactured_solution_converges_at_third_order():
    def error(n):
        mesh = MakeStructured3DMesh(hexes=False, nx=n, ny=n, nz=n)
        space = ng.H1(mesh, order=2, dirichlet=".*")
        mode = ng.exp(ng.x) * ng.sin(np.pi * ng.x) * ng.sin(np.pi * ng.y) * ng.sin(np.pi * ng.z)
        vertices = mesh.ngmesh.Coordinates()
        nodes = np.vstack([vertices, vertices[edge_ends(mesh)].mean(axis=1)])
        initial = (ng.exp(2 * ng.x) + mode)(mesh(*nodes.T))[:, 0]
        *_, last = transport(space, initial, ng.CF((0.2, 0, 0)), 0.1, np.arange(1, 101) / 400)
        exact = ng.exp(2 * ng.x) + mode * np.exp(-0.1 * (1 + 3 * np.pi**2) * 0.25)
        return np.sqrt(ng.Integrate((last - exact) ** 2, mesh, order=8))

    assert np.log2(error(4) / error(8)) == pytest.approx(3, abs=0.25)


def test_temperature_is_linear_in_the_baffles_temperatures(mixed):
    first, second = (
        CASE.simulate(MIDDLE | g).fields["temperature"]
        for g in ({"g1": 1, "g2": 0, "g3": 2}, {"g1": 0, "g2": 11, "g3": 1})
    )
    np.testing.assert_allclose(2 * first + second, mixed.fields["temperature"], atol=1e-4)


def test_temperature_stays_within_its_boundary_values(mixed):
    temperature = mixed.fields["temperature"]
    assert temperature.max() <= 11 * 1.01
    assert temperature.min() >= -11 * 0.07
    assert temperature[-1].min() >= -11 * 0.01


def test_each_patch_holds_its_temperature(mixed):
    grid = mixed.snapshot()
    for patch, expected in ((1, 2), (2, 11), (3, 5), (5, 0)):
        np.testing.assert_allclose(
            grid.extract_cells(grid["patch"] == patch)["temperature"], expected, atol=1e-6
        )
    wall = grid.extract_cells(grid["patch"] == 4)["temperature"]
    assert set(np.round(wall, 5)) == {0, 2, 5, 11}


def test_the_shape_has_its_volume_and_its_baffles_alternate(mixed):
    grid = mixed.grid.compute_cell_sizes()
    assert grid["Volume"][grid["patch"] == 0].min() > 0
    volume = 1.5 + 0.2 * 0.5 * 0.3 - 0.15 * (2 * 0.65 * 0.35 + 0.5 * 0.3)
    assert grid["Volume"].sum() == pytest.approx(volume)
    bounds = [grid.extract_cells(grid["patch"] == patch).bounds for patch in (1, 2, 3, 5, 6)]
    expected = [
        (0.625, 0.775, 0, 0.65, 0, 0.35),
        (1.425, 1.575, 0.35, 1, 0, 0.35),
        (2.225, 2.375, 0, 0.5, 0, 0.3),
        (-0.1, -0.1, 0.25, 0.75, 0.1, 0.4),
        (3.1, 3.1, 0.25, 0.75, 0.1, 0.4),
    ]
    np.testing.assert_allclose(bounds, expected, atol=1e-9)
    assert CASE.shape(MIDDLE | {"x1": 0.55, "width2": 0.6}).n_points != grid.n_points


def test_the_flow_has_its_peak_and_keeps_its_flux():
    mesh = CASE.mesh(MIDDLE)
    velocity = CASE.velocity(mesh, MIDDLE)
    entering, leaving = (ng.Integrate(velocity[0] * ng.ds(n), mesh) for n in ("inlet", "outlet"))
    assert entering == pytest.approx(1.5 * 4 / 9 * 0.5 * 0.3, rel=0.01)
    assert leaving == pytest.approx(entering, rel=1e-8)
