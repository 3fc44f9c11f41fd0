"""Getting one entry for each run, all with the same fields and patches, at the least cost."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from geo_rom.datasets.agreement import common_fields, common_patches, disagreements
from geo_rom.datasets.cache import Cache
from geo_rom.datasets.entry import Entry
from geo_rom.datasets.options import Options
from geo_rom.datasets.problems import listed, refuse
from geo_rom.datasets.recipe import Outcome, Recipe
from geo_rom.datasets.table import Run
from geo_rom.errors import InputError
from geo_rom.progress import progress_bar

Ingester = Callable[[Sequence[Run], Recipe, Path], Generator[tuple[int, Outcome], None, None]]
"""Writes entries into a folder, and yields each run's place and outcome in any order."""


def load_entries(
    runs: Sequence[Run],
    options: Options,
    cache: Cache,
    ingester: Ingester,
    *,
    source: object,
    problems: list[str],
    progress: bool,
) -> list[Entry]:
    """One entry for each run, or one error for `problems` and all that the files add to them.

    What all runs share is known only once all are read. So each first gets its own fields and
    patches, and only a run that has more than the others is read again.
    """
    recipe = Recipe(options.fields, None, options.patch_array, options.patches, options.steps)
    with contextlib.ExitStack() as stack:
        loader = _Loader(runs, cache, ingester, stack, progress)
        entries = loader.provide(recipe)
        if recipe.fields is None:
            available: dict[str, Any] = {
                run.files[0]: entry.description["available"] if entry else outcome.available
                for run, entry, outcome in zip(runs, entries, loader.outcomes(), strict=True)
                if entry or outcome.available is not None
            }
            if fields := common_fields(available, problems):
                recipe = replace(recipe, fields=fields)
                entries = loader.provide(recipe)
        found = {run.files[0]: e.description for run, e in zip(runs, entries, strict=True) if e}
        differences = disagreements(found) if recipe.fields else []
        refuse(source, problems + loader.problems() + differences)
        entries = loader.provide(replace(recipe, patches=common_patches(found.values())))
        refuse(source, loader.problems())
        complete = [entry for entry in entries if entry]
        if len(complete) < len(runs):
            raise InputError(f"{source} or geo-rom changed during reading. Try again.")
        if loader.locked:
            cache.tidy(runs, complete)
    return complete


class _Loader:
    def __init__(
        self,
        runs: Sequence[Run],
        cache: Cache,
        ingester: Ingester,
        stack: contextlib.ExitStack,
        progress: bool,
    ) -> None:
        self._runs, self._cache, self._ingester = runs, cache, ingester
        self._stack, self._progress = stack, progress
        self._variants = cache.entries(runs)
        self._failures: dict[int, Outcome] = {}
        self.locked = False

    def provide(self, recipe: Recipe) -> list[Entry | None]:
        """Each run's entry for the recipe, made now if need be; None where that fails."""
        if not self.locked and self._lacking(recipe):
            self._stack.enter_context(self._cache.writing())
            self.locked = True
            self._variants = self._cache.entries(self._runs)
        if lacking := self._lacking(recipe):
            work = self._ingester([self._runs[i] for i in lacking], recipe, self._cache.folder)
            with progress_bar(self._progress) as bar, contextlib.closing(work):
                task = bar.add_task("Reading cases", total=len(lacking))
                for place, outcome in work:
                    if outcome.path is None:
                        self._failures[lacking[place]] = outcome
                    else:
                        self._failures.pop(lacking[place], None)
                        self._variants[lacking[place]].append(Entry(outcome.path))
                    bar.advance(task)
        return self._matches(recipe)

    def outcomes(self) -> list[Outcome]:
        return [self._failures.get(i) or Outcome() for i in range(len(self._runs))]

    def problems(self) -> list[str]:
        """One message for each cause, with the files that have it."""
        files: dict[str, list[str]] = {}
        for _, outcome in sorted(self._failures.items()):
            for file, cause in outcome.problems:
                files.setdefault(cause, []).append(file)
        return [f"{listed(names, 8)}: {cause}" for cause, names in files.items()]

    def _matches(self, recipe: Recipe) -> list[Entry | None]:
        return [
            next((entry for entry in variants if recipe.accepts(entry.description)), None)
            for variants in self._variants
        ]

    def _lacking(self, recipe: Recipe) -> list[int]:
        """Runs with no entry, less those that would only fail again."""
        return [
            i
            for i, entry in enumerate(self._matches(recipe))
            if entry is None
            and not (
                (failure := self._failures.get(i))
                and (failure.available is None or failure.fields == recipe.fields)
            )
        ]
