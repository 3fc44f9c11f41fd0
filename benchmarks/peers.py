"""The peers that accuracy.py runs, each behind `train(data, minutes) -> Peer`."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from geo_rom import MeshDataset, metrics
from geo_rom.datasets.trajectory import Trajectory

Predict = Callable[[Trajectory, int], Tensor]
"""From a case and the number of a step to the field there, [n, c]."""
MOST_POINTS = 4096
"""A step on a larger mesh takes a sample, or the networks would get very few steps."""


@dataclass
class Peer:
    predict: Predict
    weights: int
    curve: list[tuple[float, float]] = field(default_factory=list)
    """Seconds of training, and the validation error then."""
    scored: int | None = None
    """How many random test snapshots to predict, if all would take far longer than training."""


def errors(predict: Predict, data: MeshDataset) -> metrics.Errors:
    """geo-rom's own measures, over all snapshots and nodes."""
    sums = [
        metrics.error_sums(
            predict(case, step)[:, None],
            torch.tensor(case.y[:, step, None]),
            torch.tensor(case.weight),
        )
        for case in data.cases
        for step in range(len(case.times))
    ]
    return metrics.summarise(torch.cat(sums, dim=1))


def sample(data: MeshDataset, most: int | None) -> MeshDataset:
    return data[np.random.default_rng(0).permutation(len(data))[:most].tolist()] if most else data


def validation(data: MeshDataset, most: int = 24) -> MeshDataset:
    return sample(data.split("val"), most)


def inputs(case: Trajectory, step: int) -> np.ndarray:
    return np.concatenate([case.mu, case.xi, case.times[[step]]])


def standardiser(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spread = values.std(axis=0)
    return values.mean(axis=0), np.where(spread > 0, spread, 1)


def descend(
    data: MeshDataset,
    minutes: float,
    network: nn.Module,
    forward: Callable[[Tensor, Tensor], Tensor],
    *,
    batch: int,
    points: int,
    clip: float,
    slow: bool = False,
) -> Peer:
    """AdamW at 1e-3 with cosine decay over the budget, on the relative L2 loss.

    Inputs and fields are standardised, the best validation weights are kept, and the clock stops
    during validation.
    """
    cases, val = data.split("train").cases, validation(data, 6 if slow else 24)
    snapshots = [(case, step) for case in cases for step in range(len(case.times))]
    rng = np.random.default_rng(torch.initial_seed())
    pos = standardiser(np.concatenate([case.pos[::16] for case in cases]))
    table = standardiser(np.array([inputs(*snapshot) for snapshot in snapshots]))
    fields = np.concatenate([case.y[::64].reshape(-1, case.y.shape[2]) for case in cases])
    mean, spread = map(torch.tensor, standardiser(fields))

    def run(picks: list[tuple[Trajectory, int]], rows: list[np.ndarray]) -> Tensor:
        x = np.stack([case.pos[own] for (case, _), own in zip(picks, rows, strict=True)])
        p = np.stack([inputs(*pick) for pick in picks])
        scaled = (x - pos[0]) / pos[1], (p - table[0]) / table[1]
        return mean + spread * forward(*(torch.tensor(a, dtype=torch.float32) for a in scaled))

    @torch.no_grad()
    def predict(case: Trajectory, step: int) -> Tensor:
        return run([(case, step)], [np.arange(len(case.pos))])[0]

    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=1e-5)
    peer = Peer(predict, sum(weight.numel() for weight in network.parameters()))
    peer.scored = 40 if slow else None
    points, spent, best = min(points, *(len(case.pos) for case in cases)), 0.0, network.state_dict()
    while spent < 60 * minutes:
        start = time.perf_counter()
        picks = [snapshots[i] for i in rng.integers(len(snapshots), size=batch)]
        rows = [rng.choice(len(case.pos), points, replace=False) for case, _ in picks]
        y = torch.tensor(np.stack([c.y[r, s] for (c, s), r in zip(picks, rows, strict=True)]))
        norms = y.flatten(1).norm(dim=1).clamp(min=0.01 * spread.norm() * points**0.5)
        optimizer.zero_grad()
        ((run(picks, rows) - y).flatten(1).norm(dim=1) / norms).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), clip)
        optimizer.param_groups[0]["lr"] = 5e-4 * (1 + math.cos(math.pi * spent / (60 * minutes)))
        optimizer.step()
        spent += time.perf_counter() - start
        if spent >= 60 * minutes * (len(peer.curve) + 1) / 8:
            peer.curve.append((spent, errors(predict, val).relative_error))
            if peer.curve[-1][1] == min(error for _, error in peer.curve):
                best = copy.deepcopy(network.state_dict())
    network.load_state_dict(best)
    return peer


def sizes(data: MeshDataset) -> tuple[int, int, int]:
    case = data.cases[0]
    return case.pos.shape[1], len(inputs(case, 0)), case.y.shape[2]


def transolver(data: MeshDataset, minutes: float) -> Peer:
    """PhysicsNeMo's, with the settings of its authors' elasticity benchmark."""
    from physicsnemo.models.transolver import Transolver

    d, p, c = sizes(data)
    shape = {"n_layers": 8, "n_hidden": 128, "n_head": 8, "slice_num": 64, "mlp_ratio": 1}
    network = Transolver(p, c, embedding_dim=d, use_te=False, **shape)

    def forward(x: Tensor, parameters: Tensor) -> Tensor:
        return network(parameters[:, None].expand(-1, x.shape[1], -1), embedding=x)

    slow = sum(case.y[..., 0].size for case in data.split("test").cases) > 5_000_000
    options = {"batch": 1, "points": MOST_POINTS, "clip": 0.1, "slow": slow}
    return descend(data, minutes, network, forward, **options)


def deeponet(data: MeshDataset, minutes: float) -> Peer:
    """PINA's, one for each component, with branch and trunk of four layers of 128."""
    from pina.model import DeepONet, FeedForward

    d, p, c = sizes(data)
    columns = list(range(d, d + p)), list(range(d))
    networks = nn.ModuleList(
        DeepONet(*(FeedForward(n, 128, 128, 3, nn.GELU) for n in (p, d)), *columns)
        for _ in range(c)
    )

    def forward(x: Tensor, parameters: Tensor) -> Tensor:
        rows = torch.cat([x, parameters[:, None].expand(-1, x.shape[1], -1)], dim=2).flatten(0, 1)
        return torch.cat([network(rows) for network in networks], dim=1).unflatten(0, x.shape[:2])

    return descend(data, minutes, networks, forward, batch=32, points=64, clip=1.0)


def ezyrb(data: MeshDataset, minutes: float) -> Peer | None:
    """POD of rank up to 128 with the kernel that validates best. It needs one shared mesh."""
    from ezyrb import POD, RBF, Database, ReducedOrderModel

    train = data.split("train")
    if len({case.topology for case in data.cases}) > 1 or len(train) > 10_000:
        return None
    start = time.perf_counter()
    snapshots = [(case, step) for case in train.cases for step in range(len(case.times))]
    table = np.array([inputs(*snapshot) for snapshot in snapshots])
    mean, spread = standardiser(table)
    # Constant and dependent parameters would make the interpolation singular.
    _, singular, axes = np.linalg.svd((table - mean) / spread, full_matrices=False)
    axes = axes[singular > 1e-3 * singular[0]].T
    fields = np.array([case.y[:, step].ravel() for case, step in snapshots], dtype=float)
    database, rank = Database((table - mean) / spread @ axes, fields), min(128, len(fields))

    def fitted(kernel: str) -> Predict:
        rom = ReducedOrderModel(database, POD("svd", rank=rank), RBF(kernel))
        rom.fit()

        def predict(case: Trajectory, step: int) -> Tensor:
            values = rom.predict((inputs(case, step) - mean) / spread @ axes)
            return torch.tensor(np.reshape(values, (len(case.pos), -1)))

        return predict

    quadratic_terms = math.comb(axes.shape[1] + 2, 2)
    kernels = ["thin_plate_spline", "cubic"] + ["quintic"] * (quadratic_terms < len(fields))
    scored = [(errors(p, validation(data)).relative_error, p) for p in map(fitted, kernels)]
    error, best = min(scored, key=lambda pair: pair[0])
    return Peer(best, rank * sum(fields.shape), [(time.perf_counter() - start, error)])
