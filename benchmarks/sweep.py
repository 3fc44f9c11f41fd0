"""Time sweeps of physical designs on one large mesh: python benchmarks/sweep.py.

The model has the default size and a few steps of training, since speed does not depend on the
weights. Each time covers the mesh's weights, boundary features, the basis and all designs.
"""

import tempfile
import time
from pathlib import Path

import geo_rom
from geo_rom import demo, design

SHAPE = {"length": 0.8, "thickness": 0.4}
RUNS = [
    ("mean(pressure)", 640, 10_000),
    ("integral(pressure)", 640, 10_000),
    ("integral(pressure)", 640, 100_000),
    ("integral(pressure)", 2000, 10_000),
    ("max(pressure)", 640, 10_000),
]
"""The quantity, the nodes around the ellipse, and the designs."""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        demo.write_cases(Path(folder, "data"), cases=20, refinement=0.15)
        data = geo_rom.MeshDataset(Path(folder, "data"), cache=folder, jobs=1, progress=False)
        rom = geo_rom.fit(data, steps=5, progress=False)
    print(f"{'quantity':20}{'nodes':>10}{'designs':>10}{'wall s':>8}{'CPU s':>8}")
    for quantity, around, count in RUNS:
        mesh = demo.ellipse_mesh(**SHAPE, around=around)
        designs = design.sample(rom, count, fixed=SHAPE)
        wall, cpu = time.perf_counter(), time.process_time()
        design.sweep(rom, [quantity], designs, mesh=mesh)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{quantity:20}{mesh.n_points:10,}{count:10,}{wall:8.2f}{cpu:8.2f}", flush=True)


if __name__ == "__main__":
    main()
