import torch
from torch.testing import assert_close

from geo_rom.training.soap import SOAP


def descend(optimizer, weights, loss, steps):
    for step in range(steps):
        optimizer.zero_grad()
        loss(*weights).backward()
        for group in optimizer.param_groups:
            group["lr"] = 0.1 * (1 - step / steps)
        optimizer.step()
    return loss(*weights).item()


def problem(*shape):
    """A least-squares problem whose curvature spans six decades, along no coordinate axis."""
    torch.manual_seed(0)
    left, right = (
        torch.logspace(0, -1.5, n).double()[:, None] * torch.linalg.qr(torch.randn(n, n).double()).Q
        for n in shape
    )
    target = torch.randn(shape).double()
    return lambda weight: (left @ (weight - target) @ right.T).square().sum()


def test_vectors_follow_adamw():
    results = []
    for kind in (SOAP, torch.optim.AdamW):
        weights = [torch.ones(n, dtype=torch.float64, requires_grad=True) for n in (3, 5)]
        optimizer = kind(weights, betas=(0.9, 0.99), weight_decay=0.1)
        descend(optimizer, weights, lambda a, b: a.sin().sum() * b.square().sum(), 20)
        results.append(weights)
    assert_close(*results, atol=1e-6, rtol=0)


def test_it_beats_adam_where_the_curvature_is_rotated():
    losses = []
    for kind in (SOAP, torch.optim.AdamW):
        weights = [torch.zeros(8, 6, dtype=torch.float64, requires_grad=True)]
        losses.append(descend(kind(weights, weight_decay=0), weights, problem(8, 6), 300))
    assert losses[0] < losses[1] / 100


def test_stacked_matrices_move_as_each_would_alone():
    loss = problem(5, 5)
    starts = torch.randn(2, 5, 5, dtype=torch.float64)
    together = [start.clone().requires_grad_() for start in starts]
    descend(SOAP(together), together, lambda a, b: loss(a) + loss(b), 10)
    alone = [starts[1].clone().requires_grad_()]
    descend(SOAP(alone), alone, loss, 10)
    assert_close(together[1], alone[0], atol=1e-3, rtol=0)
