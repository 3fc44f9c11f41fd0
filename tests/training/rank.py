"""One rank of the distributed tests: python rank.py FOLDER RANK RUN..."""

import sys
from pathlib import Path

from geo_rom import MeshDataset, fit
from geo_rom.models import Architecture
from geo_rom.training.recipe import Recipe

RUNS = {
    "timed": {"minutes": 0.05},
    "ensemble": {"steps": 30, "ensemble": 2},
    "pod-dl-rom": {"steps": 30, "model": "pod-dl-rom"},
    "pod-rbf": {"model": "pod-rbf"},
}


def trained(data, options):
    modes = {} if options.get("model") == "pod-rbf" else {"modes": 4}
    recipe = Recipe(architecture=Architecture(basis=(16, 3), **modes), cases_per_step=4)
    return fit(data, preset=recipe, device="cpu", **options)


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), sys.argv[2]
    data = MeshDataset(folder / f"data-{rank}")
    for run in sys.argv[3:]:
        resume = (folder / f"{run}.rom.checkpoint").exists()
        rom = trained(data, RUNS[run] | {"out": folder / f"{run}.rom", "resume": resume})
        rom.save(folder / f"{run}-{rank}.rom")
