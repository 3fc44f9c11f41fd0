"""Turning one run's result files into one cache entry. This needs VTK."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from geo_rom.datasets.builder import Builder
from geo_rom.datasets.entry import EntryWriter
from geo_rom.datasets.readers import Result
from geo_rom.datasets.recipe import Outcome, Recipe, entry_name, stamp
from geo_rom.datasets.table import Run
from geo_rom.errors import InputError
from geo_rom.files import atomic_path


def ingest(read: Callable[[str], Result], run: Run, recipe: Recipe, folder: Path) -> Outcome:
    """Write the run's entry into `folder`, holding one step in memory at a time."""
    outcome = Outcome(fields=recipe.fields)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        draft = Path(scratch, "entry")
        with draft.open("wb") as stream, Path(scratch, "steps").open("w+b") as spool:
            builder = Builder(EntryWriter(stream), spool, recipe, outcome)
            for number, file in enumerate(run.files):
                try:
                    source = read(file)
                    builder.stamps += [stamp(path) for path in source.files]
                    for step, time in _steps(source, run, number, recipe):
                        builder.add(file, source, step, time)
                except InputError as error:
                    outcome.problems.append((file, getattr(error, "cause", str(error))))
            if outcome.problems or builder.undecided:
                return outcome
            description = builder.finish()
        outcome.path = folder / entry_name(run, description)
        with atomic_path(outcome.path) as path:
            draft.replace(path)
    return outcome


def _steps(
    source: Result, run: Run, number: int, recipe: Recipe
) -> Iterator[tuple[int, float | None]]:
    """The steps to take from one of the run's files, each with its time if it has one."""
    times = source.times
    if recipe.steps == "last":
        yield max(len(times) - 1, 0), (run.times[number] if run.times else None)
    elif run.times is None:
        yield from enumerate(times) if times else [(0, None)]
    elif len(times) > 1:
        raise InputError(
            "it has its own time steps, and the table has a column of times. Remove the column, "
            'or put parameters = ["t"] in geo-rom.toml if it is not time.'
        )
    else:
        yield 0, run.times[number]
