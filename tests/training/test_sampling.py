import numpy as np
import pytest

from geo_rom.datasets.trajectory import Trajectory
from geo_rom.quadrature import integrate, normalise
from geo_rom.training.sampling import Pool, Sampler


def graded(nodes, steps, number):
    """Cells that grow along [0, 1], and a field that tells its position, time and case."""
    edges = np.linspace(0, 1, nodes + 1) ** 2
    pos, times = (edges[1:, None] + edges[:-1, None]) / 2, np.arange(steps, dtype=float)
    y = (pos + 10 * times + 100 * number)[..., None]
    none = np.zeros((nodes, 0))
    return Trajectory(
        str(number), pos, np.diff(edges), none, y, times, np.array([number]), none[0], ""
    )


POOL = Pool.of([graded(1000, 3, 0), graded(40, 7, 1), graded(300, 1, 2)])


@pytest.mark.parametrize("points", [16, 0])
def test_each_value_comes_with_its_own_point_time_and_case(points):
    batch, snapshots = Sampler(POOL, cases=5, points=points, times=64, seed=[0]).draw(0)
    graphs = batch.sites.graphs
    residual = integrate(
        batch.y[..., 0] - batch.sites.pos, normalise(batch.node_weight, graphs), graphs
    )
    np.testing.assert_allclose(residual, 10 * batch.t + 100 * batch.mu, atol=1e-9)
    np.testing.assert_array_equal(snapshots, np.array([0, 3, 10])[batch.mu] + batch.t.numpy())


def test_fresh_points_integrate_without_bias_on_a_graded_mesh():
    sampler = Sampler(Pool.of(POOL.cases[:1]), cases=8, points=64, times=1, seed=[0])
    batches = [sampler.draw(step)[0] for step in range(40)]
    means = [integrate(b.sites.pos, normalise(b.node_weight, 8), 8) for b in batches]
    assert np.mean(means) == pytest.approx(0.5, abs=1e-3)
    assert len(np.unique([batch.sites.node for batch in batches])) == 1000
