"""Time a training step against the number of time steps and of nodes.

python benchmarks/step_cost.py [DATA ...]

With time-dependent DATA folders, also compare snapshots a second with a per-snapshot loop.
"""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from torch.utils._python_dispatch import TorchDispatchMode

from geo_rom import MeshDataset
from geo_rom.datasets.trajectory import Trajectory
from geo_rom.models import DLROM, Sizes, build
from geo_rom.training import devices, scaling, setup
from geo_rom.training.pool import Pool
from geo_rom.training.recipe import Recipe
from geo_rom.training.step import Stepper

CASES, FEATURES = 64, 86


def stepper(cases: list[Trajectory], sizes: Sizes, recipe: Recipe) -> Stepper:
    model, pool = build(sizes, recipe.architecture), Pool.of(cases)
    assert isinstance(model, DLROM)
    scaling.fit_field_scaler(model, pool)
    scaling.fit_scalers(model, pool, recipe)
    return Stepper(model, pool, recipe, [sizes.components], devices.launch("cpu"), seed=0)


def synthetic(nodes: int, steps: int, *, bfloat16: bool = True) -> Stepper:
    """Cases shaped like the heat exchanger's. They share their arrays, to spare memory."""
    rng = np.random.default_rng(0)
    x, y = (rng.random((nodes, *shape), np.float32) for shape in ((FEATURES,), (steps, 1)))
    arrays = rng.random((nodes, 3)), np.ones(nodes, np.float32), x, y, np.arange(steps, dtype=float)
    cases = [Trajectory(str(i), *arrays, rng.random(6), rng.random(14), "") for i in range(CASES)]
    counts = {"coordinates": 3, "features": FEATURES, "physical": 6, "geometric": 14}
    return stepper(
        cases, Sizes(**counts, components=1, unsteady=steps > 1), Recipe(bfloat16=bfloat16)
    )


def milliseconds(steppers: list[Stepper]) -> list[float]:
    """The median over rounds of 40 steps, taken in turn so that all meet the same machine."""
    rounds: list[list[float]] = [[] for _ in steppers]
    for first in range(0, 320, 40):
        for own, step in zip(rounds, steppers, strict=True):
            start = time.perf_counter()
            for number in range(first, first + 40):
                step(number, 0.0)
            own.append((time.perf_counter() - start) * 1000 / 40)
    return [statistics.median(own) for own in rounds]


class ProductClock(TorchDispatchMode):
    """Adds up the time of the networks' matrix products, forwards and backwards."""

    def __init__(self, step: Stepper) -> None:
        """The optimiser's own products count as overhead, so the clock leaves its two methods."""
        super().__init__()
        self.seconds, self.counting = 0.0, True
        for name in ("move", "adapt"):
            setattr(step.optimizer, name, partial(self._uncounted, getattr(step.optimizer, name)))

    def _uncounted(self, work: Callable[..., None], *arguments: Any) -> None:
        self.counting = False
        work(*arguments)
        self.counting = True

    def __torch_dispatch__(
        self, operation: Any, _: Any, arguments: Any, options: Any = None
    ) -> Any:
        start, result = time.perf_counter(), operation(*arguments, **options or {})
        if self.counting and operation.overloadpacket.__name__ in ("mm", "addmm", "addmm_", "bmm"):
            self.seconds += time.perf_counter() - start
        return result


def share_in_products(step: Stepper) -> float:
    """Of whole steps, with all periodic work. The clock slows a step, so it times every other one.

    Periods are even, so the plain and the clocked steps swap places halfway.
    """
    clock, whole = ProductClock(step), 0.0
    for number in range(41):
        step(number, 0.0)
    for number in range(41, 441):
        if (number + (number > 240)) % 2:
            with clock:
                step(number, 0.0)
        else:
            start = time.perf_counter()
            step(number, 0.0)
            whole += time.perf_counter() - start
    return clock.seconds / whole


def against_a_loop(data: MeshDataset) -> None:
    """The same network and points for each case, with all time steps or with one."""
    ours = stepper(list(data.cases), Sizes.of(data), Recipe())
    draws = {"cases_per_step": ours.sampler.cases, "points_per_case": ours.sampler.points}
    loop = stepper(list(data.cases), Sizes.of(data), replace(Recipe(), times_per_case=1, **draws))
    rates = [
        1000 * own.sampler.cases * own.sampler.times / taken
        for own, taken in zip((ours, loop), milliseconds([ours, loop]), strict=True)
    ]
    print(f"{rates[0]:,.0f} snapshots/s against {rates[1]:,.0f}: {rates[0] / rates[1]:.0f} times")


if __name__ == "__main__":
    shapes = [(nodes, steps) for nodes in (10_000, 1_000_000) for steps in (1, 60)]
    taken = milliseconds([synthetic(*shape) for shape in shapes])
    for (nodes, steps), each in zip(shapes, taken, strict=True):
        print(f"{nodes:>9,} nodes, {steps:>2} time steps: {each:.1f} ms a step")
    for steps, bfloat16 in product((1, 60), (True, False)):
        share = share_in_products(synthetic(10_000, steps, bfloat16=bfloat16))
        print(f"{steps:>2} time steps, {bfloat16 = }: {share:.0%} of a step in matrix products")
    for folder in sys.argv[1:]:
        data = MeshDataset(folder).split("train")
        sizes = Sizes.of(data, tied=setup.shared_shape(data) is not None)
        share = share_in_products(stepper(list(data.cases), sizes, Recipe()))
        print(f"{folder}: {share:.0%} of a step in matrix products")
        if data.schema.unsteady:
            against_a_loop(data)
