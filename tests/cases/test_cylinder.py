from itertools import islice

import ngsolve as ng
import numpy as np
import pytest

from geo_rom.cases import SolveError
from geo_rom.cases.convection import Convection
from geo_rom.cases.cylinder import Cylinder, channel
from geo_rom.cases.flow import held_boundaries, steady_flow
from geo_rom.cases.matrices import edge_ends, from_nodal
from geo_rom.cases.splitting import unsteady_flow

HARD = {"amplitude": 11.25, "viscosity": 0.001, "centre_y": 0.15, "radius": 0.1}
INFLOW = ng.CF((16 * ng.y * (0.5 - ng.y), 0))


@pytest.fixture(scope="module")
def mesh():
    return channel((1.5, 0.5), (0.4, 0.22), 0.08, sizes=(0.07, 0.023))


def test_convection_equals_ngsolves_own_integral(mesh):
    space = ng.H1(mesh, order=2)
    basis = from_nodal(edge_ends(mesh), mesh.nv)
    nodal = np.random.default_rng(0).normal(size=(2, space.ndof))
    u = ng.GridFunction(ng.VectorH1(mesh, order=2))
    u.vec.FV().NumPy()[:] = (basis @ nodal.T).T.ravel()
    integrand = (ng.Grad(u) * u + ng.div(u) * u / 2) * u.space.TestFunction()
    expected = ng.LinearForm(integrand * ng.dx(bonus_intorder=3)).Assemble().vec.FV().NumPy()
    np.testing.assert_allclose(
        Convection(space)(nodal), expected.reshape(2, -1) @ basis, atol=1e-12
    )


def test_a_slow_flow_settles_to_the_steady_solution(mesh):
    space = ng.VectorH1(mesh, order=2, dirichlet=held_boundaries(mesh)) * ng.H1(mesh, order=1)
    steady, stokes = (
        steady_flow(space, INFLOW, 0.01, inertia=inertia).components[0] for inertia in (True, False)
    )
    marched = next(unsteady_flow(mesh, INFLOW, 0.01, dt=0.003, every=1500)).components[0]
    gap, change = (ng.Integrate((u - steady) ** 2, mesh) ** 0.5 for u in (marched, stokes))
    assert gap < 0.02 * change


def test_splitting_is_of_second_order_in_time(mesh):
    def final(steps):
        state = next(unsteady_flow(mesh, INFLOW, 0.01, dt=0.2 / steps, every=steps))
        return state.components[0]

    coarse, medium, fine = map(final, (100, 200, 400))
    ratio = ng.Integrate((coarse - medium) ** 2, mesh) / ng.Integrate((medium - fine) ** 2, mesh)
    assert np.log2(ratio) / 2 == pytest.approx(2, abs=0.25)


def test_a_flow_that_blows_up_is_an_error(mesh):
    with pytest.raises(SolveError, match="blew up"):
        list(islice(unsteady_flow(mesh, INFLOW, 1e-4, dt=0.1, every=10), 20))


def test_the_hardest_corner_finishes_with_its_inflow_and_no_slip():
    result = Cylinder(mesh_size=0.05).simulate(HARD)
    assert result.fields["velocity"].shape[0] == 300
    assert result.times[-1] == 0.8
    grid = result.snapshot()
    inlet, obstacle = (grid.extract_cells(grid["patch"] == patch) for patch in (4, 5))
    y = inlet.points[:, 1]
    np.testing.assert_allclose(inlet["velocity"], np.c_[45 * y * (0.5 - y), 0 * y], atol=1e-5)
    np.testing.assert_allclose(obstacle["velocity"], 0, atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(obstacle.points - [0.5, 0.15, 0], axis=1), 0.1, 0.01)


def test_node_counts_differ_between_shapes():
    case = Cylinder(mesh_size=0.05)
    assert case.shape(HARD).n_points != case.shape(HARD | {"radius": 0.06}).n_points
