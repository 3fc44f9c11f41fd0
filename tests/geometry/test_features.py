from dataclasses import replace

import numpy as np
import pytest
import pyvista as pv
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from geo_rom.datasets.meshes import as_grid, domain_of
from geo_rom.demo import ellipse_mesh
from geo_rom.geometry.features import boundary_features, feature_columns
from geo_rom.geometry.moments import BoundaryMoments, exponents
from geo_rom.geometry.nearest import NearestFacet


def features(domain, pos=None):
    return boundary_features(domain.pos if pos is None else pos, domain, domain.patches)


@pytest.mark.parametrize(("dimension", "tolerance"), [(1, 1e-3), (2, 2e-3), (3, 2e-2)])
def test_moments_equal_a_direct_sum_over_the_boundary(dimension, tolerance):
    rng, scale = np.random.default_rng(0), 0.2
    corners, points = rng.random((3, dimension, dimension)), rng.random((20, dimension))
    edges = corners[:, 1:] - corners[:, :1]
    measure = np.sqrt(np.linalg.det(edges @ edges.mT)) / max(1, dimension - 1)
    # A low-discrepancy sample of the unit cube, sorted, is one of the simplex.
    cube = (
        np.arange(1, 20_001)[:, None] * np.array([0.7548776662, 0.5698402910])[: dimension - 1] % 1
    )
    barycentric = np.diff(np.sort(cube, axis=1), prepend=0, append=1, axis=1)
    r = ((barycentric @ corners)[None] - points[:, None, None]) / scale
    gaussian = np.exp(-(r**2).sum(-1)) * measure[:, None] / scale ** (dimension - 1)
    expected = [(gaussian * (r**alpha).prod(-1)).mean(2).sum(1) for alpha in exponents(dimension)]
    moments = BoundaryMoments(torch.tensor(corners), torch.ones(dimension), scale)
    actual = moments(torch.tensor(points)).numpy().T
    assert abs(actual - expected).max() < tolerance * np.max(expected)


@given(st.integers(1, 3), st.integers(0, 1000))
def test_the_nearest_point_of_one_facet_is_that_of_a_dense_sample(corners, seed):
    rng = np.random.default_rng(seed)
    nodes, points = rng.random((corners, 3)), rng.random((30, 3))
    sample = rng.dirichlet([0.3] * corners, 20_000) @ nodes
    vector = NearestFacet(torch.tensor(nodes), np.arange(corners)[None])(torch.tensor(points))
    expected = KDTree(sample).query(points)[0]
    np.testing.assert_allclose(vector.norm(dim=1), expected, atol=0.01)
    assert KDTree(sample).query(points + vector.numpy())[0].max() < 0.02


@pytest.mark.parametrize("side", [11, 41])
def test_the_nearest_vector_in_a_box_goes_to_the_closest_face(side):
    box = domain_of(as_grid(pv.ImageData(dimensions=[side] * 3, spacing=[1 / (side - 1)] * 3)))
    points = np.vstack([np.random.default_rng(0).random((500, 3)), box.nodes])
    vector = NearestFacet(torch.tensor(box.nodes), box.facets)(torch.tensor(points)).numpy()
    excess = np.linalg.norm(vector, axis=1) - np.minimum(points, 1 - points).min(axis=1)
    assert excess.min() > -1e-12 and excess.max() < 3 / side
    assert np.median(excess[:500]) < 1e-12 and abs(vector[500 + box.facets]).max() < 1e-12


@given(st.floats(1e-3, 1e3), st.floats(-1e5, 1e5))
def test_features_do_not_depend_on_units_or_origin(scale, shift):
    domain = domain_of(ellipse_mesh(0.8, 0.4, around=32))
    points = domain.pos[32:-32] * 0.97 + [0.013, 0.007]
    moved = replace(domain, nodes=(domain.nodes + shift) * scale)
    actual = features(moved, (points + shift) * scale)
    np.testing.assert_allclose(actual, features(domain, points), atol=2e-3)


def test_features_converge_as_the_mesh_is_refined():
    points = ellipse_mesh(0.81, 0.41, around=40).points[:200, :2]
    coarse, fine, finest = (
        features(domain_of(ellipse_mesh(0.8, 0.4, around=n)), points) for n in (48, 192, 768)
    )
    assert abs(fine - finest).mean() < abs(coarse - finest).mean() / 4
    assert abs(fine - finest).mean() < 2e-4


def test_features_depend_neither_on_the_other_points_nor_on_the_other_patches():
    domain = domain_of(ellipse_mesh(0.8, 0.4, around=32))
    columns = feature_columns(2, domain.patches, ["outer"])
    alone = boundary_features(domain.pos[5:9], domain, ["outer"])
    np.testing.assert_allclose(alone, features(domain)[5:9, columns], atol=1e-6)


def test_the_nearest_point_of_a_long_curve_is_that_of_a_search_of_all_segments():
    angle = np.linspace(0, 2 * np.pi, 5000) ** 2 / (2 * np.pi)
    curve = (1 + 0.3 * np.cos(5 * angle))[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    nodes = np.vstack([curve, [[0.1, 0.1], [0.1, 0.1001]]])
    segments = np.delete(np.arange(5001)[:, None] + [0, 1], 4999, axis=0)
    points = np.random.default_rng(0).uniform(-1.5, 1.5, (400, 2))
    found = NearestFacet(torch.tensor(nodes), segments)(torch.tensor(points)).norm(dim=1)
    start, side = nodes[segments[:, 0]] - points[:, None], np.diff(nodes[segments], axis=1)[:, 0]
    along = (-(start * side).sum(axis=2) / (side**2).sum(axis=1)).clip(0, 1)
    distances = np.linalg.norm(start + along[..., None] * side, axis=2)
    np.testing.assert_allclose(found, distances.min(axis=1), atol=1e-6)
