"""Time prediction with a model of the heat exchanger, on a mesh of the paper's size.

python benchmarks/prediction.py MODEL
"""

import sys
import timeit
from collections.abc import Callable

import numpy as np

import geo_rom
from geo_rom import cases


def seconds(work: Callable[[], object], repeat: int) -> float:
    return float(np.median(timeit.repeat(work, number=1, repeat=repeat)))


if __name__ == "__main__":
    rom = geo_rom.load(sys.argv[1])
    middle = {name: float(np.mean(bounds)) for name, bounds in rom.record.ranges.items()}
    mesh = cases.load_case("heat-exchanger", size="paper").shape(middle)
    print(f"{mesh.n_points:,} nodes, {len(rom.record.times)} steps")
    print(f"From the mesh in memory: {seconds(lambda: rom.predict(mesh, middle), 5):.2f} s")
    bound = rom.bind(mesh, middle)
    print(f"New physical parameters: {1000 * seconds(lambda: bound.values(middle), 30):.0f} ms")
