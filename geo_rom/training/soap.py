"""SOAP (Vyas et al., 2024): Adam in the eigenbases of each matrix's gradient covariances.

Networks here are small, so a step costs more in calls than in arithmetic. Matrices of one shape are
therefore stacked, all other weights share one vector, and the momentum stays rotated.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor


class SOAP(torch.optim.Optimizer):
    """`refresh` is the number of steps between new eigenbases; `dtype` that of the rotations."""

    def __init__(
        self,
        weights: Iterable[Tensor],
        *,
        lr: float = 3e-3,
        betas: tuple[float, float] = (0.95, 0.99),
        weight_decay: float = 0.01,
        refresh: int = 40,
        dtype: torch.dtype | None = None,
    ) -> None:
        stacks = defaultdict(list)
        for weight in weights:
            stacks[_matrix_shape(weight)].append(weight)
        defaults = {"lr": lr, "betas": betas, "weight_decay": weight_decay, "step": 0}
        super().__init__([{"params": stack} for stack in stacks.values()], defaults)
        self.refresh, self.dtype = refresh, dtype
        self._rotations: dict[int, list[Tensor]] = {}

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        """Move the weights along their gradients, which all must have."""
        for number, group in enumerate(self.param_groups):
            weights, state = group["params"], self.state[group["params"][0]]
            group["step"] += 1
            gradient = torch.cat([weight.grad.flatten() for weight in weights])
            if shape := _matrix_shape(weights[0]):
                gradient = gradient.view(-1, *shape).to(self.dtype or gradient.dtype)
                self._track(gradient, state, group, number)
                left, right = self._rotations[number]
                direction = _adam((left.mT @ gradient @ right).to(weights[0].dtype), state, group)
                direction = (left @ direction.to(left.dtype) @ right.mT).to(direction.dtype)
            else:
                direction = _adam(gradient, state, group)
            parts = direction.flatten().split([weight.numel() for weight in weights])
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            moves = [part.view_as(weight) for part, weight in zip(parts, weights, strict=True)]
            torch._foreach_add_(weights, moves, alpha=-group["lr"])

    def _track(self, gradient: Tensor, state: dict, group: dict, number: int) -> None:
        """Average G Gᵀ and Gᵀ G, and follow their eigenvectors."""
        step, dtype = group["step"], group["params"][0].dtype
        if step % _STEPS_A_SAMPLE == 1 or step < self.refresh:
            exact = gradient.to(dtype)
            for side, product in (("left", exact @ exact.mT), ("right", exact.mT @ exact)):
                covariance = state.setdefault(f"{side} covariance", torch.zeros_like(product))
                covariance.lerp_(product, 1 - group["betas"][1] ** _STEPS_A_SAMPLE)
        if step == 1:
            for side in ("left", "right"):
                vectors = torch.linalg.eigh(state[f"{side} covariance"].double()).eigenvectors
                state[side] = vectors.flip(-1).to(dtype)
        elif step % self.refresh == 0 or step in (4, 8, 16):
            _refresh(state)
            self._rotations.pop(number, None)
        if number not in self._rotations:
            self._rotations[number] = [state[side].to(gradient.dtype) for side in ("left", "right")]


_STEPS_A_SAMPLE = 2


def _matrix_shape(weight: Tensor) -> tuple[int, ...]:
    """Rows and columns, or nothing for a weight that gets plain Adam."""
    shape = (len(weight), weight[0].numel()) if weight.ndim > 1 else ()
    return shape if shape and max(shape) <= 1024 else ()


def _adam(gradient: Tensor, state: dict, group: dict) -> Tensor:
    (first, second), step = group["betas"], group["step"]
    if step == 1:
        state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    state["mean"].lerp_(gradient, 1 - first)
    state["square"].mul_(second).addcmul_(gradient, gradient, value=1 - second)
    correction = (1 - second**step) ** 0.5 / (1 - first**step)
    return (state["mean"] / state["square"].sqrt().add_(1e-10)).mul_(correction)


def _refresh(state: dict) -> None:
    """One step of subspace iteration on each side, carrying Adam's moments along."""
    mean = state["left"] @ state["mean"] @ state["right"].mT
    for side, axis in (("left", -1), ("right", -2)):
        images = state[f"{side} covariance"] @ state[side]
        order = (state[side] * images).sum(dim=1).argsort(dim=1, descending=True, stable=True)
        state[side] = torch.linalg.qr(images.take_along_dim(order[:, None], dim=2)).Q.contiguous()
        state["square"] = state["square"].take_along_dim(order.unsqueeze(axis), dim=-3 - axis)
    state["mean"] = state["left"].mT @ mean @ state["right"]
