import ngsolve as ng
import numpy as np
import pytest

from geo_rom.cases.case import middle
from geo_rom.cases.flow import mini_space, steady_flow
from geo_rom.cases.stenosis import Stenosis, wall

HARD = {"viscosity": 0.002, "amplitude": 4, "height": 0.4, "half_width": 0.5, "position": 3}


def test_without_a_bump_the_flow_converges_to_poiseuille():
    def error(mesh_size):
        grid = Stenosis(mesh_size=mesh_size).simulate(HARD | {"height": 0}).snapshot()
        y = grid.points[:, 1]
        return np.sqrt(np.mean((grid["velocity"] - np.c_[4 * y * (1 - y), 0 * y]) ** 2))

    assert error(0.05) < min(5e-3, error(0.1) / 2.5)


def test_inertia_gives_kovasznays_flow():
    mesh = Stenosis(mesh_size=0.05).mesh(HARD | {"height": 0})
    rate = 20 - np.hypot(20, 2 * np.pi)
    wake, angle = ng.exp(rate * ng.x), 2 * np.pi * ng.y
    exact = ng.CF((1 - wake * ng.cos(angle), rate / (2 * np.pi) * wake * ng.sin(angle)))
    for region, name in enumerate(mesh.GetBoundaries()):
        mesh.ngmesh.SetBCName(region, name if name == "outlet" else "inlet")
    mesh = ng.Mesh(mesh.ngmesh)
    error = steady_flow(mini_space(mesh), exact, 1 / 40).components[0] - exact
    assert np.sqrt(ng.Integrate(error * error, mesh) / ng.Integrate(exact * exact, mesh)) < 0.01


@pytest.mark.parametrize("remesh", [False, True])
def test_flux_in_equals_flux_out(remesh):
    case = Stenosis(mesh_size=0.07, remesh=remesh)
    mesh = case.mesh(HARD)
    (found,) = case.solve(mesh, HARD)
    entering, leaving = (
        ng.Integrate(found["velocity"][0] * ng.ds(name), mesh) for name in ("inlet", "outlet")
    )
    assert entering == pytest.approx(4 / 6, rel=0.01)
    assert leaving == pytest.approx(entering, rel=1e-8)


@pytest.mark.parametrize("remesh", [False, True])
def test_the_lower_wall_is_the_cosine_bump(remesh):
    grid = Stenosis(mesh_size=0.1, remesh=remesh).shape(HARD)
    x, y, _ = grid.extract_cells(grid["patch"] == 1).points.T
    np.testing.assert_allclose(
        y, np.where(abs(x - 3) < 0.5, -0.4 * np.cos(np.pi * x), 0), atol=1e-9
    )
    area = grid.compute_cell_sizes()["Area"].sum()
    assert area == pytest.approx(5 - 0.8 / np.pi, rel=1e-3)


def test_only_remeshing_changes_the_node_count():
    shapes = [HARD, middle(Stenosis.geometric)]
    for remesh, counts in ((False, 1), (True, 2)):
        case = Stenosis(mesh_size=0.1, remesh=remesh)
        assert len({case.shape(xi).n_points for xi in shapes}) == counts


def test_the_morph_takes_the_reference_mesh_to_each_shape():
    case = Stenosis(mesh_size=0.1)
    reference = case.shape(middle(case.geometric)).points[:, :2]
    moved = case.morph(reference, HARD)
    np.testing.assert_allclose(moved, case.shape(HARD).points[:, :2], atol=1e-12)
    assert (moved[:, 1] >= wall(moved[:, 0], HARD) - 1e-12).all()
