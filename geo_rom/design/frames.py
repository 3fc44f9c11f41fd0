"""One geometry as tensors, with the quadrature of its domain, its patches and its probes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain
from geo_rom.geometry.features import BoundaryFeatures
from geo_rom.geometry.stencils import CloudStencils, MeshStencils
from geo_rom.models.batch import Sites
from geo_rom.surrogate import Surrogate


class OutsideError(InputError):
    """A probe lies outside the geometry."""


class Support(NamedTuple):
    """Distinct sites [m], and their weights [m] in a sum."""

    rows: np.ndarray
    weight: Tensor


@dataclass(eq=False)
class Frame:
    """A domain's `nodes`, `pos` and `weight` in float64, and its basis [rows, c, N] at sites."""

    domain: Domain
    nodes: Tensor
    pos: Tensor
    weight: Tensor
    basis: Callable[[np.ndarray], Tensor]

    @classmethod
    def fixed(cls, rom: Surrogate, mesh: Any, xi: Tensor) -> Self:
        """On a mesh, or with None on the one that the model carries, just as `predict` has it."""
        from geo_rom.surrogate.bound import BoundSurrogate

        named = dict(zip(rom.record.schema.geometric, xi.tolist(), strict=True))
        bound = BoundSurrogate(rom, mesh, named)
        domain = bound.domain
        arrays = domain.nodes, domain.pos, domain.weight
        nodes, pos, weight = map(torch.tensor, arrays)
        return cls(domain, nodes, pos, weight, bound.basis)

    @classmethod
    def moving(cls, rom: Surrogate, xi: Tensor) -> Self:
        """On the carried mesh, differentiable in ξ. The networks must be in float64."""
        assert rom.shape is not None
        domain = rom.shape.domain(xi.detach().numpy())
        nodes, pos = rom.shape.nodes(xi), rom.shape.pos(xi)

        def basis(rows: np.ndarray) -> Tensor:
            x = pos.new_zeros(len(rows), 0)
            if rom.reads_boundary:
                x = BoundaryFeatures(domain, rom.record.schema.patches, nodes=nodes)(pos[rows])
            node = torch.from_numpy(np.cumsum(domain.weight > 0)[rows] - 1)
            return rom.basis(Sites(pos[rows], x, xi[None], node=node))

        return cls(domain, nodes, pos, rom.shape.weight(xi), basis)

    def whole(self) -> Support:
        """The quadrature of the domain."""
        return Support(self._live, self.weight[self._live])

    def patch(self, name: str) -> Support:
        """The quadrature of a boundary patch. With cell data, a facet has its cell's value."""
        domain = self.domain
        if name not in domain.patches:
            raise InputError(f"The mesh has no patch {name}. Label it as the training meshes are.")
        facets = domain.facets[domain.facet_patch == domain.patches.index(name)]
        edges = self.nodes[facets[:, 1:]] - self.nodes[facets[:, :1]]
        measure = (edges @ edges.mT).det().clamp(min=1e-300).sqrt() / math.factorial(edges.shape[1])
        if domain.location == "cell":
            facets = self._live[self._stencils.place(domain.nodes[facets].mean(axis=1))[0]][:, None]
        return _merged(facets, (measure[:, None] / facets.shape[1]).expand(facets.shape))

    def probe(self, point: tuple[float, ...]) -> Support:
        """Linear interpolation: in the simplex for point data, and else by a local plane fit."""
        target = np.array(point)[list(self.domain.axes) if len(point) == 3 else slice(None)]
        stencils = self._stencils
        home, far, _ = stencils.place(target[None])
        if far[0]:
            raise OutsideError(f"The probe at {point} lies outside the geometry. Move it inside.")
        if isinstance(stencils, MeshStencils) and stencils.at_corners:
            rows = self.domain.simplices[stencils.locator(target[None]).simplex[0]]
        else:
            around = stencils.around(home)[0]
            rows = self._live[around[around >= 0]]
        arms = self.pos[rows] - torch.from_numpy(target)
        squares = arms.square().sum(dim=1)
        pull = (squares / squares.max().clamp(min=1e-300) + 1e-3) ** -2
        pull = pull / pull.sum()
        centre, root = pull @ arms, pull.sqrt()
        slope = torch.linalg.pinv(root[:, None] * (arms - centre), rtol=1e-8) * root
        return _merged(rows, pull - centre @ slope)

    @cached_property
    def _live(self) -> np.ndarray:
        return np.flatnonzero(self.domain.weight > 0)

    @cached_property
    def _stencils(self) -> CloudStencils:
        return MeshStencils(self.domain) if self.domain.dimension else CloudStencils(self.domain)


def _merged(sites: np.ndarray, weights: Tensor) -> Support:
    rows, which = np.unique(sites.ravel(), return_inverse=True)
    total = weights.new_zeros(len(rows)).index_add(0, torch.from_numpy(which), weights.flatten())
    return Support(rows, total)
