"""Opening a folder of result files."""

import os
import time
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from geo_rom.datasets.cache import Cache
from geo_rom.datasets.collection import Contents
from geo_rom.datasets.isolation import isolated, isolated_map
from geo_rom.datasets.loading import load_entries
from geo_rom.datasets.options import read_options
from geo_rom.datasets.recipe import Outcome, Recipe
from geo_rom.datasets.table import Run, parameter_roles, read_table
from geo_rom.errors import InputError

MAX_JOBS = 4
"""Workers by default. Each holds a whole mesh, so more need more memory."""

_WORKER_START_SECONDS = 3


def open_folder(
    root: Path,
    overrides: Mapping[str, Any],
    *,
    cache: str | os.PathLike[str] | None,
    jobs: int | None,
    progress: bool,
) -> Contents:
    """Read the table, and whichever files the cache lacks. One error lists every problem."""
    options = read_options(root).updated(overrides)
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    problems: list[str] = []
    table = read_table(root, options, problems)
    parameter_roles(table, options, problems)
    entries = load_entries(
        table.runs,
        options,
        Cache(root, cache),
        partial(_ingest, root, jobs),
        source=root,
        problems=problems,
        progress=progress,
    )
    return Contents(table, entries, options, partial(_read, root))


def _ingest(
    root: Path, jobs: int | None, runs: Sequence[Run], recipe: Recipe, folder: Path
) -> Generator[tuple[int, Outcome], None, None]:
    """Read in worker processes: one while that is quick, since each takes seconds to start."""
    work, jobs = partial(_work, root, recipe, folder), jobs or min(os.cpu_count() or 1, MAX_JOBS)
    waiting = deque(enumerate(runs))
    while waiting:
        place, run = item = waiting.popleft()
        try:
            outcome, seconds = isolated(lambda _name, item: work(item), run.files[0], item)
        except InputError as error:
            yield place, _crashed(run, error)
            break
        yield place, outcome
        if jobs > 1 and seconds * len(waiting) > _WORKER_START_SECONDS:
            break
    for (place, run), result in isolated_map(
        work, waiting, jobs=jobs, name=lambda i: i[1].files[0]
    ):
        yield place, _crashed(run, result) if isinstance(result, InputError) else result[0]


def _work(root: Path, recipe: Recipe, folder: Path, item: tuple[int, Run]) -> tuple[Outcome, float]:
    from geo_rom.datasets.ingest import ingest

    start = time.perf_counter()
    return ingest(partial(_read, root), item[1], recipe, folder), time.perf_counter() - start


def _crashed(run: Run, error: InputError) -> Outcome:
    subject = "it" if len(run.files) == 1 else "it or a later step of its case"
    return Outcome(problems=[(run.files[0], str(error).replace(run.files[0], subject, 1))])


def _read(root: Path, file: str) -> Any:
    from geo_rom.datasets import readers

    return readers.read(root / file)
