"""What the networks read."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from geo_rom.quadrature import Graphs


class Sites(NamedTuple):
    """The n points of B geometries at which a basis is evaluated."""

    pos: Tensor
    """[n, d]"""
    x: Tensor
    """[n, f] boundary features"""
    xi: Tensor
    """[B, g] geometric parameters"""
    graphs: Graphs = 1
    node: Tensor | None = None
    """[n] each point's number in the mesh that all cases share, for the bases that use one"""


@dataclass(frozen=True)
class Batch:
    """B cases, each with T time steps at the same sites."""

    sites: Sites
    t: Tensor
    """[B, T]"""
    mu: Tensor
    """[B, p] physical parameters"""
    y: Tensor
    """[n, T, c]"""
    node_weight: Tensor
    """[n]"""
    magnitude: Tensor | None = None
    """[B, T, fields] root mean square of each whole snapshot, where the sites are only a sample"""
    encoded: Tensor | None = None
    """The steps, a random few of the T, that stand for all in the latent term"""

    @classmethod
    def of(cls, data: Any) -> Self:
        """View a PyG snapshot, or a batch of them, as trajectories of one step."""
        return cls(sites_of(data), data.t, data.mu, data.y[:, None], data.node_weight)

    def to(self, device: torch.device) -> Self:
        """The same batch on a device."""

        def move(value: Any) -> Any:
            return value.to(device, non_blocking=True) if isinstance(value, Tensor) else value

        rest = (self.t, self.mu, self.y, self.node_weight, self.magnitude, self.encoded)
        return type(self)(Sites(*map(move, self.sites)), *map(move, rest))


def sites_of(data: Any) -> Sites:
    """The sites of a PyG snapshot, or of a batch of them."""
    return Sites(data.pos, data.x, data.xi, getattr(data, "ptr", 1))
