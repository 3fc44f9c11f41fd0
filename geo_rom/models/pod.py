"""The POD basis, and the model that interpolates its coefficients by radial basis functions."""

import torch
from torch import Tensor

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.basis import Basis, Modes
from geo_rom.models.batch import Sites
from geo_rom.models.layers import Scaler
from geo_rom.models.rbf import RadialBasis, Resizable
from geo_rom.models.rom import ROM


class PODBasis(Basis):
    """A table of modes on the mesh that all cases share, orthonormal under its mean weights."""

    values: Tensor
    """[sites, c, N]"""
    weight: Tensor
    """[sites], summing to one."""

    def __init__(self, sizes: Sizes, architecture: Architecture) -> None:
        super().__init__()
        shape = sizes.components, architecture.modes
        self.register_buffer("values", torch.zeros(sizes.shared_sites, *shape))
        self.register_buffer("weight", torch.zeros(sizes.shared_sites))

    def modes(self, sites: Sites) -> Modes:
        """The rows `sites.node`. Without node numbers, each graph must be the whole mesh."""
        if sites.node is not None:
            return Modes(self.values.index_select(0, sites.node), sites.graphs)
        if len(sites.pos) != len(sites.xi) * len(self.values):
            raise ValueError("A POD basis needs whole meshes, or each site's `node` number.")
        return Modes(self.values.repeat(len(sites.xi), 1, 1), sites.graphs)


class PODRBF(Resizable, ROM):
    """a(t, μ, ξ) = Σᵣ sᵣ(μ, ξ) Pᵣ(t): scores s by radial basis functions, of a few patterns P.

    A pattern is cubic between the `times`. Where there are none, time is one more input of s.
    """

    basis: PODBasis
    times: Tensor
    """[steps], or empty."""
    patterns: Tensor
    """[R, steps or 1, c, N]"""

    def __init__(self, sizes: Sizes, architecture: Architecture) -> None:
        super().__init__(sizes, architecture)
        self.basis = PODBasis(sizes, architecture)
        self.scaler = Scaler(sizes.physical + sizes.geometric)
        self.scores = RadialBasis()
        self.register_buffer("times", torch.zeros(0, dtype=torch.float64))
        self.register_buffer("patterns", torch.zeros(0))

    def inputs(self, t: Tensor, mu: Tensor, xi: Tensor) -> Tensor:
        """What the scores depend on: one row for each case, or else for each case and time."""
        parameters = self.scaler(torch.cat([mu, xi], dim=1))
        if len(self.times):
            return parameters
        repeated = parameters[:, None].expand(-1, t.shape[1], -1)
        return torch.cat([repeated, t[..., None].to(repeated)], dim=2).flatten(0, 1)

    def coefficients(self, t: Tensor, mu: Tensor, xi: Tensor) -> Tensor:
        """Times outside those of training count as the nearest of them."""
        scores = self.scores(self.inputs(t, mu, xi)).to(self.patterns.dtype)
        flat = scores @ self.patterns.flatten(1)
        shape = self.patterns.shape[1:]
        if not len(self.times):
            return flat.reshape(t.shape[0], t.shape[1], *shape[1:])
        t = t.double().maximum(self.times[0]).minimum(self.times[-1])
        steps = flat.reshape(t.shape[0], shape[0], shape[1] * shape[2])
        return (cubic_weights(self.times, t).to(flat.dtype) @ steps).unflatten(2, shape[1:])

    def count_weights(self) -> int:
        """The modes, the patterns and the interpolant."""
        parts = self.basis.values, self.patterns, self.scores.weights, self.scores.centres
        return sum(part.numel() for part in parts)


def cubic_weights(grid: Tensor, t: Tensor) -> Tensor:
    """[..., steps] weights that give, at times t [...], the cubic through four steps around."""
    order = min(4, len(grid))
    first = ((t[..., None] >= grid).sum(dim=-1) - order // 2).clamp(0, len(grid) - order)
    steps = first[..., None] + torch.arange(order, device=t.device)
    knots = grid[steps]
    weights = torch.ones_like(knots)
    for shift in range(1, order):
        other = knots.roll(shift, dims=-1)
        weights = weights * (t[..., None] - other) / (knots - other)
    return t.new_zeros(*t.shape, len(grid)).scatter(-1, steps, weights)
