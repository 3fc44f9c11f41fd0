"""The runs of each study, and what is measured on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.errors import InputError
from geo_rom.metrics import Errors
from geo_rom.training import pod, setup
from geo_rom.training.studies import figures
from geo_rom.training.studies.study import Row, Study

MODES = (1, 2, 4, 8, 16, 32, 64)
FRACTIONS = (0.05, 0.1, 0.25, 0.5, 1.0)
_MOST_LATENT, _HALVINGS = 10, 5


def compression(study: Study, *, modes: Sequence[int] = MODES) -> list[Row]:
    """Figure 6: the test error against N, with the latent size min(N, 10)."""
    if not modes or min(modes) < 1:
        raise InputError("--modes needs whole numbers above 0, as in 1,2,4.")
    name, data, test = "compression", study.data, study.data.split("test")
    recipe, models = study.begin(name), ["cga", "pod-dl-rom"]
    if reason := pod.refusal(data.cases, setup.shared_shape(data.split("train"))):
        study.say(f"POD is left out, because {reason}.")
        models = ["cga"]
    rows = []
    for count in sorted(set(modes)):
        options = {"preset": recipe, "modes": count, "latent": min(count, _MOST_LATENT)}
        for model in models:
            rom = study.run(name, f"{model}-{count}", data, model=model, **options)
            rows.append({"model": model, "modes": count, **_errors(rom.evaluate(test))})
            if model != "cga":
                projection = pod.projection_errors(rom.members[0], test.cases)
                rows.append({"model": "pod-projection", "modes": count, **_errors(projection)})
    study.write(name, rows, figures.compression(rows))
    return rows


def geometries(study: Study, *, counts: Sequence[int] = ()) -> list[Row]:
    """Figure 11: the error against the number of training geometries, by default halved 4 times.

    Smaller sets lie within larger ones, and the validation set shrinks in proportion.
    """
    name, data = "geometries", study.data
    rng = np.random.default_rng(study.seed)
    train, val = (rng.permutation(np.unique(data.split(s).groups)) for s in ("train", "val"))
    if counts and not 1 <= min(counts) <= max(counts) <= len(train):
        raise InputError(f"--counts needs numbers from 1 to {len(train)}, the training geometries.")
    recipe, rows = study.begin(name), []
    for count in sorted(set(counts) or {max(1, len(train) >> k) for k in range(_HALVINGS)}):
        kept = {"train": train[:count], "val": val[: -(-len(val) * count // len(train))]}
        part = setup.joined(data, *(_with_groups(data.split(s), own) for s, own in kept.items()))
        rom = study.run(name, f"geometries-{count}", part, preset=recipe)
        seen = rom.evaluate(part.split("train")).relative_error
        errors = _errors(rom.evaluate(data.split("test")))
        rows.append({"geometries": count, **errors, "train_relative_error": seen})
    study.write(name, rows, figures.geometries(rows))
    return rows


def resolution(study: Study, *, fractions: Sequence[float] = FRACTIONS) -> list[Row]:
    """Figures 14 and 15: the share of nodes seen in training against that used in testing."""
    if not fractions or not all(0 < fraction <= 1 for fraction in fractions):
        raise InputError("--fractions needs shares above 0 and at most 1, as in 0.05,0.5,1.")
    name, test = "resolution", study.data.split("test")
    recipe, shares = study.begin(name), sorted({float(share) for share in fractions})
    # Only the run on all nodes could use these features, and the runs must differ in nothing else.
    recipe = replace(recipe, architecture=replace(recipe.architecture, reference_frequencies=0))
    rows, curves = [], []
    for share in shares:
        rom = study.run(name, f"fraction-{share}", study.data, preset=recipe, fraction=share)
        cost = {"steps": rom.record.steps, "seconds": rom.record.seconds}
        for tested in sorted({*shares, 1.0}):
            errors = _errors(rom.evaluate(test, fraction=tested))
            rows.append({"train_fraction": share, "test_fraction": tested, **errors, **cost})
        keys = ("step", "seconds", "loss", "validation")
        curves += [{"train_fraction": share} | {k: e[k] for k in keys} for e in rom.record.history]
    study.write(f"{name}-curves", curves)
    study.write(name, rows, figures.resolution(rows, curves))
    return rows


def _with_groups(data: MeshDataset, groups: np.ndarray) -> MeshDataset:
    return data.select(np.isin(data.groups, groups))


def _errors(errors: Errors) -> Row:
    return {"relative_error": errors.relative_error, "global_error": errors.global_error}
