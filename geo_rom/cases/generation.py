"""Solving a case at many parameters, in parallel, into a data folder."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from geo_rom.cases.case import Case, Parameters
from geo_rom.cases.catalogue import load_case
from geo_rom.cases.folder import Folder
from geo_rom.datasets.isolation import isolated_map
from geo_rom.errors import InputError
from geo_rom.progress import progress_bar

MAX_SAMPLES = 1_000_000
CRASH = "the solver's process crashed, or ran out of memory"


@dataclass(frozen=True)
class Failure:
    """A sample that was not written."""

    file: str
    parameters: Parameters
    reason: str


@dataclass
class Outcome:
    """What one call of `generate` did."""

    samples: int
    """The size of the whole set."""
    finished: int = 0
    """Samples now in the folder, from this and other runs."""
    solved: int = 0
    seconds: float = 0.0
    """CPU time of this run's meshing, solving and writing."""
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class _Refusal:
    """Bad input that every sample would meet, so that the run stops."""

    message: str


def generate(
    name: str,
    out: str | os.PathLike[str],
    *,
    size: str = "small",
    samples: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    share: tuple[int, int] = (1, 1),
    progress: bool = True,
) -> Outcome:
    """Solve the samples of a case that the folder `out` still lacks.

    `name`, `size` and `options` are as for `load_case`. `jobs` defaults to one for each core.
    With `share=(k, n)`, only every n-th sample is solved, starting from the k-th.
    """
    case = load_case(name, size=size, **options or {})
    samples = case.samples if samples is None else samples
    part, parts = share
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"Cannot make {samples} samples. Ask for 1 to {MAX_SAMPLES:,}.")
    if not 1 <= part <= parts:
        raise InputError(f"There is no share {part} of {parts}. Shares count from 1.")
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give 0 or more.")
    if jobs is not None and jobs < 1:
        raise InputError(f"Cannot run {jobs} jobs. Give 1 or more.")

    folder = Folder(Path(out), case, name=name, size=size, samples=samples, seed=seed)
    folder.claim()
    pending = sorted(set(range(part - 1, samples, parts)) - set(folder.finished()))
    tasks = [(folder.path / folder.files[index], folder.parameters(index)) for index in pending]
    results = isolated_map(partial(_solve, json.dumps(folder.settings)), tasks, jobs=jobs)
    outcome = Outcome(samples)
    try:
        with closing(results), progress_bar(progress) as bar:  # type: ignore[type-var]
            for (path, parameters), result in bar.track(results, len(tasks), description=name):
                if isinstance(result, float):
                    outcome.solved += 1
                    outcome.seconds += result
                elif isinstance(result, _Refusal):
                    raise InputError(result.message)
                else:
                    reason = result if isinstance(result, str) else CRASH
                    outcome.failures.append(Failure(path.name, parameters, reason))
    finally:
        outcome.finished = folder.write_table()
    return outcome


def _solve(settings: str, task: tuple[Path, Parameters]) -> float | str | _Refusal:
    """In a worker: write one sample, and return its CPU time or why its solve failed."""
    path, parameters = task
    try:
        case, start = _load(settings), time.process_time()
        case.simulate(parameters).save(path)
    except InputError as error:
        return _Refusal(str(error))
    except Exception as error:  # Netgen, NGSolve and a user's own code raise anything.
        return f"{type(error).__name__}: {error}"
    return time.process_time() - start


@cache
def _load(settings: str) -> Case:
    table = json.loads(settings)
    return load_case(table["name"], size=table["size"], **table["options"])
