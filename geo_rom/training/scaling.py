"""Fitting a model's scalers to the training cases."""

import numpy as np
import torch
from torch import Tensor

from geo_rom.geometry.features import emphasis
from geo_rom.models.cga import CGABasis
from geo_rom.models.dlrom import DLROM
from geo_rom.models.layers import Scaler
from geo_rom.models.loss import denominators, field_norms
from geo_rom.models.rom import ROM
from geo_rom.training.pool import Pool
from geo_rom.training.recipe import Recipe

_REFERENCE_SCALE = 10.0


def fit_scalers(model: DLROM, pool: Pool, recipe: Recipe) -> None:
    """Fit the scalers of all inputs."""
    ranged, cases = recipe.scaling == "range", pool.cases
    mu = torch.tensor(np.array([case.mu for case in cases]))
    xi = torch.tensor(np.array([case.xi for case in cases]))
    t = torch.tensor(np.concatenate([case.times for case in cases]))[:, None]
    reduced = model.reduced
    nonlinear = mu[:, reduced.nonlinear]
    gain = 1.0 if ranged else _restraint(torch.cat([nonlinear, xi], dim=1), recipe.restraint)
    fit_scaler(reduced.t_scaler, t, ranged=ranged)
    fit_scaler(reduced.mu_scaler, nonlinear, ranged=ranged, gain=min(1, 3 * gain), logarithms=True)
    fit_scaler(reduced.xi_scaler, xi, ranged=ranged, gain=gain, logarithms=True)
    model.linear_scaler.scale.copy_(
        _or_one(mu[:, list(model.sizes.linear)].square().mean(0).sqrt())
    )
    if isinstance(model.basis, CGABasis):
        # Boundary features tell the basis the shape too, and generalise better than ξ does.
        own = gain**2 if len(model.basis.feature_gain) else gain
        fit_scaler(model.basis.xi_scaler, xi, ranged=ranged, gain=own, logarithms=True)
        _fit_basis(model.basis, pool, ranged)
        if len(model.basis.feature_gain):
            model.basis.shortcut_decay = recipe.shortcut_decay * _sparseness(xi)


def fit_field_scaler(model: ROM, pool: Pool, *, ranged: bool = False) -> None:
    """Scale each component about zero, or about its value nearest zero if it never gets there."""

    def summary(y: np.ndarray) -> np.ndarray:
        values = torch.from_numpy(y).flatten(0, 1).double()
        variance, mean = torch.var_mean(values, dim=0, correction=0)
        return torch.stack([values.amin(dim=0), values.amax(dim=0), mean, variance]).numpy()

    moments = torch.tensor(np.array(pool.gather("y", summary)))
    low, high = moments[:, 0].amin(dim=0), moments[:, 1].amax(dim=0)
    offset = low if ranged else torch.zeros_like(low).clamp(low, high)
    spread = (moments[:, 3] + (moments[:, 2] - offset) ** 2).mean(dim=0).sqrt()
    model.offset.copy_(offset)
    model.scale.copy_(high - low if ranged else spread * (high > low))


def magnitudes(model: ROM, pool: Pool, fields: list[int]) -> Tensor:
    """[snapshots, fields] what the relative loss divides each snapshot's error by."""

    def summary(y: np.ndarray) -> np.ndarray:
        return model.scaled(torch.from_numpy(y).to(model.scale)).square().mean(dim=0).cpu().numpy()

    squares = torch.from_numpy(np.concatenate(pool.gather("y", summary))).to(model.scale)
    return denominators(field_norms(squares, model.scale, fields))


def _fit_basis(basis: CGABasis, pool: Pool, ranged: bool) -> None:
    pool = pool.select(range(0, len(pool), max(1, len(pool) // 64)))
    pos = torch.tensor(np.concatenate(pool.gather("pos", np.asarray)))
    fit_scaler(basis.pos_scaler, pos, ranged=ranged)
    basis.centre.copy_(basis.pos_scaler((pos.amin(dim=0) + pos.amax(dim=0)) / 2))
    if len(basis.feature_gain):
        x = torch.tensor(np.concatenate(pool.gather("x", np.asarray)))
        basis.feature_shift.copy_(x.mean(dim=0))
        # Features are of order one; the floor keeps rounding noise from being magnified.
        basis.feature_gain.copy_(
            torch.tensor(emphasis(pos.shape[1], x.shape[1])) / (x.std(dim=0) + 0.02)
        )
    if len(basis.reference):
        own = (torch.tensor(case.pos) for case in pool.own().cases)
        total = pool.team.sum(sum(own, torch.zeros_like(basis.reference).double()))
        basis.reference.copy_(basis.pos_scaler(total / len(pool)))
        basis.frequencies.mul_(_REFERENCE_SCALE)


def fit_scaler(
    scaler: Scaler, values: Tensor, *, ranged: bool, gain: float = 1.0, logarithms: bool = False
) -> None:
    """Standardise the columns of `values`, or map their ranges to [0, 1]."""
    if not values.shape[1]:
        return
    low, high = values.aminmax(dim=0)
    if logarithms and not ranged:
        # Positive values that span decades, with their median nearer the geometric middle.
        middle = ((low * high).abs().sqrt() + (low + high) / 2) / 2
        crowded = values.median(dim=0).values < middle
        scaler.logarithmic.copy_((low > 0) & (high > 20 * low) & crowded)
    values = scaler.warp(values)
    scaler.shift.copy_(low if ranged else values.mean(dim=0))
    spread = high - low if ranged else values.std(dim=0, correction=0) / gain
    scaler.scale.copy_(_or_one(spread * (high > low)))


def _or_one(scale: Tensor) -> Tensor:
    return torch.where(scale > 0, scale, 1)


def _restraint(parameters: Tensor, wanted: float) -> float:
    """How far to scale parameters down, so that few samples give a smooth dependence on them."""
    if not wanted or not parameters.shape[1]:
        return 1.0
    return float(np.clip(len(parameters) / parameters.shape[1] / wanted, 0.1, 1))


def _sparseness(xi: Tensor) -> float:
    """1 if the geometries are too few for a grid of two values of each parameter; 0 from three."""
    if not xi.shape[1]:
        return 0.0
    return float(np.clip(3 - len(xi.unique(dim=0)) ** (1 / xi.shape[1]), 0, 1))
