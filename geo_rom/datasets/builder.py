"""Assembling a cache entry from the steps of one run."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import xxhash

from geo_rom.datasets import meshes
from geo_rom.datasets.arrays import GridArrays
from geo_rom.datasets.entry import EntryWriter
from geo_rom.datasets.problems import listed
from geo_rom.datasets.readers import Result
from geo_rom.datasets.recipe import Outcome, Recipe
from geo_rom.datasets.skeleton import skeleton_of
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain
from geo_rom.geometry.features import boundary_features


class Builder:
    """Sorts steps into pieces, one for each different mesh."""

    def __init__(
        self, writer: EntryWriter, spool: BinaryIO, recipe: Recipe, outcome: Outcome
    ) -> None:
        self.writer, self.spool, self.recipe, self.outcome = writer, spool, recipe, outcome
        self.stamps: list[list[Any]] = []
        self.pieces: dict[str, dict[str, Any]] = {}
        self.undecided = False
        """Whether the fields to take depend on what the other runs have."""
        self._history: dict[str, dict[float, tuple[int, str, int]]] = {}
        self._first: dict[str, list[Any]] = {}
        self._last: tuple[GridArrays, str] | None = None

    def add(self, file: str, source: Result, step: int, time: float | None) -> None:
        grid = source.arrays(step)
        have = self._survey(source, grid)
        fields = self.outcome.fields or ()
        if self.recipe.fields is None:
            self.undecided |= not have.keys() >= set(fields)
            self.undecided |= len({self._first[name][0] for name in fields}) != 1
            if self.undecided:
                return
        if missing := [name for name in fields if name not in have]:
            raise InputError(
                f"no field {listed(missing)} at one step or more. Choose among: {listed(have, 30)}."
            )
        if changed := [name for name in fields if have[name][:2] != self._first[name][:2]]:
            raise InputError(f"{listed(changed)} changes its components or location between steps.")
        if len(locations := {have[name][0] for name in fields}) > 1:
            where = listed(f"{name} is {have[name][0]} data" for name in fields)
            raise InputError(f"{where}. Choose fields of one kind.")
        location = locations.pop()

        topology = self._topology(grid)
        points = np.ascontiguousarray(grid.points, dtype=np.float64) + 0.0
        mesh = f"{xxhash.xxh3_128_hexdigest(points.data)}-{topology}"
        if mesh not in self.pieces:
            domain = meshes.domain_of(
                grid.grid(),
                location=location,
                patch_array=self.recipe.patch_array,
                patch_ids=self.recipe.patch_ids,
            )
            self.pieces[mesh] = {"mesh": mesh, "topology": topology, **self._geometry(domain)}
            self.pieces[mesh]["skeleton"] = {
                name: self.writer.add(array, array.dtype)
                for name, array in skeleton_of(grid, domain, self.recipe.patch_array).items()
            }
            self._history[mesh] = {}
        piece = self.pieces[mesh]
        piece["timed"] = time is not None
        time = time or 0.0
        if time in self._history[mesh]:
            raise InputError(
                f"the time {time:g} comes twice with one mesh and the same "
                "parameters. Remove one step, or add the parameter that tells them apart."
            )
        self._history[mesh][time] = (self.spool.tell(), file, step)
        data = grid.point_data if location == "point" else grid.cell_data
        self.spool.write(
            _values(data, fields, piece["used"], time if piece["timed"] else None).data
        )

    def finish(self) -> dict[str, Any]:
        fields = {name: self._first[name][1] for name in self.outcome.fields or ()}
        for mesh, piece in self.pieces.items():
            piece["times"] = sorted(self._history[mesh])
            steps = [self._history[mesh][time] for time in piece["times"]]
            piece["sources"] = [step[1:] for step in steps]
            del piece["used"]
            starts, sites = [step[0] for step in steps], piece["pos"][2][0]
            piece["y"] = self.writer.add_history(self.spool, starts, sites, sum(fields.values()))
        description = {
            "reading": self.recipe.reading(),
            "stamps": self.stamps,
            "available": self.outcome.available,
            "fields": fields,
            "pieces": sorted(self.pieces.values(), key=lambda piece: piece["times"]),
        }
        self.writer.finish(description)
        return description

    def _survey(self, source: Result, grid: GridArrays) -> dict[str, list[Any]]:
        """This step's fields. Narrows the outcome's to those of every step so far."""
        have = {}
        for name, (location, components) in sorted(source.fields.items()):
            data = grid.point_data if location == "point" else grid.cell_data
            if name in data and name != self.recipe.patch_array:
                have[name] = [location, int(components), data[name].dtype.kind in "fc"]
        if self.outcome.available is None:
            self._first = self.outcome.available = have
            if self.recipe.fields is None:
                self.outcome.fields = tuple(name for name in have if have[name][2])
        known = self.outcome.available
        self.outcome.available = {name: known[name] for name in known if name in have}
        return have

    def _topology(self, grid: GridArrays) -> str:
        """Steps often share their cells' very arrays, which then need no second digest."""
        shared = ("points", "types", "cells", "faces", "cell_faces")
        if not self._last or any(getattr(grid, a) is not getattr(self._last[0], a) for a in shared):
            self._last = grid, meshes.topology(grid.grid())
        return self._last[1]

    def _geometry(self, domain: Domain) -> dict[str, Any]:
        used = domain.weight > 0
        pos, add = domain.pos[used], self.writer.add
        described = domain.patches if self.recipe.patches is None else self.recipe.patches
        x = np.empty((len(pos), 0))
        if len(domain.facets):
            x = boundary_features(pos, domain, described)
        index = np.min_scalar_type(len(domain.nodes))
        return {
            "used": np.packbits(used),
            "axes": [int(axis) for axis in domain.axes],
            "dimension": domain.dimension,
            "location": domain.location,
            "boundary": bool(len(domain.facets)),
            "patches": list(domain.patches),
            "described": list(described),
            "pos": add(pos, np.float64),
            "weight": add(domain.weight[used], np.float32),
            "x": add(x, np.float32),
            "nodes": add(domain.nodes, np.float64),
            "simplices": add(domain.simplices, index),
            "facets": add(domain.facets, index),
            "facet_patch": add(domain.facet_patch, np.min_scalar_type(len(domain.patches))),
            "all_pos": add(domain.pos, np.float64),
            "all_weight": add(domain.weight, np.float64),
        }


def _values(data: Any, fields: Sequence[str], packed: np.ndarray, time: float | None) -> np.ndarray:
    """[n, c] float32: the fields side by side, at the sites that have weight."""
    columns = []
    for name in fields:
        array = np.asarray(data[name])
        if array.dtype.kind == "c":
            array = np.stack([array.real, array.imag], axis=-1)
        used = np.unpackbits(packed, count=len(array)).view(bool)
        with np.errstate(over="ignore"):
            columns.append(array.reshape(len(array), -1)[used].astype(np.float32))
    if bad := [name for name, y in zip(fields, columns, strict=True) if not np.isfinite(y).all()]:
        when = "" if time is None else f" at time {time:g}"
        raise InputError(
            f"NaN or infinite values in {listed(bad)}{when}. Run the case again or remove its row."
        )
    return np.ascontiguousarray(np.concatenate(columns, axis=1))
