"""Time and test error of pod-rbf, and the randomised POD against the exact SVD.

Usage: python benchmarks/pod.py DATA...
"""

import sys
import time

import numpy as np

from geo_rom import MeshDataset, fit
from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.build import build
from geo_rom.training import pod
from geo_rom.training.pool import Pool


def excess(train: MeshDataset, modes: int) -> float:
    """How far the randomised POD's projection error exceeds the least possible, as a share."""
    model = build(Sizes.of(train, tied=True), Architecture(model="pod-dl-rom", modes=modes))
    values, weight, _ = pod.decompose(model, Pool.of(train.cases), modes)
    root = np.sqrt(weight.double().numpy())[:, None]
    found = best = 0.0
    for component in range(values.shape[1]):
        snapshots = root * np.hstack([case.y[..., component] for case in train.cases])
        basis = root * values[:, component].numpy()
        found += np.square(snapshots - basis @ (basis.T @ snapshots)).sum()
        best += np.square(np.linalg.svd(snapshots, compute_uv=False)[modes:]).sum()
    return float(np.sqrt(found / best) - 1)


def main() -> None:
    """One line of figures for each data folder."""
    for folder in sys.argv[1:]:
        data = MeshDataset(folder)
        start = time.process_time()
        rom = fit(data, model="pod-rbf", progress=False)
        seconds = time.process_time() - start
        error = rom.evaluate(data.split("test")).relative_error
        modes = rom.members[0].architecture.modes
        print(f"{folder}: pod-rbf error {error:.3g}, N = {modes}, {seconds:.2f} s of CPU time")
        train = data.split("train")
        # The exact SVD is cubic, so it gets about a thousand snapshots.
        train = train.select(range(0, len(train.cases), -(-len(train) // 1000)))
        for count in (count for count in (4, 16, 64) if count < len(train)):
            print(f"  N = {count}: projection error {excess(train, count):+.1e} over the SVD's")


if __name__ == "__main__":
    main()
