"""The paper's two-term loss."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from geo_rom.models.batch import Batch
from geo_rom.models.dlrom import DLROM
from geo_rom.quadrature import integrate, normalise


class DLROMLoss(nn.Module):
    """‖V ψ(φ) − u‖² + λ ‖φ − ψ†(V† u)‖², averaged over snapshots: the paper's equation 5.

    The first norm is in physical units, under a blend of the quadrature weights and equal weights:
    `quadrature_share` is 1 for the equation as printed, and 0 for a mean over nodes.

    `summed` multiplies the first term by the number of nodes, as the paper's experiments do.
    `relative` replaces it by the mean over fields of ‖V ψ(φ) − u‖ / ‖u‖, not squared; `fields`
    gives the components of each.
    """

    def __init__(
        self,
        *,
        latent_weight: float = 1.0,
        quadrature_share: float = 1.0,
        summed: bool = False,
        relative: bool = False,
        fields: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        self.latent_weight = latent_weight
        self.quadrature_share = quadrature_share
        self.summed = summed
        self.relative = relative
        self.fields = fields

    def forward(self, model: DLROM, data: Any) -> Tensor:
        """The loss on a `Batch` of trajectories, or on a PyG batch of snapshots."""
        batch = data if isinstance(data, Batch) else Batch.of(data)
        graphs = batch.sites.graphs
        target = model.scaled(batch.y)
        modes = model.basis.modes(batch.sites)
        latent = model.reduced(batch.t, batch.mu, batch.sites.xi)
        error = modes.lift(model.decode(latent, batch.mu)) - target

        zeta = normalise(batch.node_weight, graphs)
        equal = normalise(torch.ones_like(zeta), graphs)
        weight = torch.lerp(equal, zeta, self.quadrature_share)
        squared = integrate(error.square(), weight, graphs)
        if self.relative:
            magnitude = batch.magnitude
            if magnitude is None:
                squares = integrate(target.square(), weight, graphs)
                magnitude = denominators(field_norms(squares, model.scale, self.fields))
            first = (field_norms(squared, model.scale, self.fields) / magnitude).mean()
        else:
            first = (squared * model.scale**2).sum(dim=-1).mean()
            first = first * len(error) / len(batch.t) if self.summed else first

        if batch.encoded is not None and len(batch.encoded) < batch.t.shape[1]:
            target, latent = (part.index_select(1, batch.encoded) for part in (target, latent))
        encoded = model.encode(modes.project(target, zeta))
        misses = functional.mse_loss(latent, encoded)
        return first.add(misses, alpha=self.latent_weight * latent.shape[-1])


def field_norms(squares: Tensor, scale: Tensor, fields: Sequence[int] | None) -> Tensor:
    """From mean squares [..., c] of scaled components to the norm of each field, [..., fields].

    The components of a field keep their physical proportions; the field as a whole has no unit.
    """
    sizes = list(fields or [len(scale)])
    norms = []
    for part, units in zip(squares.split(sizes, dim=-1), scale.split(sizes), strict=True):
        units = units / units.max().clamp(min=1e-37)
        norms.append(((part * units**2).sum(dim=-1) + 1e-20).sqrt())
    return torch.stack(norms, dim=-1)


def denominators(norms: Tensor) -> Tensor:
    """Norms of scaled fields, raised so that a faint or zero snapshot cannot swamp the rest."""
    return torch.where(norms < 1e-6, 1, norms.clamp(min=0.01))
