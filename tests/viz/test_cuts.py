import numpy as np
import pytest
import pyvista as pv
from hypothesis import given
from hypothesis import strategies as st

from geo_rom.datasets.meshes import as_grid, domain_of
from geo_rom.errors import InputError
from geo_rom.viz.body import Body
from geo_rom.viz.cuts import Cut, camera

SIDES = np.array([3.0, 2.0, 1.0])
SLOPE = np.array([1.0, -2.0, 0.5])


def body_of(mesh, location="point"):
    grid = as_grid(mesh)
    return Body(domain_of(grid, location=location), grid)


def box(nodes=5):
    return pv.ImageData(dimensions=(nodes,) * 3, spacing=SIDES / (nodes - 1))


def area_vectors(piece):
    a, b, c = piece.points[piece.cells.T]
    return np.cross(b - a, c - a) / 2


def area(piece):
    return np.linalg.norm(area_vectors(piece), axis=1).sum()


BOX = body_of(box())


@given(st.integers(0, 2), st.floats(0, 1))
def test_a_slice_has_the_area_of_the_section_and_is_exact_for_a_linear_field(axis, share):
    values = BOX.domain.pos @ SLOPE
    piece = Cut("slice", axis="xyz"[axis], at=share * SIDES[axis]).scene(BOX, values).piece
    assert area(piece) == pytest.approx(SIDES.prod() / SIDES[axis])
    assert piece.points[:, axis] == pytest.approx(share * SIDES[axis], abs=1e-5)
    assert piece.sample(values) == pytest.approx(piece.points @ SLOPE, abs=1e-5)


@given(st.floats(0.01, 0.99))
def test_a_clip_is_the_closed_surface_of_what_remains(height):
    piece = Cut("clip", at=height).scene(BOX, BOX.domain.weight).piece
    assert area(piece) == pytest.approx(2 * 6 + 10 * height)


def test_an_isosurface_of_the_distance_is_a_sphere():
    body = body_of(box(41))
    distance = np.linalg.norm(body.domain.pos - SIDES / 2, axis=1)
    piece = Cut("isosurface", at=0.45).scene(body, distance).piece
    assert area(piece) == pytest.approx(4 * np.pi * 0.45**2, rel=0.02)


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_skin_faces_outwards_around_a_notch_however_the_cells_turn(mirror):
    grid = box().to_tetrahedra(6)
    grid = grid.extract_cells((grid.cell_centers().points > SIDES / 2).sum(axis=1) < 3)
    grid.points[:, 0] *= mirror
    skin = body_of(grid).surface
    volume = (area_vectors(skin) * skin.points[skin.cells[:, 0]]).sum() / 3
    assert volume == pytest.approx(SIDES.prod() * 7 / 8)


def test_the_outline_of_a_box_is_its_twelve_edges():
    ends = BOX.outline.points[BOX.outline.cells]
    assert np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).sum() == pytest.approx(4 * SIDES.sum())


@pytest.mark.parametrize("cut", [Cut("surface"), Cut("slice", at=0.4), Cut("clip", at=0.4)])
def test_cell_values_stay_constant_on_their_own_cell(cut):
    body, numbers = body_of(box(), "cell"), np.arange(64.0)
    piece = cut.scene(body, numbers).piece
    index = np.minimum(piece.points[piece.cells].mean(axis=1) / SIDES * 4, 3.5).astype(int)
    assert (index @ [1, 4, 16] == piece.sample(numbers)[piece.cells].T).all()


def test_a_coarsened_piece_keeps_its_area_and_the_values_of_its_vertices():
    body = body_of(pv.Sphere(theta_resolution=120, phi_resolution=120))
    piece = body.surface.coarsened(3000)
    assert 1000 < len(piece.cells) <= 3000
    assert area(piece) == pytest.approx(np.pi, rel=0.02)
    assert piece.sample(body.domain.pos @ SLOPE) == pytest.approx(piece.points @ SLOPE, abs=1e-5)


def test_a_plane_is_seen_face_on_in_whichever_axes_it_lies():
    body = body_of(pv.Plane(direction=(0, 1, 0)))
    assert camera(body)[:2].tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("cut", "message"),
    [(Cut("wedge"), "choose slice"), (Cut(axis="w"), "--axis"), (Cut(at=4), "z from 0 to 1")],
)
def test_an_impossible_cut_is_refused(cut, message):
    with pytest.raises(InputError, match=message):
        cut.scene(BOX, BOX.domain.weight)


def test_the_skin_of_twisted_wedges_turns_one_way():
    """Their warped faces are cut along other diagonals than their tetrahedra."""
    grid = box(6).cast_to_structured_grid().cast_to_unstructured_grid()
    x, y, z = np.array(grid.points).T
    turned = (y - 1 + 5j * (z - 0.5)) * np.exp(0.4j * x)
    wedges = grid.cell_connectivity.reshape(-1, 8)[:, [0, 1, 2, 4, 5, 6, 0, 2, 3, 4, 6, 7]]
    points = np.column_stack([x, turned.real, turned.imag])
    skin = body_of(pv.UnstructuredGrid({pv.CellType.WEDGE: wedges.reshape(-1, 6)}, points)).skin
    edges = skin.corners[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    assert len(np.unique(edges, axis=0)) == len(edges)
