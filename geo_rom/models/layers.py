"""Dense networks and the scaling of their inputs."""

from itertools import pairwise

import torch
from torch import Tensor, nn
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
        if self.training and self.training_dtype:
            values = values.to(self.training_dtype)
        for number, layer in enumerate(self.layers):
            assert isinstance(layer, nn.Linear)
            weight, bias = layer.weight.to(values.dtype), layer.bias.to(values.dtype)
            update = functional.gelu(functional.linear(values, weight, bias))
            values = values + update if self.residual and number else update
        return values

    def forward(self, values: Tensor) -> Tensor:
        """[..., inputs] to [..., outputs]."""
        return self.head(self.hidden(values).to(values.dtype))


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
