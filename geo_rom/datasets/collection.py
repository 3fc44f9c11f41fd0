"""All cases of a data set: the table and the entries, joined into trajectories and splits."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from geo_rom.datasets.agreement import common_patches, is_unsteady
from geo_rom.datasets.entry import Entry
from geo_rom.datasets.options import Options
from geo_rom.datasets.problems import listed, refuse
from geo_rom.datasets.recipe import digest
from geo_rom.datasets.splits import connect, draw_splits
from geo_rom.datasets.table import Table, parameter_roles
from geo_rom.datasets.trajectory import Schema, Trajectory
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain


@dataclass(frozen=True)
class Contents:
    """A data set as loaded from anywhere: one entry for each of the table's runs."""

    table: Table
    entries: list[Entry]
    options: Options
    read: Callable[[str], Any]
    """Opens one of the table's files again."""


class Collection:
    """A case is one mesh of one run. Views of a data set share one collection."""

    def __init__(self, contents: Contents, seed: int) -> None:
        self.contents = contents
        descriptions = [entry.description for entry in contents.entries]
        self._cases = [(run, p) for run, found in enumerate(descriptions) for p in found["pieces"]]
        self._trajectories: dict[int, Trajectory] = {}
        self.starts = np.cumsum([0, *(len(piece["times"]) for _, piece in self._cases)])
        """Case i has the snapshots from starts[i] up to starts[i + 1]."""

        table, problems = contents.table, list[str]()
        geometric, self.linear = parameter_roles(table, contents.options, problems)
        refuse("Options", problems)
        self._values = np.array([run.values for run in table.runs], dtype=np.float64)
        varying = (self._values != self._values[0]).any(axis=0)
        # A field that is linear in three parameters is not linear in two of them.
        inputs = [i for i, name in enumerate(table.names) if varying[i] or name in self.linear]
        self._mu = [i for i in inputs if table.names[i] not in geometric]
        self._xi = [i for i in inputs if table.names[i] in geometric]
        first, patches = self._cases[0][1], common_patches(descriptions)
        self.schema = Schema(
            fields=descriptions[0]["fields"],
            location=first["location"],
            axes=tuple(first["axes"]),
            dimension=first["dimension"],
            physical=tuple(table.names[i] for i in self._mu),
            geometric=tuple(table.names[i] for i in self._xi),
            constants={
                name: table.runs[0].values[i]
                for i, name in enumerate(table.names)
                if i not in inputs
            },
            unsteady=any(map(is_unsteady, descriptions)) or any(run.times for run in table.runs),
            boundary=patches is not None,
            patches=patches or (),
            patch_array=contents.options.patch_array,
            patch_ids=contents.options.patches,
        )
        self._common_time: float | None = None
        self._split(seed)

    def timed(self) -> Self:
        """The same cases as snapshots in time, even if each has one step only."""
        if self.schema.unsteady:
            return self
        time = self.contents.table.time
        timeless = [piece["sources"][0][0] for _, piece in self._cases if not piece["timed"]]
        if time is None and timeless:
            raise InputError(
                f"The model depends on time, and there is no time in {listed(timeless, 5)}. "
                "Add a column t to cases.csv."
            )
        other = copy.copy(self)
        other.schema, other._trajectories = replace(self.schema, unsteady=True), {}
        other._common_time = time
        return other

    def _split(self, seed: int) -> None:
        table, entries = self.contents.table, self.contents.entries
        meshes = [digest([p["mesh"] for p in entry.description["pieces"]]) for entry in entries]
        keys: list[list[Any]] = []
        if self._xi:
            keys.append([row.tobytes() for row in self._values[:, self._xi]])
        if self.contents.options.geometry is None and len(set(meshes)) > 1:
            keys.append(meshes)
        groups = connect(len(entries), *keys)

        inputs = sorted(self._mu + self._xi, key=lambda i: table.names[i].casefold())
        values = [row.astype("<f8").tobytes().hex() for row in self._values[:, inputs]]
        if len(set(values)) < len(values):
            values = [value + mesh for value, mesh in zip(values, meshes, strict=True)]
        if len(set(values)) < len(values):
            values = [value + run.files[0] for value, run in zip(values, table.runs, strict=True)]
        splits, self.drawn = draw_splits(groups, [run.split for run in table.runs], values, seed)
        runs = [run for run, _ in self._cases]
        self.groups, self.splits = np.array(groups)[runs], np.array(splits)[runs]

    def trajectory(self, case: int) -> Trajectory:
        if case not in self._trajectories:
            run, piece = self._cases[case]
            entry, name = self.contents.entries[run], piece["sources"][0][0]
            x = entry.array(piece["x"])
            if len(entry.description["pieces"]) > 1:
                name += f" at t = {piece['times'][0]:g}"
            times = piece["times"] if self._common_time is None else [self._common_time]
            self._trajectories[case] = Trajectory(
                name=name,
                pos=entry.array(piece["pos"]),
                weight=entry.array(piece["weight"]),
                x=x if self.schema.boundary else x[:, :0],
                y=entry.array(piece["y"]),
                times=np.array(times if self.schema.unsteady else [0.0]),
                mu=self._values[run, self._mu],
                xi=self._values[run, self._xi],
                topology=piece["topology"],
            )
        return self._trajectories[case]

    def parameters(self, case: int) -> dict[str, float]:
        table = self.contents.table
        return dict(zip(table.names, table.runs[self._cases[case][0]].values, strict=True))

    def domain(self, case: int) -> Domain:
        run, piece = self._cases[case]
        array = self.contents.entries[run].array
        return Domain(
            nodes=np.array(array(piece["nodes"])),
            axes=tuple(piece["axes"]),
            simplices=array(piece["simplices"]).astype(np.int64),
            facets=array(piece["facets"]).astype(np.int64),
            facet_patch=array(piece["facet_patch"]).astype(np.int64),
            patches=tuple(piece["patches"]),
            location=piece["location"],
            pos=np.array(array(piece["all_pos"])),
            weight=np.array(array(piece["all_weight"])),
        )

    def skeleton(self, case: int) -> dict[str, np.ndarray]:
        run, piece = self._cases[case]
        array = self.contents.entries[run].array
        return {name: np.array(array(slot)) for name, slot in piece["skeleton"].items()}

    def mesh(self, case: int, step: int) -> Any:
        file, index = self._cases[case][1]["sources"][step]
        return self.contents.read(file).step(index)

    def __getstate__(self) -> dict[str, Any]:
        """Another process maps the entries itself, and is sent no copy of them."""
        return {**self.__dict__, "_trajectories": {}}
