"""The paper's error measures, accumulated snapshot by snapshot in double precision."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor


@dataclass(frozen=True)
class Errors:
    """Errors in physical units, over all components of all fields unless it is one of `fields`."""

    relative_error: float
    """E_R: the mean over snapshots of ‖u − û‖ / ‖u‖, with every node counted alike."""
    global_error: float
    """E: one ratio, of norms over all snapshots."""
    weighted_error: float
    """E_R with the norms taken under the quadrature weights."""
    max_error: float
    """The largest |u − û| of any component at any node."""
    snapshots: int
    zero_snapshots: int
    """Snapshots that are zero everywhere. The two means leave them out."""
    fields: dict[str, "Errors"] = field(default_factory=dict)
    coverage: float | None = None
    """The share of values inside the model's error band, if it has one."""


def error_sums(prediction: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """[5, T, c] from [n, T, c]: Σe², Σu², Σwe², Σwu² and max |e|. See `merge_sums`."""
    truth = truth.double()
    error = prediction - truth
    weights = torch.stack([torch.ones_like(weight), weight]).double()
    errors, norms = (torch.tensordot(weights, part.square(), dims=1) for part in (error, truth))
    return torch.stack([errors[0], norms[0], errors[1], norms[1], error.abs().amax(dim=0)])


def merge_sums(parts: list[Tensor]) -> Tensor:
    """The sums of a mesh from those of its parts."""
    stacked = torch.stack(parts)
    return torch.cat([stacked[:, :4].sum(dim=0), stacked[:, 4:].amax(dim=0)])


def relative_errors(sums: Tensor) -> Tensor:
    """[T] each snapshot's ‖u − û‖ / ‖u‖, NaN where u is zero."""
    error, norm = sums[:2].sum(dim=-1)
    return torch.where(norm > 0, error / norm, math.nan).sqrt()


def summarise(sums: Tensor, fields: dict[str, int] | None = None) -> Errors:
    """The measures from [5, snapshots, c] sums. A ratio with nothing to divide by is NaN."""
    error, norm = sums[:2].sum(dim=(1, 2)).tolist()
    parts = sums.split(list(fields.values()), dim=-1) if fields else ()
    zero = sums[1].sum(dim=-1) == 0
    return Errors(
        relative_error=float(relative_errors(sums)[~zero].mean()),
        global_error=math.sqrt(error / norm) if norm else math.nan,
        weighted_error=float(relative_errors(sums[2:])[~zero].mean()),
        max_error=float(sums[4].max()),
        snapshots=sums.shape[1],
        zero_snapshots=int(zero.sum()),
        fields={name: summarise(part) for name, part in zip(fields or {}, parts, strict=True)},
    )
