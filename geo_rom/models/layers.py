"""Dense networks and the scaling of their inputs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional


class Dense(nn.Module):
    """The paper's Dense(width, depth): `depth` linear layers with GELU between them.

    With `residual` it is RDense, which adds each middle layer's activated output to its input.
    In training mode all layers but the last compute in `training_dtype`, if that is set.
    """

    def __init__(
        self, inputs: int, outputs: int, width: int, depth: int, *, residual: bool = False
    ) -> None:
        super().__init__()
        sizes = [inputs, *[width] * (depth - 1)]
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(sizes))
        self.head = nn.Linear(sizes[-1], outputs)
        self.residual = residual
        self.training_dtype: torch.dtype | None = None

    def hidden(self, values: Tensor) -> Tensor:
        """The input of the last layer."""
        weights = list(self.layers.parameters())
        if self.training and self.training_dtype and weights:
            hidden: Tensor = _Layers.apply(values.to(self.training_dtype), self.residual, *weights)
            return hidden
        return _layers(values, self.residual, weights)

    def forward(self, values: Tensor) -> Tensor:
        """[..., inputs] to [..., outputs]."""
        return self.head(self.hidden(values).to(values.dtype))


def _layers(
    values: Tensor, residual: bool, weights: Sequence[Tensor], tape: list[Tensor] | None = None
) -> Tensor:
    """Matrices and biases alternate. `tape` gets each layer's input, matrix and sums."""
    for number in range(0, len(weights), 2):
        matrix, bias = (part.to(values.dtype) for part in weights[number : number + 2])
        sums = functional.linear(values, matrix, bias)
        if tape is not None:
            tape += values, matrix, sums
        update = functional.gelu(sums)
        values = update.add_(values) if residual and number else update
    return values


class _Layers(torch.autograd.Function):
    """`_layers` on rows, with the residual sums of the gradient made inside the matrix products."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, residual: bool, *weights: Tensor) -> Tensor:
        tape: list[Tensor] = []
        values, ctx.residual = _layers(values, residual, weights, tape), residual
        ctx.save_for_backward(*tape)
        return values

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        tape, gradients = list(ctx.saved_tensors), list[Tensor]()
        gradient = gradient.clone(memory_format=torch.contiguous_format)
        while tape:
            sums, matrix, values = tape.pop(), tape.pop(), tape.pop()
            inner = torch.ops.aten.gelu_backward(gradient, sums)
            gradients[:0] = inner.T @ values, inner.sum(dim=0)
            if tape:
                gradient.addmm_(inner, matrix, beta=int(ctx.residual))
        return inner @ matrix if ctx.needs_input_grad[0] else None, None, *gradients


class Scaler(nn.Module):
    """(v − shift) / scale for each column, of log v for the columns marked logarithmic."""

    shift: Tensor
    scale: Tensor
    logarithmic: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        # Double precision: a millimetre part may sit at map coordinates.
        self.register_buffer("shift", torch.zeros(columns, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(columns, dtype=torch.float64))
        self.register_buffer("logarithmic", torch.zeros(columns, dtype=torch.bool))

    def warp(self, values: Tensor) -> Tensor:
        """The values that are shifted and scaled."""
        return torch.where(self.logarithmic, values.clamp(min=1e-37).log(), values)

    def forward(self, values: Tensor) -> Tensor:
        """[..., columns] in physical units to the same shape, of order one."""
        return (self.warp(values) - self.shift) / self.scale
