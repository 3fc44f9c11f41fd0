"""Simulation results as a PyG dataset of snapshots."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch_geometric.data import Data, Dataset

from geo_rom.datasets.collection import Collection, Contents
from geo_rom.datasets.folder import open_folder
from geo_rom.datasets.pack import MANIFEST, open_pack, write_pack
from geo_rom.datasets.splits import SPLITS
from geo_rom.datasets.trajectory import Trajectory
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Domain, Location

if TYPE_CHECKING:
    import pyvista as pv

Transform = Callable[[Data], Data]


class MeshDataset(Dataset):
    """The snapshots of a folder of mesh files with a cases.csv, or of a pack.

    `dataset[i]` is a `Data` with pos [n, d], y [n, c], node_weight [n], x [n, f], mu [1, p],
    xi [1, g], t [1, 1] and case_id [1], the case's place in the whole data set. Splits, slices and
    shuffles are views: they share the cache, and number their own cases from zero.

    `fields`, `geometry`, `linear`, `parameters`, `ignore`, `patch_array` and `patches` override the
    keys of geo-rom.toml. `seed` draws the splits that the table lacks. `cache` is the folder for
    caches, and `jobs` the number of processes that fill it.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        *,
        fields: Sequence[str] | None = None,
        geometry: Sequence[str] | None = None,
        linear: Sequence[str] | None = None,
        parameters: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        patch_array: str | None = None,
        patches: Mapping[str, int] | None = None,
        seed: int = 0,
        transform: Transform | None = None,
        cache: str | os.PathLike[str] | None = None,
        jobs: int | None = None,
        progress: bool = True,
    ) -> None:
        folder = Path(root).expanduser().resolve()
        if not folder.is_dir():
            raise InputError(f"{root} is not a folder. Give the folder that holds cases.csv.")
        overrides = {"fields": fields, "geometry": geometry, "linear": linear}
        overrides |= {"parameters": parameters, "ignore": ignore}
        options = overrides | {"patch_array": patch_array, "patches": patches}
        if (folder / MANIFEST).is_file():
            contents = open_pack(folder, options)
        else:
            contents = open_folder(folder, options, cache=cache, jobs=jobs, progress=progress)
        self._start(str(folder), contents, seed, transform)

    @classmethod
    def from_arrays(
        cls,
        meshes: Sequence[Any],
        fields: Mapping[str, Sequence[Any]] | Sequence[str] | None = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        times: Sequence[Any] | None = None,
        split: Sequence[str] | None = None,
        location: Location | None = None,
        geometry: Sequence[str] | None = None,
        linear: Sequence[str] | None = None,
        patch_array: str | None = None,
        patches: Mapping[str, int] | None = None,
        seed: int = 0,
        transform: Transform | None = None,
        progress: bool = False,
    ) -> Self:
        """A data set from memory, with one PyVista mesh, meshio mesh or [n, d] cloud per case.

        `fields` names arrays on the meshes, or maps each name to one array per case: [n] or [n, c],
        and [steps, n] or [steps, n, c] with `times`. `times` is one grid, or one per case.
        `parameters` maps each name to one number per case. `location` says whether arrays belong to
        points or cells, where their length does not.
        """
        from geo_rom.datasets.in_memory import open_arrays

        options = {"geometry": geometry, "linear": linear}
        contents = open_arrays(
            meshes,
            fields,
            {} if parameters is None else parameters,
            options | {"patch_array": patch_array, "patches": patches},
            times=times,
            split=split,
            location=location,
            progress=progress,
        )
        dataset = cls.__new__(cls)
        dataset._start(None, contents, seed, transform)
        return dataset

    def _start(
        self, root: str | None, contents: Contents, seed: int, transform: Transform | None
    ) -> None:
        super().__init__(root, transform)
        self._all = Collection(contents, seed)
        self._members: tuple[Any, list[tuple[int, np.ndarray]]] | None = None
        self.seed = seed
        self.options = contents.options
        self.case_options = contents.options.case
        self.ignored = contents.table.ignored
        self.schema = self._all.schema
        self.linear = self._all.linear
        self.drawn = self._all.drawn

    def len(self) -> int:
        return int(self._all.starts[-1])

    def get(self, idx: int) -> Data:
        index = int(np.searchsorted(self._all.starts, idx, side="right")) - 1
        case, step = self._all.trajectory(index), idx - self._all.starts[index]
        arrays = {
            "pos": case.pos,
            "x": case.x,
            "y": case.y[:, step],
            "node_weight": case.weight,
            "mu": case.mu[None],
            "xi": case.xi[None],
            "t": case.times[step].reshape(1, 1),
        }
        tensors = {key: torch.from_numpy(np.array(a, np.float32)) for key, a in arrays.items()}
        return Data(**tensors, case_id=torch.tensor([index]))

    @property
    def cases(self) -> Sequence[Trajectory]:
        """The view's cases in order of first appearance, each with the steps that it holds."""
        return [_with_steps(self._all.trajectory(case), steps) for case, steps in self._view()]

    @property
    def groups(self) -> np.ndarray:
        """[cases] a number that is equal for cases of one geometry."""
        return self._all.groups[[case for case, _ in self._view()]]

    def split(self, name: str) -> Self:
        """The part of this view that is in "train", "val" or "test". It may be empty."""
        if name not in SPLITS:
            raise InputError(f"There is no split {name!r}. Choose train, val or test.")
        return self.select(self._all.splits[[case for case, _ in self._view()]] == name)

    def select(self, case_indices: Sequence[int] | np.ndarray) -> Self:
        """The view of some of this view's cases, given by index or as a mask."""
        members, chosen = self._view(), np.asarray(case_indices)
        places = np.arange(len(members))[chosen] if chosen.size else ()
        parts = [self._all.starts[members[i][0]] + members[i][1] for i in places]
        view = copy.copy(self)
        view._indices = np.concatenate(parts).tolist() if parts else []
        return view

    def timed(self) -> Self:
        """This view for a time-dependent model: one-step cases keep the times that they state."""
        view = copy.copy(self)
        view._all = self._all.timed()
        view.schema = view._all.schema
        return view

    def parameters(self, case: int) -> dict[str, float]:
        """Every parameter of a case by name, constants included."""
        return self._all.parameters(self._view()[case][0])

    def domain(self, case: int) -> Domain:
        """The geometry of a case, from the cache alone."""
        return self._all.domain(self._view()[case][0])

    def skeleton(self, case: int) -> dict[str, np.ndarray]:
        """The cells and labels of a case as plain arrays, from the cache alone."""
        return self._all.skeleton(self._view()[case][0])

    def mesh(self, case: int, step: int = 0) -> "pv.UnstructuredGrid":
        """A case at one of its steps, read again from its source."""
        index, steps = self._view()[case]
        return self._all.mesh(index, steps[step])

    def pack(self, folder: str | os.PathLike[str]) -> None:
        """Write the whole data set as a folder that opens with no mesh files and no VTK."""
        if len(set(self.indices())) < self.len():
            raise InputError("Only a whole data set can be packed, not a split or slice of it.")
        write_pack(self._all.contents, Path(folder).expanduser())

    def _view(self) -> list[tuple[int, np.ndarray]]:
        """Each case of the view, with its steps. PyG makes a view by replacing `_indices`."""
        if self._members is None or self._members[0] is not self._indices:
            snapshots = np.asarray(self.indices(), dtype=np.int64)
            cases = np.searchsorted(self._all.starts, snapshots, side="right") - 1
            unique = np.unique(snapshots)
            bounds, starts = np.searchsorted(unique, self._all.starts), self._all.starts
            order = dict.fromkeys(cases.tolist())
            members = [(i, unique[bounds[i] : bounds[i + 1]] - starts[i]) for i in order]
            self._members = (self._indices, members)
        return self._members[1]

    def __repr__(self) -> str:
        return (
            f"MeshDataset(cases={len(self._view())}, snapshots={len(self)}, "
            f"fields={self.schema.fields}, physical={list(self.schema.physical)}, "
            f"geometric={list(self.schema.geometric)})"
        )


def _with_steps(case: Trajectory, steps: np.ndarray) -> Trajectory:
    """The case at some of its steps. Evenly spaced ones stay memory-mapped."""
    if len(steps) == len(case.times):
        return case
    strides = set(np.diff(steps).tolist()) or {1}
    index = slice(steps[0], steps[-1] + 1, strides.pop()) if len(strides) == 1 else steps
    return replace(case, y=case.y[:, index], times=case.times[index])
