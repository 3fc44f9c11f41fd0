"""Shape the plate's void for the least peak stress at a fixed area, and ask the solver.

python examples/plate_void.py MODEL DATA, where DATA is from `geo-rom generate plate`.
"""

import argparse
import math

import numpy as np

import geo_rom
from geo_rom import cases, design

VOID = math.pi * 0.3**2
"""The area of the void, in a plate of area one."""


def gradient_error(rom: geo_rom.Surrogate, radii: dict[str, float]) -> float:
    """How far the gradient of the peak stress is from central differences, relative to its norm."""
    slopes, step = design.gradient(rom, "max(stress)", radii)[1], 1e-7
    differences = []
    for name, at in radii.items():
        up, down = (
            design.gradient(rom, "max(stress)", radii | {name: at + h}) for h in (step, -step)
        )
        differences.append((up[0] - down[0]) / (2 * step))
    exact = np.array([slopes[name] for name in radii])
    return float(np.linalg.norm(exact - differences) / np.linalg.norm(exact))


def main(model: str, folder: str) -> None:
    rom, plate = geo_rom.load(model), cases.case_of_folder(folder)
    best = design.optimize(rom, "max(stress)", constraints=[("measure()", "==", 1 - VOID)])
    solved = plate.simulate(best.parameters).snapshot()
    peak = solved["stress"][solved["patch"] == 0].max()
    void = 1 - rom.bind(solved, best.parameters).domain.weight.sum()
    print(f"Surrogate: peak stress {best.value:.1f}, after {best.evaluations} designs")
    print(f"Solver:    peak stress {peak:.1f} ({best.value / peak - 1:+.1%} in the surrogate)")
    print(f"Void area: {void:.4f}, for {VOID:.4f} asked")

    train = rom.open(folder, "train")
    peaks = np.array([case.y.max() for case in train.cases])
    large = np.array([1 - case.weight.sum(dtype=float) >= 0.99 * VOID for case in train.cases])
    print(
        f"Best of {large.sum()} training samples with that void or more: {peaks[large].min():.1f}"
    )
    print(f"Best of all {len(peaks)} training samples: {peaks.min():.1f}")
    print(f"Gradient against finite differences: {gradient_error(rom, train.parameters(0)):.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", metavar="data")
    main(**vars(parser.parse_args()))
