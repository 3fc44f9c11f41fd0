"""Fitting POD with radial-basis interpolation: no loop, and its own choice of rank."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.pod import PODRBF, cubic_weights
from geo_rom.training import pod, scaling
from geo_rom.training.pool import Pool

_MOST_MODES, _MOST_PATTERNS = 256, 512
_NEGLIGIBLE = 0.005
"""Modes are dropped while they hold this share of the squared error of cross-validation."""


@torch.no_grad()
def fit_pod_rbf(sizes: Sizes, pool: Pool, *, modes: int | None = None) -> PODRBF:
    """Without `modes`, it keeps as many as the interpolation can make use of."""
    model, cases = PODRBF(sizes, Architecture(model="pod-rbf", modes=1)), pool.cases
    scaling.fit_field_scaler(model, pool)
    most = min(modes or _MOST_MODES, sum(len(case.times) for case in cases), sizes.shared_sites)
    values, weight, coefficients = pod.decompose(model, pool, most, iterations=1)

    mu, xi = (torch.tensor(np.array([getattr(c, name) for c in cases])) for name in ("mu", "xi"))
    scaling.fit_scaler(model.scaler, torch.cat([mu, xi], dim=1), ranged=False, logarithms=True)
    times = [torch.tensor(case.times) for case in cases]
    model.times = _common_times(times)
    inputs = torch.cat([model.inputs(t[None], mu[[i]], xi[[i]]) for i, t in enumerate(times)])
    rows = coefficients[:, None]
    if len(model.times):
        histories = zip(times, coefficients.split([len(t) for t in times]), strict=True)
        rows = torch.stack(
            [torch.tensordot(cubic_weights(t, model.times), a, 1) for t, a in histories]
        )

    patterns = _principal_rows(rows.flatten(1))
    scores = rows.flatten(1) @ patterns.T
    missed = model.scores.fit(inputs, scores).square().sum(dim=1)
    # The median, because the few cases in the corners are far harder than new ones.
    allowed = max(_NEGLIGIBLE * float(missed.median()), 1e-14 * float(scores[:, 0].square().mean()))
    rank = _enough(scores.square().mean(dim=0), allowed)
    count = most if modes else _enough(rows.square().sum(dim=(1, 2)).mean(dim=0), allowed)
    model.scores.weights = model.scores.weights[:, :rank].clone()
    model.patterns = patterns[:rank].unflatten(1, rows.shape[1:])[..., :count].float().contiguous()
    model.basis.values, model.basis.weight = values[..., :count].contiguous(), weight
    model.architecture = replace(model.architecture, modes=count)
    return model


def _common_times(times: list[Tensor]) -> Tensor:
    """One grid for all cases, or none if some lack more than a step at either end."""
    start, end = min(t[0] for t in times), max(t[-1] for t in times)
    for t in times:
        if len(t) < 2 or t[0] - start > t[1] - t[0] or end - t[-1] > t[-1] - t[-2]:
            return start.new_zeros(0)
    shares = np.linspace(0, 1, max(len(t) for t in times))
    return torch.from_numpy(np.unique(np.quantile(np.concatenate(times), shares, method="nearest")))


def _principal_rows(table: Tensor) -> Tensor:
    """Orthonormal rows that span the table's, the most important first."""
    if len(table) >= table.shape[1]:
        return torch.linalg.eigh(table.T @ table).eigenvectors.T.flip(0)[:_MOST_PATTERNS]
    left = torch.linalg.eigh(table @ table.T).eigenvectors.flip(1)[:, :_MOST_PATTERNS]
    return torch.linalg.qr(table.T @ left).Q.T


def _enough(energies: Tensor, allowed: float) -> int:
    """How many of the leading terms leave at most `allowed` in the rest."""
    return max(1, int((energies.flip(0).cumsum(dim=0) > allowed).sum()))
