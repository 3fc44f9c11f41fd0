import numpy as np
import pytest
import torch

from geo_rom.datasets.trajectory import Trajectory
from geo_rom.quadrature import integrate, normalise, per_node
from geo_rom.training import resident
from geo_rom.training.pool import Pool
from geo_rom.training.recipe import Recipe
from geo_rom.training.sampling import Sampler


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


@pytest.fixture(params=[10**6, 10**4], ids=["all sites fit", "some sites fit"])
def room(request, monkeypatch):
    monkeypatch.setattr(resident, "_HOST_BYTES", request.param)
    return request.param


def batches(pool, steps, **settings):
    """Each batch has its snapshots' numbers for magnitudes."""
    sampler = Sampler(pool, Recipe(**settings), torch.arange(11), [0])
    for step in steps:
        sampler.draw(step)
        yield sampler.batch()


@pytest.mark.parametrize("points", [16, 0])
def test_each_value_comes_with_its_own_point_time_and_case(points, room):
    for batch in batches(POOL, [0, 500], cases_per_step=5, points_per_case=points):
        t, mu = (per_node(part, batch.sites.graphs, len(batch.y)) for part in (batch.t, batch.mu))
        np.testing.assert_allclose(batch.y[..., 0], batch.sites.pos + 10 * t + 100 * mu)
        own = [POOL.cases[case].pos[node] for case, node in zip(mu, batch.sites.node, strict=True)]
        np.testing.assert_array_equal(batch.sites.pos, own)
        first = np.array([0, 3, 10])[batch.mu]
        np.testing.assert_array_equal(batch.magnitude, first + batch.t.numpy())


def test_fresh_points_integrate_without_bias_on_a_graded_mesh(room):
    drawn = list(batches(Pool.of(POOL.cases[:1]), range(80), cases_per_step=8, points_per_case=64))
    means = [integrate(b.sites.pos, normalise(b.node_weight, 8), 8) for b in drawn]
    assert np.mean(means) == pytest.approx(0.5, abs=1e-3)
    assert len(np.unique([batch.sites.node for batch in drawn])) == 1000


@pytest.mark.parametrize("times", [1, 3, 64])
def test_every_time_step_is_drawn_and_each_draw_spans_the_history(times, room):
    pool = Pool.of([graded(20, 11, 0)])
    drawn = batches(pool, range(20), cases_per_step=8, times_per_case=times)
    t, encoded = map(torch.cat, zip(*((b.t, b.encoded.clone()) for b in drawn), strict=True))
    assert t.shape[1] == min(times, 11)
    assert t.unique().tolist() == list(range(11))
    assert (t.diff() <= 4).all() and (t.diff() >= 1).all()
    assert encoded.unique().tolist() == list(range(t.shape[1]))


def test_a_batch_does_not_depend_on_those_before_it(room):
    *_, after_others = batches(POOL, range(30), cases_per_step=4, points_per_case=16)
    (alone,) = batches(POOL, [29], cases_per_step=4, points_per_case=16)
    assert torch.equal(alone.y, after_others.y)


def test_resident_data_keeps_to_its_room(room):
    held = resident.Resident(POOL, 2, torch.device("cpu"), room)
    arrays = [held._y, held._node, held._origin, *held._sites.values()]
    assert sum(array.nbytes for array in arrays) <= room
    assert (held.sizes.sum() == 1340) == (room > 10**5)
