import numpy as np
import pytest
import pyvista as pv
from hypothesis import given
from hypothesis import strategies as st
from pyvista import CellType as T
from vtkmodules.vtkFiltersSources import vtkCellTypeSource

from geo_rom.datasets.arrays import uniform_cells
from geo_rom.datasets.meshes import domain_of, topology
from geo_rom.errors import InputError

KINDS = [
    *(T.LINE, T.QUADRATIC_EDGE, T.CUBIC_LINE, T.LAGRANGE_CURVE, T.BEZIER_CURVE),
    *(T.TRIANGLE, T.QUAD, T.POLYGON, T.QUADRATIC_TRIANGLE, T.QUADRATIC_QUAD, T.BIQUADRATIC_QUAD),
    *(T.LAGRANGE_TRIANGLE, T.LAGRANGE_QUADRILATERAL, T.BEZIER_TRIANGLE, T.BEZIER_QUADRILATERAL),
    *(T.TETRA, T.HEXAHEDRON, T.WEDGE, T.PYRAMID, T.POLYHEDRON, T.PENTAGONAL_PRISM),
    *(T.HEXAGONAL_PRISM, T.QUADRATIC_TETRA, T.QUADRATIC_HEXAHEDRON, T.TRIQUADRATIC_HEXAHEDRON),
    *(T.QUADRATIC_WEDGE, T.QUADRATIC_PYRAMID, T.TRIQUADRATIC_PYRAMID, T.LAGRANGE_TETRAHEDRON),
    *(T.LAGRANGE_HEXAHEDRON, T.LAGRANGE_WEDGE, T.BEZIER_TETRAHEDRON, T.BEZIER_HEXAHEDRON),
    T.BEZIER_WEDGE,
]


def block(kind, side=2):
    """A cube, square or line of that side, filled with one type of cell."""
    source = vtkCellTypeSource()
    source.SetCellType(kind)
    source.SetCellOrder(3)
    source.SetOutputPrecision(1)
    source.SetBlocksDimensions(side, side, side)
    source.Update()
    return pv.wrap(source.GetOutput())


def sizes(nodes, simplices):
    edges = nodes[simplices[:, 1:]] - nodes[simplices[:, :1]]
    gram = np.linalg.det(edges @ edges.swapaxes(1, 2))
    return np.sqrt(gram.clip(0)) / [1, 1, 2, 6][edges.shape[1]]


@pytest.mark.parametrize("mirror", [1, -1], ids=["upright", "inverted"])
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_weights_simplices_and_facets_sum_to_their_measures(kind, mirror):
    grid = block(kind)
    grid.points = grid.points * [mirror, 1, 1]
    domain, cells = domain_of(grid), domain_of(grid, location="cell")
    k = grid.get_cell(0).dimension
    assert domain.dimension == len(domain.axes) == k
    assert domain.weight.sum() == pytest.approx(2**k, rel=1e-6)
    assert (domain.weight[np.unique(grid.cell_connectivity)] > 0).all()
    np.testing.assert_allclose(
        cells.weight @ cells.pos, np.array([mirror, 1, 1][:k]) * 2**k, rtol=1e-6
    )
    assert sizes(domain.nodes, domain.simplices).sum() == pytest.approx(2**k)
    assert sizes(domain.nodes, domain.facets).sum() == pytest.approx(k * 2**k)
    assert domain.patches == ("outer",)


@pytest.mark.parametrize(
    "kind", [T.QUADRATIC_TRIANGLE, T.LAGRANGE_QUADRILATERAL, T.QUADRATIC_TETRA, T.QUADRATIC_WEDGE]
)
def test_curved_cells_have_their_exact_measure(kind):
    grid = block(kind, 1)
    x, y, z = grid.points.T
    grid.points = np.column_stack([x + y**2 / 4, y + x**2 / 2, z])  # det J = 1 − xy/2
    assert domain_of(grid).weight.sum() == pytest.approx(7 / 8, rel=1e-6)


@pytest.mark.parametrize("kind", [T.TRIANGLE, T.HEXAHEDRON, T.QUADRATIC_TETRA, T.PYRAMID])
def test_quadrature_converges_at_second_order(kind):
    errors = []
    for side in 4, 8:
        domain = domain_of(block(kind, side))
        k = domain.dimension
        integral = domain.weight @ np.exp(domain.pos.sum(axis=1) / side) / side**k
        errors.append(abs(integral - (np.e - 1) ** k))
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.1)


@given(st.integers(0, 1000), st.sampled_from([T.HEXAHEDRON, T.POLYHEDRON, T.WEDGE, T.QUAD]))
def test_moving_inner_nodes_keeps_the_measure_and_the_simplices(seed, kind):
    grid = block(kind, 3)
    before, k = domain_of(grid), grid.get_cell(0).dimension
    inner = ((before.nodes > 0) & (before.nodes < 3)).all(axis=1)
    moved = grid.copy()
    moved.points[inner, :k] += np.random.default_rng(seed).uniform(-0.1, 0.1, (inner.sum(), k))
    after = domain_of(moved)
    assert after.weight.sum() == pytest.approx(3**k, rel=1e-9)
    np.testing.assert_array_equal(after.simplices, before.simplices)
    assert topology(moved) == topology(grid) != topology(block(kind, 2))


U_SHAPE = np.array([[0, 0], [3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3]], float)


def test_a_concave_polygon_has_its_area_and_centroid():
    grid = pv.UnstructuredGrid([8, *range(8)], [T.POLYGON], np.pad(U_SHAPE, [(0, 0), (0, 1)]))
    domain = domain_of(grid, location="cell")
    np.testing.assert_allclose([*domain.weight, *domain.pos[0]], [7, 1.5, 9.5 / 7])
    assert sizes(domain.nodes, domain.simplices).sum() == pytest.approx(7)


def polyhedron(outline, flipped=()):
    n = len(outline)
    points = np.vstack([np.column_stack([outline, np.full(n, z)]) for z in (0, 1)])
    faces = [list(range(n))[::-1], list(range(n, 2 * n))]
    faces += [[i, (i + 1) % n, (i + 1) % n + n, i + n] for i in range(n)]
    faces = [face[::-1] if i in flipped else face for i, face in enumerate(faces)]
    stream = [len(faces), *(value for face in faces for value in (len(face), *face))]
    return pv.UnstructuredGrid([len(stream), *stream], [T.POLYHEDRON], points)


def test_polyhedra_may_be_concave_or_have_faces_of_either_orientation():
    assert domain_of(polyhedron(U_SHAPE)).weight.sum() == pytest.approx(7)
    cube = polyhedron(U_SHAPE[[0, 1, 2, 7]], flipped=(0, 1))
    assert domain_of(cube).weight.sum() == pytest.approx(9)


def test_strips_and_poly_lines_are_one_cell_each():
    points = np.array([[0, 0, 0], [0, 1, 0], [2, 0, 0], [2, 1, 0]], float)
    for kind, measure in (T.TRIANGLE_STRIP, 2), (T.POLY_LINE, 2 + 5**0.5):
        domain = domain_of(pv.UnstructuredGrid([4, 0, 1, 2, 3], [kind], points), location="cell")
        np.testing.assert_allclose([*domain.weight, *domain.pos[0]], [measure, 1, 0.5])


def test_a_lagrange_cell_may_have_a_degree_for_each_direction():
    points = np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0], [1, 0, 0], [1, 2, 0]], float)
    grid = pv.UnstructuredGrid([6, *range(6)], [T.LAGRANGE_QUADRILATERAL], points)
    grid.cell_data["HigherOrderDegrees"] = [[2, 1, 0]]
    assert domain_of(grid).weight.sum() == pytest.approx(2 + 4 / 3)


@pytest.mark.parametrize("kind", [T.TETRA, T.LAGRANGE_HEXAHEDRON, T.LAGRANGE_TRIANGLE])
def test_a_cell_with_an_impossible_node_count_is_refused(kind):
    points = np.random.default_rng(0).random((11, 3))
    mesh = uniform_cells(points, kind, np.arange(11)[None])
    with pytest.raises(InputError, match="has 11 nodes"):
        domain_of(mesh.grid())


def test_a_mesh_far_from_the_origin_keeps_its_measure():
    grid = block(T.HEXAHEDRON)
    grid.points = grid.points / 64 + 5e6
    domain = domain_of(grid)
    assert domain.weight.sum() == pytest.approx(8 / 64**3, rel=1e-9)
    assert len(domain.facets) == 48
