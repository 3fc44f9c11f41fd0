import numpy as np
import pytest
import pyvista as pv
from scipy.integrate import dblquad

from geo_rom.datasets.meshes import as_grid, domain_of
from geo_rom.errors import InputError
from geo_rom.geometry.morph import Morph

POINTS = np.random.default_rng(0).random((200, 2))


def bend(points):
    x, y = points.T
    return np.column_stack([x + 0.5 * x**2, y * (1 + 0.4 * np.sin(3 * x))])


def stretch_of_bend(points):
    return (1 + points[:, 0]) * (1 + 0.4 * np.sin(3 * points[:, 0]))


def square(count, move=np.copy, location="point"):
    side = np.linspace(0, 1, count)
    grid = as_grid(pv.RectilinearGrid(side, side, [0.0]))
    grid.points = np.pad(move(np.array(grid.points[:, :2], float)), [(0, 0), (0, 1)])
    return domain_of(grid, location=location)


def field(points):
    return np.cos(2 * points[:, 0]) + points[:, 1]


MORPHS = {
    "connectivity": lambda: Morph.between(square(41), square(41, bend)),
    "map": lambda: Morph.from_map(square(41), bend),
    "landmarks": lambda: Morph.from_landmarks(square(41), square(21).pos, bend(square(21).pos)),
}


@pytest.fixture(params=MORPHS, scope="module")
def morph(request):
    return MORPHS[request.param]()


def test_the_change_of_variables_of_equation_4_holds(morph):
    exact = dblquad(lambda y, x: field(bend(np.array([[x, y]])))[0] ** 2, 0, 1, 0, 1)[0]
    geometry, reference = square(58, bend, "cell"), morph.reference
    values = field(geometry.pos)
    left = geometry.weight @ (values**2 * morph.jacobian(geometry.pos))
    right = reference.weight @ morph.pull_back(values, geometry) ** 2
    assert left == pytest.approx(exact, rel=2e-3)
    assert right == pytest.approx(exact, rel=2e-3)
    assert geometry.weight @ values**2 != pytest.approx(exact, rel=0.1)


def test_the_map_and_its_inverse_undo_each_other(morph):
    np.testing.assert_allclose(morph.inverse(POINTS), bend(POINTS), atol=2e-3)
    np.testing.assert_allclose(morph(morph.inverse(POINTS)), POINTS, atol=1e-9)


def test_a_given_map_has_its_exact_jacobian_even_on_a_coarse_mesh():
    zeta = Morph.from_map(square(6), bend).jacobian(bend(POINTS))
    np.testing.assert_allclose(zeta, 1 / stretch_of_bend(POINTS), rtol=1e-7)


def test_a_basis_goes_to_the_reference_and_back(morph):
    def basis(points):
        return field(points)[:, None, None] * np.arange(6).reshape(2, 3)

    geometry = square(33, bend)
    pulled = morph.pull_back(basis(geometry.pos), geometry)
    np.testing.assert_allclose(pulled, basis(bend(morph.reference.pos)), atol=0.01)
    np.testing.assert_allclose(morph.push_forward(pulled, geometry), basis(geometry.pos), atol=0.01)


def test_a_surface_has_the_ratio_of_areas():
    small, large = (domain_of(as_grid(pv.Icosphere(radius=r, nsub=2))) for r in (1, 2))
    np.testing.assert_allclose(Morph.between(small, large).jacobian(large.pos), 0.25, rtol=1e-6)


@pytest.mark.parametrize("move", [lambda p: np.abs(p - [0.3, 0]), lambda p: p.clip(0.3)])
def test_a_map_that_folds_or_flattens_is_refused(move):
    with pytest.raises(InputError, match="folds near"):
        Morph.from_map(square(11), move)


def test_crossed_landmarks_are_refused():
    source = np.vstack([square(2).pos, [[0.3, 0.5], [0.7, 0.5]]])
    with pytest.raises(InputError, match="folds near"):
        Morph.from_landmarks(square(11), source, source[[0, 1, 2, 3, 5, 4]])


def test_input_that_defines_no_map_is_refused():
    line = np.linspace([0, 0], [1, 1], 5)
    with pytest.raises(InputError, match="span 2 dimensions"):
        Morph.from_landmarks(square(5), line, line)
    with pytest.raises(InputError, match="connectivity"):
        Morph.between(square(5), square(6))
    with pytest.raises(InputError, match="outside"):
        Morph.between(square(5), square(5))(POINTS + 1)
