import numpy as np
import pytest
import pyvista as pv
import torch

from geo_rom import tensorfile
from geo_rom.datasets.meshes import as_grid, domain_of
from geo_rom.models.shape import Shape

XI = np.random.default_rng(0).uniform(0.1, 0.3, (30, 2))
NEW = np.array([0.17, 0.22])


def channel(xi, location="point", jitter=0.0, seed=0):
    grid = as_grid(pv.RectilinearGrid(np.linspace(0, 1, 11), np.linspace(0, 1, 9), [0.0]))
    points = np.array(grid.points, float)
    points[:, :2] += jitter * np.random.default_rng(seed).uniform(-0.1, 0.1, (len(points), 2))
    points[:, 1] += (1 - points[:, 1]) * xi[0] * np.sin(3 * points[:, 0] + 4 * xi[1])
    grid.points = points
    return domain_of(grid, location=location)


@pytest.fixture(scope="module", params=["point", "cell"])
def shape(request):
    return Shape.fit(XI, lambda number: channel(XI[number], request.param))


def test_an_unseen_geometry_gets_its_mesh(shape):
    true, carried = channel(NEW, shape.template.location), shape.domain(NEW)
    np.testing.assert_allclose(carried.nodes, true.nodes, atol=5e-4)
    np.testing.assert_allclose(carried.pos, true.pos, atol=5e-4)
    np.testing.assert_allclose(carried.weight, true.weight, rtol=5e-3)
    np.testing.assert_array_equal(carried.facets, true.facets)


def test_only_that_mesh_in_that_order_matches(shape):
    pos = channel(NEW, shape.template.location).pos
    assert shape.matches(pos, NEW)
    assert not shape.matches(pos, NEW + 0.08)
    assert not shape.matches(pos[[1, 0, *range(2, len(pos))]], NEW)
    assert not shape.matches(pos[1:], NEW)


def test_positions_are_differentiable(shape):
    xi = torch.tensor(NEW, requires_grad=True)
    (gradient,) = torch.autograd.grad(shape.nodes(xi).sum(), xi)
    steps = [channel(NEW + h).nodes.sum() - channel(NEW - h).nodes.sum() for h in 1e-5 * np.eye(2)]
    np.testing.assert_allclose(gradient, np.array(steps) / 2e-5, rtol=0.02)


def test_a_file_restores_the_shape(shape, tmp_path):
    tensorfile.write(tmp_path / "shape", "shape", 1, shape.export())
    restored = Shape.restore(tensorfile.read(tmp_path / "shape", "shape", 1))
    for name, value in vars(shape.domain(NEW)).items():
        np.testing.assert_array_equal(getattr(restored.domain(NEW), name), value)


def test_jittered_meshes_and_unordered_clouds_have_no_shape():
    assert Shape.fit(XI, lambda number: channel(XI[number], jitter=0.2, seed=number)) is None

    def shuffled(number):
        return domain_of(as_grid(np.random.default_rng(number).permutation(channel(NEW).pos)))

    assert Shape.fit(XI, shuffled) is None


def test_without_geometric_parameters_only_identical_meshes_have_a_shape():
    same = Shape.fit(XI[:, :0], lambda _: channel(NEW))
    np.testing.assert_allclose(same.domain(np.zeros(0)).pos, channel(NEW).pos, atol=1e-12)
    assert Shape.fit(XI[:, :0], lambda number: channel(XI[number])) is None


def test_one_geometry_gives_no_shape():
    assert Shape.fit(np.array([NEW, NEW]), lambda _: channel(NEW)) is None
