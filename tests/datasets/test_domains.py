import meshio
import numpy as np
import pytest
import pyvista as pv
from hypothesis import given
from hypothesis import strategies as st
from pyvista import CellType as T

from geo_rom.datasets.meshes import as_grid, domain_of, topology
from geo_rom.errors import InputError
from tests.datasets.readers.samples import CENTRES, HEXES, INLET, POINTS, box
from tests.datasets.test_weights_of_cells import block, sizes


def lattice(cells, origin=(0, 0, 0), k=3):
    """A unit square or cube with that many cells a side."""
    shape = [cells + 1] * k + [1] * (3 - k)
    return pv.ImageData(dimensions=shape, spacing=[1 / cells] * 3, origin=origin)


def perimeter(domain, patch=None):
    chosen = slice(None) if patch is None else domain.facet_patch == domain.patches.index(patch)
    return sizes(domain.nodes, domain.facets[chosen]).sum()


def with_inlet(label=3):
    grid = pv.UnstructuredGrid({T.HEXAHEDRON: HEXES, T.QUAD: INLET}, POINTS)
    grid.cell_data["side"] = np.where(grid.celltypes == T.QUAD, label, 0)
    return grid


def test_an_unused_centre_node_has_no_weight_and_does_not_tilt_the_mesh():
    ring = pv.Disc(inner=1, outer=2, r_res=2, c_res=200).triangulate()
    points = np.vstack([ring.points, [0, 0, 5]])
    domain = domain_of(as_grid(meshio.Mesh(points, [("triangle", ring.regular_faces)])))
    assert domain.axes == (0, 1)
    assert domain.weight[-1] == 0 < domain.weight[:-1].min()
    assert domain.weight.sum() == pytest.approx(3 * np.pi, rel=1e-3)
    assert perimeter(domain, "inner") == pytest.approx(2 * np.pi, rel=1e-3)
    assert perimeter(domain, "outer") == pytest.approx(4 * np.pi, rel=1e-3)


@pytest.mark.parametrize(("normal", "axes"), [(0, (1, 2)), (1, (0, 2)), (2, (0, 1))])
def test_a_flat_mesh_in_any_coordinate_plane_is_2d(normal, axes):
    plane = pv.Plane(center=(3, 4, 5), direction=np.eye(3)[normal])
    domain = domain_of(as_grid(plane))
    assert (domain.axes, domain.weight.sum()) == (axes, pytest.approx(1))


def test_boundary_cells_and_ghosts_add_no_weight():
    grid = with_inlet()
    ghost = grid.cell_centers().points[:, 0] > 1.5
    grid.cell_data["vtkGhostType"] = ghost.astype(np.uint8)
    cells, points = domain_of(grid, location="cell"), domain_of(grid)
    np.testing.assert_array_equal(cells.weight > 0, ~ghost & (grid.celltypes == T.HEXAHEDRON))
    np.testing.assert_allclose(cells.pos, grid.cell_centers().points, atol=1e-12)
    np.testing.assert_array_equal(points.weight == 0, POINTS[:, 0] == 2)
    assert (points.weight.sum(), perimeter(points)) == pytest.approx((1.5, 8))


@given(st.sampled_from([T.TRIANGLE, T.HEXAHEDRON, T.QUADRATIC_TETRA]), st.sampled_from([0, 1e-8]))
def test_repeated_nodes_make_no_false_boundary(kind, noise):
    whole = block(kind)
    nodes = whole.cell_connectivity.reshape(whole.n_cells, -1)
    points = whole.points[nodes.ravel()]
    points = points + noise * np.random.default_rng(0).normal(size=points.shape)
    apart = domain_of(
        pv.UnstructuredGrid({kind: np.arange(nodes.size).reshape(nodes.shape)}, points)
    )
    assert perimeter(apart) == pytest.approx(perimeter(domain_of(whole)))
    assert apart.patches == ("outer",)


@pytest.mark.parametrize("fine", [4, 3], ids=["hanging", "unmatched"])
@pytest.mark.parametrize(("k", "expected"), [(2, 6), (3, 10)])
def test_pieces_of_different_resolution_make_no_false_boundary(k, expected, fine):
    grid = as_grid(pv.MultiBlock([lattice(2, k=k), lattice(fine, (1, 0, 0), k)]))
    domain = domain_of(grid.rotate_z(20))
    assert perimeter(domain) == pytest.approx(expected, rel=1e-5)
    assert domain.patches == ("outer",)


def test_a_thin_plate_and_a_thin_gap_keep_both_their_sides():
    plate = as_grid(lattice(1)).scale([1, 1, 1e-4])
    assert perimeter(domain_of(plate)) == pytest.approx(2.0004)
    apart = as_grid(pv.MultiBlock([lattice(2), lattice(3, (1.002, 0, 0))]))
    assert perimeter(domain_of(apart)) == pytest.approx(12)


def test_a_collapsed_hexahedron_meets_a_tetrahedron_without_a_boundary():
    points = np.array(
        [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 1], [0, 0, -1.0]]
    )
    cells = {T.HEXAHEDRON: np.array([[0, 1, 2, 2, 3, 4, 5, 5]]), T.TETRA: np.array([[0, 2, 1, 6]])}
    domain = domain_of(pv.UnstructuredGrid(cells, points))
    assert domain.weight.sum() == pytest.approx(2 / 3)
    assert perimeter(domain) == pytest.approx(3.5 + 2**0.5 + 3**0.5 / 2)


def test_overlapping_blocks_count_once():
    assert domain_of(as_grid(pv.MultiBlock([box(), box()]))).weight.sum() == pytest.approx(2)


def test_a_closed_surface_and_a_cloud_have_no_facets():
    sphere = domain_of(as_grid(pv.Sphere(radius=1, theta_resolution=90, phi_resolution=90)))
    assert (sphere.dimension, len(sphere.facets), sphere.patches) == (2, 0, ())
    assert sphere.weight.sum() == pytest.approx(4 * np.pi, rel=1e-2)
    grid = as_grid(POINTS[:, :2])
    cloud = domain_of(grid)
    assert (cloud.dimension, cloud.axes, len(cloud.facets)) == (0, (0, 1), 0)
    np.testing.assert_allclose(cloud.weight, 1 / 45)
    assert topology(grid) == topology(as_grid(pv.PointSet(POINTS))) == "cloud-45"


def test_patches_come_from_a_named_cell_array():
    assert domain_of(with_inlet(), patch_array="side").patches == ("3", "unlabelled")
    domain = domain_of(with_inlet(), patch_array="side", patch_ids={"inlet": 3, "absent": 4})
    assert domain.patches == ("inlet", "unlabelled")
    assert (perimeter(domain, "inlet"), perimeter(domain, "unlabelled")) == pytest.approx((1, 9))


def test_linear_boundary_cells_label_a_quadratic_mesh():
    grid = block(T.QUADRATIC_TRIANGLE, 1)
    edge = pv.Line((0, 0, 0), (1, 0, 0))
    assert perimeter(domain_of(as_grid(pv.MultiBlock({"a": grid, "b": edge}))), "b") == 1


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("rim", [1, 2], ids=["rim-is-inlet", "rim-is-wall"])
def test_a_point_array_gives_whole_sides_whoever_has_the_shared_nodes(k, rim):
    grid = as_grid(lattice(5, k=k))
    x, across = grid.points[:, 0], grid.points[:, 1:k]
    on_wall = ((across < 0.01) | (across > 0.99)).any(axis=1)
    grid.point_data["side"] = np.where(x > 0, 2, np.where(on_wall, rim, 1))
    domain = domain_of(grid, patch_array="side", patch_ids={"inlet": 1, "wall": 2})
    assert perimeter(domain, "inlet") == pytest.approx(1, abs=0.05 * (k - 2) + 1e-6)


@pytest.mark.parametrize(
    ("array", "message"),
    [("nothing", "no array 'nothing'"), ("u", "whole numbers"), ("material", "labels no part")],
)
def test_an_array_that_cannot_label_patches_is_refused(array, message):
    grid = box()
    grid.cell_data["material"] = 1 + (CENTRES[:, 0] > 1)
    with pytest.raises(InputError, match=message):
        domain_of(grid, patch_array=array)


def test_meshio_groups_become_patches_and_the_input_is_unchanged():
    mesh = meshio.Mesh(
        POINTS.astype(">f8"),
        [("quad", INLET), ("hexahedron", HEXES)],
        cell_data={"p": [np.zeros(4), np.arange(16.0)]},
        cell_sets={"inlet": [np.arange(4), np.arange(0)]},
    )
    grid = as_grid(mesh)
    assert perimeter(domain_of(grid), "inlet") == pytest.approx(1)
    np.testing.assert_array_equal(grid["p"][:16], np.arange(16))
    assert list(mesh.cell_sets) == ["inlet"]
    assert list(mesh.cell_data) == ["p"]


def test_writing_to_the_grid_leaves_the_input_as_it_was():
    source = box()
    before = source.copy()
    grid = as_grid(source)
    grid["u"], grid["v"], grid.points = np.zeros(45), np.zeros(45), np.zeros((45, 3))
    assert source == before


def test_polyhedra_survive_meshio_and_merging():
    cubes = block(T.POLYHEDRON, 1)
    faces = [face.point_ids for face in cubes.get_cell(0).faces]
    one = as_grid(meshio.Mesh(cubes.points, [("polyhedron8", [faces])]))
    domain = domain_of(
        as_grid(pv.MultiBlock([lattice(1, (1, 0, 0)), one, one.translate((2, 0, 0))]))
    )
    assert (domain.weight.sum(), perimeter(domain)) == pytest.approx((3, 14))


@pytest.mark.parametrize(
    "mesh", [np.zeros((4, 5)), np.full((3, 3), np.nan), np.zeros((0, 3)), pv.PolyData(), "a.vtu"]
)
def test_what_is_no_mesh_is_refused(mesh):
    with pytest.raises(InputError, match="The mesh: "):
        as_grid(mesh)


@pytest.mark.parametrize("location", ["point", "cell"])
@pytest.mark.parametrize("k", [2, 3])
def test_the_route_of_very_large_meshes_gives_the_same_domain(location, k, monkeypatch):
    """Two parts that share no nodes, of two cell types, and one of them given twice."""
    beside = lattice(4, (1, 0, 0), k).cast_to_unstructured_grid().triangulate()
    grid = as_grid(pv.MultiBlock([lattice(4, k=k), beside, lattice(4, k=k)]))
    whole = domain_of(grid, location=location)
    monkeypatch.setattr("geo_rom.datasets.cells._BLOCK", 7)
    monkeypatch.setattr("geo_rom.geometry.boundary._FACES_SORTED", 16)
    lean = domain_of(grid, location=location, interior=False)
    assert (lean.dimension, lean.weight.sum()) == (k, pytest.approx(2))
    assert perimeter(lean) == pytest.approx(perimeter(whole)) == 4 * k - 2
    np.testing.assert_allclose(lean.weight, whole.weight)
    np.testing.assert_allclose(lean.pos, whole.pos, atol=1e-14)
    corners = lean.nodes[lean.simplices.ravel()]
    np.testing.assert_array_equal(np.ptp(corners, axis=0), [2, 1, 1][:k])
