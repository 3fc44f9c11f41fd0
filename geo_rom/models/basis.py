"""What a basis offers to the DL-ROM."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from geo_rom import quadrature
from geo_rom.models.batch import Sites
from geo_rom.quadrature import Graphs


class Modes(NamedTuple):
    """Basis functions at some sites, as v = W h + b when a last linear layer makes them from h.

    Projection and lifting are linear, so they apply W and b once for each graph, not for each node.
    """

    values: Tensor
    """[n, c, N]; or h, [n, 1, H], where there is a `head`"""
    graphs: Graphs
    head: tuple[Tensor, Tensor] | None = None
    """W as [c, N, H] and b as [c, N]"""

    def dense(self) -> Tensor:
        """The functions themselves, [n, c, N]."""
        if self.head is None:
            return self.values
        matrix, bias = self.head
        flat = torch.addmm(bias.flatten(), self.values[:, 0].to(bias), matrix.flatten(0, 1).T)
        return flat.unflatten(1, bias.shape)

    def lift(self, coefficients: Tensor) -> Tensor:
        """[B, T, c, N] to [n, T, c]."""
        if self.head is None:
            return quadrature.lift(self.values, coefficients, self.graphs)
        matrix, bias = self.head
        folded = torch.einsum("btcn,cnh->btch", coefficients, matrix)
        constant = quadrature.per_node((coefficients * bias).sum(-1), self.graphs, len(self.values))
        return quadrature.lift(self.values, folded, self.graphs) + constant

    def project(self, field: Tensor, weight: Tensor) -> Tensor:
        """[n, T, c] to [B, T, c, N]."""
        moments = quadrature.project(self.values, field, weight, self.graphs)
        if self.head is None:
            return moments
        matrix, bias = self.head
        total = quadrature.integrate(field, weight, self.graphs)
        return torch.einsum("btch,cnh->btcn", moments, matrix) + total[..., None] * bias


class Basis(nn.Module):
    """N functions of position for each component of the field."""

    def modes(self, sites: Sites) -> Modes:
        """The functions at the sites, ready to project and lift."""
        raise NotImplementedError

    def decays(self) -> dict[Tensor, Tensor]:
        """Any weight decay of its own, as a factor for each entry of some weights."""
        return {}

    def forward(self, sites: Sites) -> Tensor:
        """The functions at the sites, [n, c, N]."""
        return self.modes(sites).dense()
