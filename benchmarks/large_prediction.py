"""Time and memory of one prediction at ten million points. Needs Linux and 10 GB.

python benchmarks/large_prediction.py [--points N] [KIND ...]

Memory is the growth of the process's peak during `predict`, less the size of the predicted field.
"""

import argparse
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyvista as pv

import geo_rom

KINDS = ("cloud", "quadrilaterals", "morphed", "hexahedra", "tetrahedra")
"""A morphed model is tied to one mesh of quadrilaterals, and interpolates to the large one."""


def box(kind: str, length: float, points: int) -> np.ndarray | pv.UnstructuredGrid:
    d = 3 if kind in ("hexahedra", "tetrahedra") else 2
    if kind == "cloud":
        return np.random.default_rng(points).random((points, d)) * [length, 1]
    ticks = np.linspace(0, 1, int(np.ceil(points ** (1 / d))))
    grid = pv.RectilinearGrid(length * ticks, *[ticks] * (d - 1))
    if kind == "tetrahedra":
        return grid.to_tetrahedra(6, pass_cell_ids=False, pass_data=False)
    return grid.cast_to_unstructured_grid()


def resident(key: str) -> int:
    found = re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def measure(kind: str, points: int) -> str:
    lengths = np.linspace(1, 2, 10)
    meshes = [box(kind, a, 900 + 300 * i * (kind != "morphed")) for i, a in enumerate(lengths)]
    fields = [np.cos(getattr(mesh, "points", mesh)[:, 0]) for mesh in meshes]
    data = geo_rom.MeshDataset.from_arrays(meshes, {"u": fields}, {"length": lengths})
    rom = geo_rom.fit(data, steps=5, progress=False)
    mesh = box(kind, 1.5, points)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak: see proc(5).
    before, start = resident("VmRSS"), time.perf_counter()
    field = rom.predict(mesh, {"length": 1.5})["u"]
    seconds, extra = time.perf_counter() - start, resident("VmHWM") - before - field.nbytes
    return f"| {kind} | {len(field):,} | {seconds:.0f} s | {extra / 1e9:.2f} GB |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS, metavar="kind")
    parser.add_argument("--points", type=int, default=10_000_000)
    options = parser.parse_args()
    for kind in options.kinds:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(measure, kind, options.points).result(), flush=True)
