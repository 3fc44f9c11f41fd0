import ngsolve as ng
import numpy as np
import pytest
from netgen.occ import unit_square

from geo_rom.cases import load_case
from geo_rom.cases.plate import C1, C2, RADII, Plate, piola_stress


def sample(case, index=0):
    return dict(zip(RADII, case.draw(4, seed=0)[index], strict=True))


def linear_stress(mesh):
    space = ng.VectorH1(mesh, order=2, dirichlet="bottom")
    u, v = space.TnT()
    young, poisson = 6 * (C1 + C2), 0.5

    def hooke(w):
        e = ng.Sym(ng.Grad(w))
        return young / (1 - poisson**2) * ((1 - poisson) * e + poisson * ng.Trace(e) * ng.Id(2))

    stiffness = ng.BilinearForm(ng.InnerProduct(hooke(u), ng.Grad(v)) * ng.dx).Assemble()
    load = ng.LinearForm(100 * v[1] * ng.ds("top")).Assemble()
    linear = ng.GridFunction(space)
    linear.vec.data = stiffness.mat.Inverse(space.FreeDofs()) * load.vec
    return hooke(linear)


def test_stress_is_the_derivative_of_the_rivlin_saunders_energy():
    def energy(planar):
        full = np.diag([0, 0, 1 / np.linalg.det(planar)])
        full[:2, :2] = planar
        c = full.T @ full
        return C1 * (np.trace(c) - 3) + C2 * ((np.trace(c) ** 2 - np.trace(c @ c)) / 2 - 3)

    stretch = np.array([[1.3, 0.2], [-0.1, 0.9]])
    steps = 1e-6 * np.eye(4).reshape(4, 2, 2)
    expected = [(energy(stretch + h) - energy(stretch - h)) / 2e-6 for h in steps]
    case = Plate(mesh_size=0.3)
    mesh = case.mesh(sample(case))
    found = piola_stress(ng.CF(tuple(stretch.ravel()), dims=(2, 2)))(mesh(0.05, 0.05))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_small_loads_give_linear_elasticity():
    case = Plate(mesh_size=0.1)
    mesh = case.mesh(sample(case))
    s = linear_stress(mesh)
    expected = ng.sqrt(s[0, 0] ** 2 + s[1, 1] ** 2 - s[0, 0] * s[1, 1] + 3 * s[0, 1] ** 2)

    def gap(traction):
        (found,) = Plate(traction=traction).solve(mesh, {})
        error = found["stress"] * 100 / traction - expected
        return np.sqrt(ng.Integrate(error**2, mesh) / ng.Integrate(expected**2, mesh))

    assert gap(100) < 1e-2
    assert gap(10) == pytest.approx(gap(100) / 10, rel=0.05)


def test_a_small_round_hole_triples_the_stress():
    case = Plate(mesh_size=1 / 81)
    mesh = case.mesh(dict.fromkeys(RADII, 0.03))
    (found,) = case.solve(mesh, {})
    # The clamp disturbs the pull a little, so Kirsch's 3 σy − σx takes the solid plate's stress.
    solid = ng.Mesh(unit_square.GenerateMesh(maxh=0.05))
    across, _, _, along = linear_stress(solid)(solid(0.5, 0.5))
    assert along == pytest.approx(100, rel=0.05)
    assert found["stress"](mesh(0.53001, 0.5)) == pytest.approx(3 * along - across, rel=0.01)


def test_the_void_passes_through_its_radii_and_the_square_stays_put():
    case = load_case("plate")
    xi = sample(case)
    angles = np.linspace(0, 2 * np.pi, 42)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    expected = 0.5 + rays * np.array(list(xi.values()))[:, None]
    np.testing.assert_allclose(case.morph(0.5 + 0.3 * rays, xi), expected, atol=1e-12)
    edge = np.array([[0, 0.3], [1, 1], [0.7, 0]])
    np.testing.assert_allclose(case.morph(edge, xi), edge, atol=1e-12)
    area = 1 - np.pi * np.mean(np.array(list(xi.values()))[:-1] ** 2)
    assert ng.Integrate(1, case.mesh(xi)) == pytest.approx(area, rel=1e-5)


def test_radii_follow_their_law():
    radii = Plate().draw(2000, seed=0)
    g = np.log(0.2 / (radii - 0.2) - 1)
    spectrum = np.fft.rfft(g[:, :-1]).real.std(axis=0) * 2 / 41
    np.testing.assert_allclose(spectrum[1:6], 9 / (np.arange(1, 6) ** 2 + 9), rtol=0.02)
    np.testing.assert_allclose(spectrum[6:], 0, atol=1e-9)
    np.testing.assert_allclose(radii[:, 0], radii[:, -1], rtol=1e-14)


def test_stress_is_stored_at_972_centres_and_copied_to_the_boundary():
    case = load_case("plate", size="paper")
    grid = case.simulate(sample(case)).snapshot()
    inside = grid.cell_data["patch"] == 0
    assert inside.sum() == 972
    for facet in np.flatnonzero(~inside)[::20]:
        (cell,) = set(grid.point_cell_ids(grid.get_cell(facet).point_ids[2])) - {facet}
        assert grid.cell_data["stress"][facet] == grid.cell_data["stress"][cell]
