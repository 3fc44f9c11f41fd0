from dataclasses import replace

import numpy as np
import pytest
import pyvista as pv
from scipy.interpolate import LinearNDInterpolator

from geo_rom.datasets.meshes import as_grid, domain_of
from geo_rom.errors import InputError
from geo_rom.geometry.interpolation import Interpolation, interpolation_matrix


def box(*counts, location="point", warp=None):
    axes = [np.linspace(0, 1, count) for count in counts] + [np.zeros(1)] * (3 - len(counts))
    grid = as_grid(pv.RectilinearGrid(*axes))
    if warp:
        grid.points = warp(np.array(grid.points, float))
    return domain_of(grid, location=location)


def carried(domain, field, targets):
    return interpolation_matrix(domain, targets) @ field(domain.pos[domain.weight > 0])


def inside(count, dimension):
    return np.random.default_rng(0).random((count, dimension))


def wave(x):
    return np.sin(3 * x[:, 0] + 1) * np.cos(2 * x[:, -1])


def plane(x):
    return 1 + x @ np.array([2.0, -3.0, 0.5])[: x.shape[1]]


DOMAINS = {
    "line": lambda: box(30),
    "square": lambda: box(20, 20),
    "square cells": lambda: box(20, 20, location="cell"),
    "cube": lambda: box(10, 10, 10),
    "cube cells": lambda: box(10, 10, 10, location="cell"),
    "cloud": lambda: domain_of(as_grid(inside(900, 2))),
}


@pytest.fixture(params=DOMAINS, scope="module")
def domain(request):
    return DOMAINS[request.param]()


def test_the_sites_keep_their_values(domain):
    matrix = interpolation_matrix(domain, domain.pos)
    np.testing.assert_allclose(matrix.toarray(), np.eye(len(domain.pos)), atol=1e-6)


def test_linear_fields_are_reproduced_up_to_the_boundary(domain):
    targets = inside(2000, len(domain.axes))
    np.testing.assert_allclose(carried(domain, plane, targets), plane(targets), atol=1e-7)


def test_smooth_fields_beat_piecewise_linear_interpolation(domain):
    targets = 0.1 + 0.8 * inside(2000, len(domain.axes))
    if len(domain.axes) == 1:
        linear = np.interp(targets[:, 0], domain.pos[:, 0], wave(domain.pos))
    else:
        linear = LinearNDInterpolator(domain.pos, wave(domain.pos))(targets)
    error = np.linalg.norm(carried(domain, wave, targets) - wave(targets))
    assert error < np.linalg.norm(linear - wave(targets)) / 4


def test_points_of_another_geometry_are_refused(domain):
    with pytest.raises(InputError, match="outside the geometry"):
        interpolation_matrix(domain, 1.4 * inside(500, len(domain.axes)))


@pytest.mark.parametrize(("location", "tolerance"), [("point", 0.01), ("cell", 0.04)])
def test_a_finer_mesh_of_a_curved_surface_is_served(location, tolerance):
    # The centres of flat cells lie under the sphere.
    coarse = domain_of(as_grid(pv.Icosphere(nsub=3)), location=location)
    targets = np.array(pv.Icosphere(nsub=4).points, float)
    assert np.abs(carried(coarse, wave, targets) - wave(targets)).max() < tolerance


@pytest.mark.parametrize("location", ["point", "cell"])
def test_a_boundary_layer_of_stretched_cells_is_resolved(location):
    def graded(points):
        points[:, 1] = np.expm1(9 * points[:, 1]) / np.expm1(9)
        return points

    def layer(x):
        return (1 + x[:, 0]) * np.tanh(x[:, 1] / 1e-3)

    targets = graded(inside(3000, 2))
    values = carried(box(12, 50, location=location, warp=graded), layer, targets)
    assert np.abs(values - layer(targets)).max() < 0.01


@pytest.mark.parametrize("location", ["point", "cell"])
def test_nothing_leaks_across_a_thin_body(location):
    lower = pv.RectilinearGrid(np.linspace(0, 1, 8), np.linspace(-1, -1e-4, 8), [0.0])
    upper = pv.RectilinearGrid(np.linspace(0, 1, 31), np.linspace(1e-4, 1, 31), [0.0])
    domain = domain_of(as_grid(pv.merge([lower, upper])), location=location)
    targets = inside(2000, 2) * [1, 0.2] - [0, 0.1]
    targets = targets[np.abs(targets[:, 1]) > 1e-4]
    values = carried(domain, lambda x: np.sign(x[:, 1]), targets)
    np.testing.assert_allclose(values, np.sign(targets[:, 1]), atol=1e-8)


@pytest.mark.parametrize("counts", [(2, 2), (2, 9), (2, 2, 2)])
def test_meshes_too_small_for_a_quadratic_still_reproduce_planes(counts):
    targets = inside(50, len(counts))
    np.testing.assert_allclose(carried(box(*counts), plane, targets), plane(targets), atol=1e-6)


def test_unused_nodes_get_no_column():
    square = box(6, 6)
    nodes = np.vstack([[[0.5, 0.5]], square.nodes])
    weight = np.r_[0, square.weight]
    padded = replace(square, nodes=nodes, pos=nodes, weight=weight, simplices=square.simplices + 1)
    targets = inside(50, 2)
    np.testing.assert_allclose(carried(padded, wave, targets), carried(square, wave, targets))


def test_a_stray_point_gets_a_bounded_value():
    targets = np.vstack([inside(999, 2), [[50.0, 50.0]]])
    assert np.abs(interpolation_matrix(box(20, 20), targets)).sum(axis=1).max() < 18


def test_rows_do_not_depend_on_the_blocks_that_they_are_made_in(monkeypatch):
    domain, targets = box(9, 9), inside(200, 2)
    whole = interpolation_matrix(domain, targets).toarray()
    monkeypatch.setattr("geo_rom.geometry.interpolation._BLOCK", 64)
    rows = np.array([199, 3, 4, 70, 5])
    np.testing.assert_allclose(Interpolation(domain, targets).rows(rows).toarray(), whole[rows])
    targets[[0, 100]] = 5
    with pytest.raises(InputError, match="At least 2 of 200"):
        interpolation_matrix(domain, targets)
