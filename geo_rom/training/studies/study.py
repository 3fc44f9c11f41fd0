"""What the runs of a study share, and the folder that lets it stop and continue."""

import csv
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.datasets.splits import SPLITS
from geo_rom.errors import InputError
from geo_rom.files import atomic_path
from geo_rom.surrogate import Surrogate, load
from geo_rom.training import presets, setup
from geo_rom.training.budget import Budget
from geo_rom.training.fit import fit
from geo_rom.training.recipe import Recipe

Row = dict[str, Any]


@dataclass(frozen=True)
class Study:
    """Data, a folder for results, and the options of `fit` for every run."""

    data: MeshDataset
    out: str | os.PathLike[str]
    minutes: float | None = None
    steps: int | None = None
    preset: str | os.PathLike[str] | Recipe | None = None
    seed: int = 0
    device: str = "auto"
    progress: bool = True

    def begin(self, name: str) -> Recipe:
        """Claim `out` for these settings, or check that its runs are theirs. Returns the recipe."""
        recipe = presets.load(self.preset or Recipe())
        if recipe.architecture.model != "cga":
            raise InputError("A study chooses its own models. Leave `model` out of the preset.")
        for split in ("train", "test"):
            if not len(self.data.split(split)):
                raise InputError(f"No case is in the {split} split. Mark some in cases.csv.")
        settings = {
            "data set": [setup.fingerprint(self.data.split(split)) for split in SPLITS],
            "budget": repr(Budget.of(self.minutes, self.steps)),
            "preset": repr(recipe),
            "seed": [self.seed, self.data.seed],
        }
        path = self._runs(name) / "settings.json"
        if any(path.parent.glob("*.rom*")):
            try:
                stored = json.loads(path.read_bytes())
            except (OSError, ValueError):
                stored = {}
            if changed := [key for key, value in settings.items() if stored.get(key) != value]:
                raise InputError(
                    f"{path.parent} holds runs with another {' and '.join(changed)}. "
                    "Repeat their options, or give another --out."
                )
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps(settings, indent=1))
        return recipe

    def run(self, name: str, label: str, data: MeshDataset, **options: Any) -> Surrogate:
        """The model of one run: loaded if it is done, and otherwise trained from where it was."""
        path = self._runs(name) / f"{label}.rom"
        self.say(f"{label}: {'done before' if path.exists() else 'training'}")
        if not path.exists():
            options |= {"minutes": self.minutes, "steps": self.steps, "seed": self.seed}
            resume = Path(f"{path}.checkpoint").exists()
            fit(data, out=path, resume=resume, device=self.device, progress=False, **options)
        return load(path)

    def say(self, text: str) -> None:
        """Report progress on standard error."""
        if self.progress:
            print(text, file=sys.stderr)

    def write(self, name: str, rows: Sequence[Row], figure: Figure | None = None) -> None:
        """Write NAME.csv, and NAME.png if there is a figure."""
        table = Path(self.out, f"{name}.csv")
        with atomic_path(table) as scratch, scratch.open("w", newline="") as stream:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        if figure is not None:
            with atomic_path(table.with_suffix(".png")) as scratch:
                figure.savefig(scratch, dpi=150)

    def _runs(self, name: str) -> Path:
        return Path(self.out, f"{name}-runs")
