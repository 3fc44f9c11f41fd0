"""The form that every model here takes: a basis times coefficients."""

from typing import Any

import torch
from torch import Tensor, nn

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.basis import Basis
from geo_rom.models.batch import sites_of


class ROM(nn.Module):
    """u(x, t; μ, ξ) = offset + scale · Σₙ aₙ(t, μ, ξ) vₙ(x, ξ), for each component."""

    basis: Basis
    offset: Tensor
    scale: Tensor

    def __init__(self, sizes: Sizes, architecture: Architecture) -> None:
        super().__init__()
        self.sizes = sizes
        self.architecture = architecture
        self.register_buffer("offset", torch.zeros(sizes.components))
        self.register_buffer("scale", torch.ones(sizes.components))

    def coefficients(self, t: Tensor, mu: Tensor, xi: Tensor) -> Tensor:
        """[B, T], [B, p] and [B, g] in physical units to a, [B, T, c, N]."""
        raise NotImplementedError

    def count_weights(self) -> int:
        """How many fitted numbers a prediction uses."""
        raise NotImplementedError

    def scaled(self, field: Tensor) -> Tensor:
        """A field [..., c] in the units of the basis. A constant component becomes zero."""
        return (field - self.offset) / torch.where(self.scale > 0, self.scale, 1)

    def forward(self, data: Any) -> Tensor:
        """The field [n, c] in physical units, for a PyG snapshot or a batch of them."""
        coefficients = self.coefficients(data.t, data.mu, data.xi)
        return self.offset + self.scale * self.basis.modes(sites_of(data)).lift(coefficients)[:, 0]
