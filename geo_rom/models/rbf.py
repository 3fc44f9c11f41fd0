"""Radial-basis interpolation, with its kernel chosen by leave-one-out cross-validation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import ceil, comb
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_TRIAL_ROWS, _SELECTION_ROWS, _MOST_CENTRES = 250, 1000, 4000
_MOST_STRETCHED = 16
"""With more inputs than this, all keep one length scale."""
_CUBIC = (1.5, 0, 1)
_KERNELS = [(0.5, 0, 0), (0.5, 0, 1), _CUBIC, (2.5, 0, 2), (3.5, 0, 3)] + [
    (0.5, width, degree) for width in (0.25, 0.5, 1, 2) for degree in (0, 1)
]
"""Power, width and the tail's degree: linear, cubic, quintic, septic, and multiquadrics."""


class Resizable(nn.Module):
    """A module whose own buffers take their shapes from the state that it loads."""

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        for name, buffer in list(self.named_buffers(recurse=False)):
            if prefix + name in state:
                setattr(self, name, buffer.new_empty(state[prefix + name].shape))
        super()._load_from_state_dict(state, prefix, *rest)


@dataclass(frozen=True)
class _Choice:
    gain: Tensor
    power: float = 0.5
    width: float = 0.0
    degree: int = 0
    smoothing: float = 1e-13


class RadialBasis(Resizable):
    """f(x) = Σₖ wₖ (|z − zₖ|² + width²)^power + a polynomial of z, where z = (x − shift) · gain.

    Width zero gives the polyharmonic splines, and power ½ the multiquadrics. All is in float64.
    """

    shift: Tensor
    gain: Tensor
    kernel: Tensor
    """Power and width."""
    centres: Tensor
    monomials: Tensor
    """[terms, 3] the factors of each term of the polynomial, as indices into (1, z₁, z₂ …)."""
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("shift", "gain", "kernel", "centres", "weights"):
            self.register_buffer(name, torch.zeros(0, dtype=torch.float64))
        self.register_buffer("monomials", torch.zeros(0, 3, dtype=torch.int64))

    def forward(self, x: Tensor) -> Tensor:
        """[B, p] to [B, m]."""
        z = (_padded(x.double()) - self.shift) * self.gain
        columns = [_radial(z, self.centres, self.kernel), _polynomials(z, self.monomials)]
        return torch.cat(columns, dim=1) @ self.weights

    @torch.no_grad()
    def fit(self, x: Tensor, y: Tensor) -> Tensor:
        """Fit to x [B, p] and y [B, m], and return the leave-one-out residuals [rows, m].

        Rows with equal x are averaged, and left out together. The kernel, its smoothing and a
        length scale for each input are chosen on at most 1,000 distinct rows: the residuals are
        those of these rows and their repeats, in their order in x. At most 4,000 become centres.
        """
        x, y = _padded(x.double()), y.double()
        self.shift = x.mean(dim=0)
        varies = x.amax(dim=0) - x.amin(dim=0) > 1e-12 * x.abs().amax(dim=0)
        gain = torch.where(varies, 1 / x.std(dim=0, correction=0), 0) / x.shape[1] ** 0.5
        x = x - self.shift
        group = torch.unique((x * gain).round(decimals=7), dim=0, return_inverse=True)[1]
        group = torch.from_numpy(np.random.default_rng(0).permutation(int(group.max()) + 1))[group]
        counts = group.bincount()[:, None]
        sites, means = (v.new_zeros(len(counts), v.shape[1]).index_add(0, group, v) for v in (x, y))
        sites, means = (sites / counts)[:_MOST_CENTRES], (means / counts)[:_MOST_CENTRES]

        choice, residuals = _Choice(gain), torch.zeros_like(means)
        if len(sites) > 1:
            choice, residuals = _choose(sites[:_SELECTION_ROWS], means[:_SELECTION_ROWS], gain)
        self.gain, self.centres = choice.gain, sites * choice.gain
        self.kernel = x.new_tensor([choice.power, choice.width])
        self.monomials = _monomials(x.shape[1], choice.degree)
        matrix, to_monomials = _system(sites, choice)
        right = nn.functional.pad(means, (0, 0, 0, len(matrix) - len(sites)))
        radial, tail = torch.linalg.solve(matrix, right).tensor_split([len(sites)])
        self.weights = torch.cat([radial, to_monomials @ tail])
        judged = group < len(residuals)
        return y[judged] - (means[: len(residuals)] - residuals)[group[judged]]


def _padded(x: Tensor) -> Tensor:
    return x if x.shape[1] else x.new_zeros(x.shape[0], 1)


def _radial(z: Tensor, centres: Tensor, kernel: Tensor) -> Tensor:
    squares = (z * z).sum(dim=1, keepdim=True) + (centres * centres).sum(dim=1) - 2 * z @ centres.T
    # The floor keeps the gradient finite at a centre, and hides the rounding of the line above.
    return ((squares + (kernel[1] ** 2 + 1e-11)).log() * kernel[0]).exp()


def _polynomials(z: Tensor, monomials: Tensor) -> Tensor:
    factors = torch.cat([torch.ones_like(z[:, :1]), z], dim=1)
    first, second, third = (factors.index_select(1, column) for column in monomials.unbind(dim=1))
    return first * second * third


def _monomials(inputs: int, degree: int) -> Tensor:
    terms = combinations_with_replacement(range(inputs + 1), degree)
    return torch.tensor([[*term, 0, 0, 0][:3] for term in terms])


def _system(x: Tensor, choice: _Choice) -> tuple[Tensor, Tensor]:
    """The saddle-point matrix, with an orthogonal tail, and the map from that to the monomials."""
    z = x * choice.gain
    radial = _radial(z, z, z.new_tensor([choice.power, choice.width]))
    size = radial.mean()
    radial.diagonal().add_((-1) ** ceil(choice.power) * choice.smoothing * size)
    terms = _polynomials(z, _monomials(x.shape[1], choice.degree))
    norms = terms.norm(dim=0).clamp(min=1e-30)
    left, values, right = torch.linalg.svd(terms / norms, full_matrices=False)
    keep = values > 1e-6 * values[0]
    tail = left[:, keep] * size
    matrix = torch.block_diag(radial, tail.new_zeros(tail.shape[1], tail.shape[1]))
    matrix[: len(z), len(z) :], matrix[len(z) :, : len(z)] = tail, tail.T
    return matrix, right[keep].T / values[keep] * size / norms[:, None]


def _left_out(x: Tensor, y: Tensor, choice: _Choice) -> Tensor:
    """Rippa's formula: row i's residual is (A⁻¹y)ᵢ / (A⁻¹)ᵢᵢ. Infinite if there is none."""
    count = len(x)
    if choice.degree < 2 or comb(x.shape[1] + choice.degree, choice.degree) <= 0.7 * count:
        matrix, _ = _system(x, choice)
        tail = matrix[:count, count:]
        leverage = tail.square().sum(dim=1) / tail[:, 0].square().sum()
        if leverage.max() < 1 - 1e-9:
            inverse = torch.linalg.inv_ex(matrix).inverse[:count, :count]
            return (inverse @ y / inverse.diagonal()[:, None]).nan_to_num(torch.inf, torch.inf)
    return torch.full_like(y, torch.inf)


def _choose(x: Tensor, y: Tensor, gain: Tensor) -> tuple[_Choice, Tensor]:
    """Search widely on a few rows, then let the finalists compete on all."""
    targets = y[:_TRIAL_ROWS]
    if y.shape[1] > len(targets):  # Rotating the outputs changes no norm.
        targets = torch.linalg.qr(targets.T, mode="r").R.T

    def ranked(choices: Iterable[_Choice]) -> list[tuple[float, _Choice]]:
        scored = ((_score(_left_out(x[:_TRIAL_ROWS], targets, c)), c) for c in choices)
        return sorted(scored, key=lambda pair: pair[0])

    kernels = ranked(_Choice(gain, *kernel) for kernel in _KERNELS)
    score, best = kernels[0]
    inputs = gain.nonzero().flatten().tolist()
    if 1 < len(inputs) <= min(_MOST_STRETCHED, len(x) / 8):
        for factor in (2, 2, 1.4):
            for column in inputs:
                unit, stretch = torch.arange(len(gain)) == column, (best.gain / gain).nan_to_num()
                stretches = (stretch * torch.where(unit, f, 1) for f in (factor, 1 / factor))
                gains = (gain * s / s[inputs].square().mean().sqrt() for s in stretches)
                new, trial = ranked(replace(best, gain=g) for g in gains)[0]
                if new < 0.97 * score:
                    score, best = new, trial
        kernels = ranked(_Choice(best.gain, *kernel) for kernel in _KERNELS)
    bases = kernels[0][1], _Choice(best.gain, *_CUBIC)
    smoothed = ranked(replace(c, smoothing=s) for c in bases for s in (1e-8, 1e-5, 1e-3, 1e-2, 0.1))
    finalists = [choice for _, choice in [*kernels[:3], smoothed[0]]]
    return min(((c, _left_out(x, y, c)) for c in finalists), key=lambda pair: _score(pair[1]))


def _score(residuals: Tensor) -> float:
    return float(residuals.norm(dim=1).mean())
