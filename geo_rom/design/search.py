"""Searching the trained ranges: for the best design, or the one that explains some readings."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import Tensor

from geo_rom.design.descent import Descent
from geo_rom.design.quantities import Wanted
from geo_rom.design.space import Bounds, Space
from geo_rom.design.study import Study
from geo_rom.errors import InputError
from geo_rom.surrogate import Surrogate

Constraint = str | tuple[Wanted, str, float]
"""Text such as "max(stress) <= 300", or its three parts. The relations are <=, >= and ==."""


@dataclass(frozen=True, kw_only=True)
class Optimum:
    """The best design that a search found."""

    parameters: dict[str, float]
    value: float
    """The objective; for sensors, the root mean square of the misfits, each over its sigma."""
    quantities: dict[str, float]
    """The objective and the constrained quantities, or what each sensor would read."""
    feasible: bool
    """Whether it meets the constraints. If no design did, this one came nearest."""
    converged: bool
    """Whether the optimiser came to rest before its evaluations ran out."""
    evaluations: int
    method: str
    deviations: dict[str, float] | None = None
    """Each fitted parameter's standard error, for sensors with a sigma and with gradients."""


def optimize(
    rom: Surrogate,
    objective: Wanted,
    *,
    maximize: bool = False,
    constraints: Sequence[Constraint] = (),
    mesh: Any = None,
    fixed: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    box: bool = False,
    evaluations: int = 400,
    seed: int = 0,
    progress: bool = False,
) -> Optimum:
    """Minimise or maximise a quantity. `mesh` is as for `Study`, and the next three for `Space`."""
    parts = [_constraint(one) for one in constraints]
    study = Study(rom, [objective, *(part[0] for part in parts)], mesh, exact=True)
    limits = [(number, *part[1:]) for number, part in enumerate(parts, start=1)]
    sign = -1 if maximize else 1
    descent = Descent(study, Space(rom.record, fixed, bounds, box), lambda q: sign * q[0], limits)
    return _found(descent, evaluations, seed, progress, lambda values: values[0])


def fit_sensors(
    rom: Surrogate,
    sensors: Sequence[Wanted],
    readings: Any,
    *,
    sigma: Any = None,
    mesh: Any = None,
    fixed: Mapping[str, float] | None = None,
    bounds: Bounds | None = None,
    box: bool = False,
    evaluations: int = 400,
    seed: int = 0,
    progress: bool = False,
) -> Optimum:
    """The parameters that minimise Σ ((sensor − reading) / sigma)². Options are `optimize`'s."""
    readings, noise = np.array(readings, float), np.array(1 if sigma is None else sigma, float)
    if readings.shape != (len(sensors),) or noise.shape not in ((), readings.shape):
        raise InputError(f"Give one reading for each of the {len(sensors)} sensors, and its sigma.")
    if not (np.isfinite(readings).all() and np.isfinite(noise).all() and (noise > 0).all()):
        raise InputError("Readings must be finite numbers, and each sigma above zero.")

    def misfit(values: Tensor) -> Tensor:
        return ((values - values.new_tensor(readings)) / values.new_tensor(noise)).square().mean()

    def typical(values: np.ndarray) -> float:
        return np.sqrt(np.mean(((values - readings) / noise) ** 2))

    space = Space(rom.record, fixed, bounds, box)
    descent = Descent(Study(rom, sensors, mesh, exact=True), space, misfit, [])
    optimum = _found(descent, evaluations, seed, progress, typical)
    if sigma is None or not descent.differentiable:
        return optimum
    # What the readings leave open keeps the spread that it has over the space.
    slopes, prior = descent.jacobian() / noise.reshape(-1, 1), space.sample(1024, 0).var(axis=0)
    covariance = space.axes.T @ np.linalg.solve(slopes.T @ slopes + np.diag(1 / prior), space.axes)
    deviations = dict(zip(space.names, np.sqrt(covariance.diagonal()).tolist(), strict=True))
    return replace(optimum, deviations={name: deviations[name] for name in space.free})


def _found(
    descent: Descent, evaluations: int, seed: int, progress: bool, value: Callable[..., float]
) -> Optimum:
    converged = descent.run(evaluations, seed, progress)
    best, space = descent.best, descent.space
    return Optimum(
        parameters=dict(zip(space.names, space.designs(best.u).tolist(), strict=True)),
        value=float(value(best.values)),
        quantities=dict(zip(descent.study.names, best.values.tolist(), strict=True)),
        feasible=not best.violation,
        converged=converged,
        evaluations=descent.count,
        method=descent.method,
    )


def _constraint(given: Constraint) -> tuple[Wanted, str, float]:
    parts: Sequence[Any] = given
    if isinstance(given, str):
        match = re.fullmatch(r"(.+?)\s*(<=|>=|==|=|<|>)([^=<>()]+)", given.strip())
        parts = match.groups() if match else ()
    try:
        quantity, relation, limit = parts
        if relation in ("<=", ">=", "==", "=", "<", ">") and np.isfinite(float(limit)):
            return quantity, relation[0], float(limit)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{given!r} is not a constraint. Write it like 'max(stress) <= 300'.")
