import torch
from torch.testing import assert_close

from geo_rom.training.soap import SOAP


def descend(weights, loss, steps, **options):
    optimizer = SOAP(weights, **options)
    for step in range(steps):
        loss(*weights).backward()
        optimizer.prepare(step, 0.1 * (1 - step / steps))
        optimizer.move()
        optimizer.adapt(step)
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


def test_without_rotations_it_is_adamw_with_a_clipped_gradient():
    def loss(a, b):
        return a.sin().sum() * b.square().sum()

    ours, theirs = (
        [torch.ones(shape, dtype=torch.float64, requires_grad=True) for shape in (3, (5, 2))]
        for _ in range(2)
    )
    options = {"betas": (0.9, 0.99), "weight_decay": 0.1}
    descend(ours, loss, 20, rotate=False, clip=4.0, **options)
    adam = torch.optim.AdamW(theirs, eps=1e-10, **options)
    for step in range(20):
        adam.zero_grad()
        loss(*theirs).backward()
        torch.nn.utils.clip_grad_norm_(theirs, 4.0)
        adam.param_groups[0]["lr"] = 0.1 * (1 - step / 20)
        adam.step()
    assert_close(ours, theirs, atol=1e-6, rtol=0)


def test_it_beats_adam_where_the_curvature_is_rotated():
    losses = []
    for rotate in (True, False):
        weights = [torch.zeros(8, 6, dtype=torch.float64, requires_grad=True)]
        losses.append(descend(weights, problem(8, 6), 300, rotate=rotate))
    assert losses[0] < losses[1] / 100


def test_stacked_matrices_move_as_each_would_alone():
    loss = problem(5, 5)
    starts = torch.randn(2, 5, 5, dtype=torch.float64)
    together = [start.clone().requires_grad_() for start in starts]
    descend(together, lambda a, b: loss(a) + loss(b), 10)
    alone = [starts[1].clone().requires_grad_()]
    descend(alone, loss, 10)
    assert_close(together[1], alone[0], atol=1e-3, rtol=0)


def test_a_vector_moves_by_adam_with_nesterovs_momentum_and_its_own_decay():
    ours = torch.tensor([1.0, -2.0], dtype=torch.float64, requires_grad=True)
    more = torch.tensor([0.0, 0.5], dtype=torch.float64)
    weight, mean, square = ours.detach().clone(), 0, 0
    descend([ours], lambda w: w.sin().sum(), 20, weight_decay=0.1, more_decay={ours: more})
    for step in range(20):
        gradient = weight.cos()
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        ahead = (0.9 * mean + 0.1 * gradient) / (1 - 0.9 ** (step + 2))
        move = ahead / (square / (1 - 0.99 ** (step + 1))).sqrt() + (0.1 + more) * weight
        weight = weight - 0.1 * (1 - step / 20) * move
    assert_close(ours, weight)
