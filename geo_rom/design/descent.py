"""Driving SciPy's optimisers: from the best of a Sobol sample, within a budget of evaluations."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from geo_rom.design.space import Space
from geo_rom.design.study import Study
from geo_rom.errors import InputError
from geo_rom.progress import progress_bar

_STARTS, _MOST_SAMPLES = 4, 256
_RELATIONS = {"<": (-np.inf, 0), ">": (0, np.inf), "=": (0, 0)}


class Visit(NamedTuple):
    """One design: how far it misses the constraints, its cost, its place, and its quantities."""

    violation: float
    cost: float
    u: np.ndarray
    values: np.ndarray


class _SpentError(Exception):
    """The evaluations have run out."""


class Descent:
    """Minimises `cost` of a study's quantities. A limit is (quantity's number, <, > or =, value).

    With gradients it runs SLSQP from several starts, and otherwise COBYQA from one. The cost and
    the limits are scaled by their spread over the sample.
    """

    def __init__(
        self,
        study: Study,
        space: Space,
        cost: Callable[[Tensor], Tensor],
        limits: Sequence[tuple[int, str, float]],
    ) -> None:
        study.check_mesh(space.free)
        self.study, self.space, self._cost, self._limits = study, space, cost, limits
        self._moving = bool(set(space.free) & set(study.rom.record.schema.geometric))
        self.differentiable = study.carried or not self._moving
        self.method = "SLSQP" if self.differentiable else "COBYQA"
        # Remeshing adds noise, which no search can steer within.
        self._tolerance = 1e-5 if self.differentiable else 1e-2
        self._sides = np.reshape([_RELATIONS[limit[1]] for limit in limits], (-1, 2)).T
        self._scale = np.ones(1 + len(limits))
        self._last: tuple[Tensor, Tensor, Tensor] | None = None
        self._visits: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._tick: Callable[[], None] = lambda: None

    @property
    def count(self) -> int:
        """The evaluations so far."""
        return len(self._visits)

    @property
    def best(self) -> Visit:
        """The cheapest design that meets the limits, or else the one that comes nearest."""
        return min(self._ranked(), key=lambda visit: visit[:2])

    def run(self, evaluations: int, seed: int, progress: bool) -> bool:
        """Search, and return whether the design came to rest before the evaluations ran out."""
        if evaluations < 10:
            raise InputError(f"--evaluations is {evaluations}. Give 10 or more.")
        converged = False
        with progress_bar(progress) as bar, contextlib.suppress(_SpentError):
            task = bar.add_task("Searching", total=evaluations)

            def tick() -> None:
                if self.count >= evaluations:
                    raise _SpentError
                bar.advance(task)

            self._tick = tick
            with torch.no_grad():
                starts = self.space.sample(min(max(2, evaluations // 8), _MOST_SAMPLES), seed)
                terms = np.array([self._terms(u) for u in starts])
            spread, size = terms.std(axis=0), np.abs(terms).max(axis=0)
            self._scale = np.where(spread > 1e-9 * size, spread, np.where(size > 0, size, 1))
            self._last = None
            order = np.argsort([visit.cost + 3 * visit.violation for visit in self._ranked()])
            for start in starts[order[: _STARTS if self.differentiable else 1]]:
                self._descend(start, evaluations)
                converged = True
        # At a kink, as of a maximum, the optimiser circles long after the design has settled.
        earlier, best = min(visit[:2] for visit in self._ranked()[: self.count * 4 // 5]), self.best
        descended = self.count * 4 // 5 > 2 * len(starts) + 2 * len(self.space.axes)
        gain = np.abs(np.subtract(earlier, best[:2])).max()
        return converged or bool(descended and gain <= 2e-3 * min(abs(best.cost), 1))

    def jacobian(self) -> np.ndarray:
        """[quantities, dimensions] the slopes at the best design."""
        point, values, _ = self._evaluate(self.best.u)
        return _slopes(values, point)

    def _descend(self, start: np.ndarray, evaluations: int) -> None:
        space, constraints = self.space, list[Any]()
        for kind in (self._sides[0] == self._sides[1], self._sides[0] != self._sides[1]):
            if kind.any():
                terms, slopes = self._part(1 + np.flatnonzero(kind))
                constraints.append(
                    optimize.NonlinearConstraint(terms, *self._sides[:, kind], slopes)
                )
        if space.tied.any():
            ball, width = np.arange(len(start)) >= space.boxed, (space.high - space.low)[space.tied]
            ends = ((end - space.centre)[space.tied] / width for end in (space.low, space.high))
            constraints += [
                optimize.LinearConstraint((space.axes[:, space.tied] / width).T, *ends),
                optimize.NonlinearConstraint(
                    lambda u: u**2 @ ball, -np.inf, 1, lambda u: 2 * u * ball
                ),
            ]
        cost, slope = self._part(0)
        options = {"maxiter": 10 * evaluations, "ftol": 1e-9}
        if not self.differentiable:
            options = {
                "maxfev": 10 * evaluations,
                "initial_tr_radius": 0.7,
                "final_tr_radius": 2e-3,
            }
        optimize.minimize(
            cost,
            start,
            jac=slope if self.differentiable else None,
            method=self.method,
            bounds=[(-1, 1)] * len(start),
            constraints=constraints,
            options=options,
        )

    def _part(self, which: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """Some of the scaled terms as a function of u, and their slopes."""

        def slopes(u: np.ndarray) -> np.ndarray:
            self._terms(u)
            assert self._last is not None
            scaled = (self._last[2] / torch.from_numpy(self._scale))[which]
            return _slopes(scaled.reshape(-1), self._last[0]).reshape(*scaled.shape, -1)

        return lambda u: (self._terms(u) / self._scale)[which], slopes

    def _terms(self, u: np.ndarray) -> np.ndarray:
        """The cost, then each limited quantity less its limit."""
        if self._last is None or not np.array_equal(self._last[0].detach(), u):
            self._tick()
            self._last = self._evaluate(u)
            place, values, terms = (part.detach().numpy() for part in self._last)
            self._visits.append((place, values, terms))
        return self._last[2].detach().numpy()

    def _evaluate(self, u: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        point = torch.tensor(u, requires_grad=self.differentiable)
        # The value is the design within its ranges; the slope is that of the plain affine map.
        change = (point - point.detach()) @ torch.from_numpy(self.space.axes)
        design = torch.from_numpy(self.space.designs(u)) + change
        values = self.study(design[None], moving=self._moving and self.differentiable)[0]
        if not values.isfinite().all():
            raise self.study.outside or InputError("A quantity is not finite. Narrow the ranges.")
        terms = [self._cost(values), *(values[index] - limit for index, _, limit in self._limits)]
        return point, values + 0 * point.sum(), torch.stack(terms) + 0 * point.sum()

    def _ranked(self) -> list[Visit]:
        visits = []
        for u, values, terms in self._visits:
            cost, *gaps = terms / self._scale
            misses = np.abs(gaps - np.clip(gaps, *self._sides))
            beyond = np.linalg.norm(u[self.space.boxed :]) - 1.001
            violation = (misses - self._tolerance).clip(min=0).sum() + max(beyond, 0)
            visits.append(Visit(float(violation), cost, u, values))
        return visits


def _slopes(values: Tensor, point: Tensor) -> np.ndarray:
    return np.array(
        [torch.autograd.grad(value, point, retain_graph=True)[0].numpy() for value in values]
    )
