"""Opening meshes and arrays that are already in memory."""

import shutil
import tempfile
import weakref
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvista as pv

from geo_rom.datasets.arrays import GridArrays
from geo_rom.datasets.cache import Cache
from geo_rom.datasets.collection import Contents
from geo_rom.datasets.columns import Columns
from geo_rom.datasets.ingest import ingest
from geo_rom.datasets.loading import load_entries
from geo_rom.datasets.merging import Blocks
from geo_rom.datasets.meshes import as_grid
from geo_rom.datasets.options import Options
from geo_rom.datasets.problems import refuse
from geo_rom.datasets.readers.result import Result, Source
from geo_rom.datasets.recipe import Outcome, Recipe
from geo_rom.datasets.table import Run, parameter_roles, tabulate
from geo_rom.errors import InputError
from geo_rom.geometry.domain import Location

_SOURCE = "from_arrays"


def open_arrays(
    meshes: Sequence[Any],
    fields: Mapping[str, Sequence[Any]] | Sequence[str] | None,
    parameters: Mapping[str, Any],
    overrides: Mapping[str, Any],
    *,
    times: Sequence[Any] | None,
    split: Sequence[str] | None,
    location: Location | None,
    progress: bool,
) -> Contents:
    """The work of `MeshDataset.from_arrays`. The entries' folder goes when the data set does."""
    if not isinstance(meshes, Sequence | np.ndarray | pv.MultiBlock) or not len(meshes):
        raise InputError("meshes must be a list with one mesh or array of points for each case.")
    if not hasattr(parameters, "items"):
        raise InputError('parameters must map names to values, as in {"radius": [0.1, 0.2]}.')
    if location not in (None, "point", "cell"):
        raise InputError(f'location must be "point" or "cell", not {location!r}.')
    arrays = dict(fields) if isinstance(fields, Mapping) else {}
    options = Options().updated({**overrides, "fields": list(arrays) or fields}, _SOURCE)
    if times is not None and not arrays:
        raise InputError("With times, give fields as a mapping from names to arrays of steps.")
    names = [f"case {i}" for i in range(len(meshes))]
    if times is None or (len(times) and np.ndim(times[0]) == 0):
        times = [times] * len(names)
    values = {str(name): _floats(name, column) for name, column in parameters.items()}
    splits = [""] * len(names) if split is None else [str(name or "") for name in split]
    problems = [
        f"The parameter {name} must be one finite number for each of the {len(names)} meshes."
        for name, column in values.items()
        if column.shape != (len(names),) or not np.isfinite(column).all()
    ] + [
        f"{name} has {len(column)} entries for {len(names)} meshes. Give one for each."
        for name, column in (*arrays.items(), ("times", times), ("split", splits))
        if len(column) != len(names)
    ]
    refuse(_SOURCE, problems)
    table = tabulate(Columns(names, splits, parameters=values), names, problems)
    if all(_is_one_step(own) for own in times) and np.ptp(_floats("times", times)):
        # As with a time column: the times that one-step files state would count for nothing.
        pairs = zip(table.runs, times, strict=True)
        table = replace(table, runs=[replace(run, times=(float(t),)) for run, (t,) in pairs])
    parameter_roles(table, options, problems)
    given = zip(meshes, times, *arrays.values(), strict=True)
    cases = _Cases(dict(zip(names, given, strict=True)), list(arrays), location)
    entries = load_entries(
        table.runs,
        options,
        Cache(cases.scratch, cases.scratch),
        cases.ingest,
        source=_SOURCE,
        problems=problems,
        progress=progress,
    )
    return Contents(table, entries, options, cases.read)


class _Cases:
    """Presents each case, a tuple of its mesh, times and arrays, as a reader presents a file."""

    def __init__(self, cases: dict[str, Any], fields: list[str], location: Location | None) -> None:
        self._cases, self._fields, self._location = cases, fields, location
        self.scratch = Path(tempfile.mkdtemp(prefix="geo-rom-"))
        weakref.finalize(self, shutil.rmtree, self.scratch, ignore_errors=True)

    def ingest(
        self, runs: Sequence[Run], recipe: Recipe, folder: Path
    ) -> Generator[tuple[int, Outcome], None, None]:
        yield from enumerate(ingest(self.read, run, recipe, folder) for run in runs)

    def read(self, name: str) -> Result:
        mesh, times, *columns = self._cases[name]
        grid = as_grid(mesh)
        if times is not None and (_floats("times", times).ndim != 1 or not len(times)):
            raise InputError("times must be a list of numbers, or one such list for each case.")
        steps = () if times is None else (len(times),)
        arrays = {f: _floats(f, column) for f, column in zip(self._fields, columns, strict=True)}
        places = {field: self._place(field, array, steps, grid) for field, array in arrays.items()}
        base = GridArrays.of(grid)

        def load(step: int) -> Blocks:
            data = {
                "point": {k: v for k, v in base.point_data.items() if k not in arrays},
                "cell": {k: v for k, v in base.cell_data.items() if k not in arrays},
            }
            for field, array in arrays.items():
                values = np.array(array[step] if steps else array, dtype=np.float64)
                flat = values.reshape(len(values), -1)
                data[places[field]][field] = flat[:, 0] if flat.shape[1] == 1 else flat
            return [("", replace(base, point_data=data["point"], cell_data=data["cell"]))]

        return Result(Path(name), Source(load, [float(t) for t in times] if steps else ()))

    def _place(
        self, field: str, array: np.ndarray, steps: tuple[int, ...], grid: pv.UnstructuredGrid
    ) -> str:
        fits = [
            place
            for place, count in (("point", grid.n_points), ("cell", grid.n_cells))
            if array.shape[: len(steps) + 1] == (*steps, count) and self._location in (None, place)
        ]
        if not fits or not array.size:
            lead = f"{steps[0]}, " if steps else ""
            raise InputError(
                f"{field} has the shape {array.shape}. Give [{lead}n] or [{lead}n, c], for the "
                f"mesh's {grid.n_points} points or {grid.n_cells} cells."
            )
        if len(fits) > 1 and grid.get_cell(0).dimension > 0:
            raise InputError(f"{field} fits both the points and the cells. Give location.")
        return fits[0]


def _is_one_step(times: Any) -> bool:
    return times is not None and _floats("times", times).shape == (1,)


def _floats(name: object, values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
        return array if array.dtype.kind == "f" else array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} is not an array of real numbers.") from None
