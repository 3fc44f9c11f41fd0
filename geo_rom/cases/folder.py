"""The data folder of a generated set: its settings, its file names and its table."""

import csv
import dataclasses
import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from geo_rom.cases.case import Case
from geo_rom.cases.catalogue import CASES, SETTINGS_FILE, case_table
from geo_rom.cases.simulation import PATCH_ARRAY
from geo_rom.errors import InputError
from geo_rom.files import atomic_path


class Folder:
    """Every sample that a data set will hold, and where each goes."""

    def __init__(
        self, path: Path, case: Case, *, name: str, size: str, samples: int, seed: int
    ) -> None:
        self.path, self.case = path, case
        self.values = case.draw(samples, seed=seed)
        suffix = "vtu" if case.times is None else "vtkhdf"
        self.files = [f"run_{index:04d}.{suffix}" for index in range(samples)]
        # The digest tells when the ranges have changed, or the code of a user's own case.
        digest = hashlib.sha256(self.values.astype("<f4").tobytes())
        if name not in CASES:
            file, _, title = name.rpartition(":")
            name = f"{Path(file).resolve()}:{title}"
            digest.update(Path(file).read_bytes())
        self.settings: dict[str, Any] = {
            "name": name,
            "size": size,
            "samples": samples,
            "seed": seed,
            "options": dataclasses.asdict(case),
            "digest": digest.hexdigest()[:16],
        }

    def parameters(self, index: int) -> dict[str, float]:
        """The parameters of one sample, by name."""
        return dict(zip(self.case.ranges, self.values[index].tolist(), strict=True))

    def finished(self) -> list[int]:
        """The samples whose files exist. Files appear whole or not at all."""
        present = {file.name for file in self.path.iterdir()}
        return [index for index, file in enumerate(self.files) if file in present]

    def claim(self) -> None:
        """Record the settings in a new or empty folder, or check that it has the same ones."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give a folder for the data set.")
        if not any(self.path.glob("[!.]*")):
            self._write_settings()
        found = case_table(self.path)
        if found is None:
            raise InputError(f"{self.path} holds other files. Give a new or empty folder.")
        for key, value in self.settings.items():
            if found.get(key) != value:
                difference = f"{key} {found.get(key)}, not {value}"
                if key == "digest":
                    difference = "another version of the case"
                raise InputError(
                    f"{self.path} was generated with {difference}. "
                    "Repeat its settings to continue it, or give a new folder."
                )

    def write_table(self) -> int:
        """List the finished samples in `cases.csv`, and return how many they are."""
        count = len(self.files)
        ends = np.round(np.cumsum(self.case.split[:2]) * count)
        splits = np.array(["train", "val", "test"])[ends.searchsorted(range(count), side="right")]
        listed: list[int] = []
        # Another share may finish meanwhile, and its longer table must not be lost.
        while listed != (listed := self.finished()):
            with (
                atomic_path(self.path / "cases.csv") as scratch,
                scratch.open("w", newline="", encoding="utf-8") as stream,
            ):
                table = csv.writer(stream, lineterminator="\n")
                table.writerow(["file", *self.case.ranges, "split"])
                table.writerows(
                    [self.files[i], *self.values[i].tolist(), splits[i]] for i in listed
                )
        return len(listed)

    def _write_settings(self) -> None:
        import tomli_w

        document = {
            "fields": self.case.fields,
            "geometry": list(self.case.geometric),
            "patch_array": PATCH_ARRAY,
            "patches": {name: number for number, name in enumerate(self.case.patches, start=1)},
            "case": self.settings,
        }
        with atomic_path(self.path / SETTINGS_FILE) as scratch:
            scratch.write_text(tomli_w.dumps(document), encoding="utf-8")
