import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from geo_rom.datasets.transforms import Subsample
from geo_rom.errors import InputError


def graded(sites=200):
    """The midpoint rule on [0, 1], crowded towards zero."""
    edges = torch.linspace(0, 1, sites + 1, dtype=torch.float64) ** 4
    pos = ((edges[1:] + edges[:-1]) / 2)[:, None]
    ones = torch.ones(1, sites)
    return Data(
        pos=pos, x=2 * pos, y=pos**2, node_weight=edges.diff(), mu=ones, case_id=ones[0, :1]
    )


@given(st.integers(1, 250), st.integers(0, 99))
def test_subsampling_keeps_the_total_weight_and_each_site_whole(points, seed):
    data = graded()
    subset = Subsample(points, seed=seed)(data)
    assert len(subset.pos.unique()) == len(subset.node_weight) == min(points, 200)
    assert subset.node_weight.sum().item() == pytest.approx(1, abs=1e-12)
    assert torch.equal(subset.y, subset.pos**2)
    assert torch.equal(subset.x, 2 * subset.pos)
    assert torch.equal(subset.mu, data.mu)
    assert len(data.pos) == 200


@pytest.mark.parametrize("points", [3, 80])
def test_subsampling_is_unbiased_on_a_graded_mesh(points):
    data, transform = graded(), Subsample(points)
    exact = (data.node_weight @ data.y).item()
    estimates = [(s.node_weight @ s.y).item() for s in (transform(data) for _ in range(1500))]
    assert np.mean(estimates) == pytest.approx(exact, abs=4 * np.std(estimates) / 1500**0.5)


def test_points_are_fresh_at_each_call_and_repeat_with_the_seed():
    first, second = Subsample(fraction=0.1, seed=3), Subsample(fraction=0.1, seed=3)
    draws = [first(graded()).pos for _ in range(2)]
    assert len(draws[0]) == 20
    assert not torch.equal(*draws)
    assert all(torch.equal(draw, second(graded()).pos) for draw in draws)


class Transformed(list):
    transform = Subsample(20)

    def __getitem__(self, index):
        return self.transform(super().__getitem__(index))


def test_loader_workers_draw_fresh_points_in_each_epoch():
    loader = DataLoader(Transformed([graded()]), num_workers=1)
    assert not torch.equal(*(next(iter(loader)).pos for _ in range(2)))


@pytest.mark.parametrize("options", [{}, {"points": 0}, {"fraction": 1.5}, {"points": 0.5}])
def test_a_bad_size_is_refused(options):
    with pytest.raises(InputError):
        Subsample(**options)
