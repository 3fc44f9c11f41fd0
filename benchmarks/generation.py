"""Solve the cases at the edges of their parameter ranges, or time one paper-size sample of each.

Run: python benchmarks/generation.py corners [CASE ...]
     OMP_NUM_THREADS=1 python benchmarks/generation.py times [CASE ...]
"""

import argparse
import itertools
import time
from collections.abc import Iterator

import numpy as np

from geo_rom.cases import CASES, Case, load_case

HARDEST = {
    "stenosis": {"viscosity": 0.002, "amplitude": 4, "height": 0.4, "half_width": 0.5},
    "cylinder": {"amplitude": 11.25, "viscosity": 0.001, "centre_y": 0.15, "radius": 0.1},
    "heat-exchanger": {"amplitude": 2, "viscosity": 0.03, "diffusivity": 0.01},
}


def corners(name: str, case: Case) -> Iterator[dict[str, float]]:
    """Every corner of the parameter box where there are few. Otherwise a selection, as below."""
    count = len(case.ranges)
    if name == "plate":  # The smallest and largest voids, and the most jagged of 100,000 draws
        draws = case.draw(100_000, seed=1)
        jagged = np.abs(np.diff(draws)).max(axis=1).argsort()[-8:]
        rows = np.vstack([np.full(count, 0.2), np.full(count, 0.4), draws[jagged]])
    else:
        if name == "heat-exchanger":  # Each corner of A, ν and D, with some corner of the rest
            upper = np.random.default_rng(0).integers(2, size=(8, count))
            upper[:2] = [[0], [1]]
            upper[:, [0, 1, 5]] = list(itertools.product((1, 0), (0, 1), (0, 1)))
        else:
            upper = np.array(list(itertools.product((0, 1), repeat=count)))
        low, high = np.array(list(case.ranges.values())).T
        rows = np.where(upper, high, low)
    for row in rows:
        yield dict(zip(case.ranges, row, strict=True))


def solve_corners(name: str) -> None:
    """A solve that fails raises, and ends the run."""
    for options in [{}, {"remesh": True}] if name == "stenosis" else [{}]:
        case, nodes, extremes = load_case(name, **options), [], []
        for parameters in corners(name, case):
            result = case.simulate(parameters)
            values = result.fields[case.fields[0]]
            nodes.append(result.grid.n_points)
            extremes += [values.min(), values.max()]
        print(
            f"{name} {options or ''}: {len(nodes)} corners solved on {min(nodes)} to {max(nodes)} "
            f"nodes, values from {min(extremes):.3g} to {max(extremes):.3g}",
            flush=True,
        )


def time_sample(name: str) -> None:
    """Mesh and solve the first sample at paper size, made as hard as the ranges allow."""
    case = load_case(name, size="paper")
    parameters = dict(zip(case.ranges, case.draw(1, seed=0)[0], strict=True))
    cpu, wall = time.process_time(), time.perf_counter()
    result = case.simulate(parameters | HARDEST.get(name, {}))
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    values = result.fields[case.fields[0]]
    print(
        f"{name}: {result.grid.n_points} nodes, {len(values)} snapshots, values from "
        f"{values.min():.3g} to {values.max():.3g}, {cpu:.2f} s CPU, {wall:.2f} s wall",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["corners", "times"])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    import geo_rom.cases.nodes  # noqa: F401  (loads VTK before any clock starts)

    for case_name in arguments.cases:
        (solve_corners if arguments.what == "corners" else time_sample)(case_name)
