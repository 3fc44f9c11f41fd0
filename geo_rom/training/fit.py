"""`fit`: from a data set to a surrogate."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.errors import InputError
from geo_rom.surrogate import Surrogate
from geo_rom.training import devices, loop, setup
from geo_rom.training.budget import Budget
from geo_rom.training.checkpoint import Checkpoint
from geo_rom.training.recipe import Recipe
from geo_rom.training.sampling import Pool
from geo_rom.training.trainer import Trainer


def fit(
    data: MeshDataset,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    model: str | None = None,
    preset: str | os.PathLike[str] | Recipe | None = None,
    modes: int | None = None,
    latent: int | None = None,
    fraction: float = 1.0,
    ensemble: int = 1,
    seed: int = 0,
    device: str = "auto",
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
) -> Surrogate:
    """Train on the "train" split of `data`, and keep the weights that do best on "val".

    The budget is `minutes` in all (2 by default) or `steps` for each of the `ensemble` members.
    `model`, `modes` and `latent` override those of `preset`. Training sees only a fixed `fraction`
    of each case's nodes. With `out`, the model is saved there, and until then a checkpoint beside
    it lets `resume` continue. With `progress`, it shows a bar and prints the test error.
    """
    started = time.monotonic()
    budget = Budget.of(minutes, steps)
    recipe = _recipe(preset, model=model, modes=modes, latent=latent)
    for option, value, least in (("--ensemble", ensemble, 1), ("--seed", seed, 0)):
        if value < least:
            raise InputError(f"{option} is {value}. Give {least} or more.")
    if resume and out is None:
        raise InputError("resume continues from a checkpoint beside `out`. Give `out` too.")
    if out is not None and Path(out).is_dir():
        raise InputError(f"--out {out} is a folder. Give the name of the model file.")
    train, val = data.split("train"), data.split("val")
    if not len(train):
        raise InputError("No case is in the train split. Mark some as train in cases.csv.")
    fabric = devices.launch(device)
    progress = progress and fabric.is_global_zero

    shape = setup.shared_shape(train)
    # Features of a node's number say nothing of the nodes that a fraction hides.
    tied = shape is not None and recipe.architecture.reference_frequencies > 0 and fraction == 1
    sizes, record = setup.sizes_of(train, tied=tied), setup.record_of(train, val, tied=tied)

    checkpoint = None
    if out is not None:
        settings = {"data set": setup.fingerprint(train), "model or preset": repr(recipe)}
        settings |= {"seed": str(seed), "fraction": str(fraction), "ensemble": str(ensemble)}
        checkpoint = Checkpoint(Path(f"{out}.checkpoint"), settings)
    run = loop.Run(**checkpoint.read()) if checkpoint and resume else loop.Run()
    if resume and minutes is None and steps is None:
        budget = Budget(**run.budget)
    run.budget = vars(budget)

    pools = [Pool.of(part.cases, fraction, data.seed) for part in (train, val)]
    fields = list(data.schema.fields.values())
    trainer = Trainer(sizes, recipe, *pools, fields, fabric, seed)
    members, history = trainer.members(ensemble, budget, run, checkpoint, progress)

    total = sum({entry["member"]: entry["step"] for entry in history}.values())
    seconds = time.monotonic() - started
    record = replace(record, history=history, steps=int(total), seconds=seconds)
    rom = Surrogate(members, record, shape)
    if out is not None and checkpoint and fabric.is_global_zero:
        rom.save(out)
        checkpoint.path.unlink(missing_ok=True)
    if progress:
        print(verdict(rom, data))
    return rom


def verdict(rom: Surrogate, data: MeshDataset) -> str:
    """The error on the cases that training never saw, in words."""
    test = data.split("test")
    if not len(test):
        return "No case is in the test split, so there is no test error."
    error = rom.evaluate(test).relative_error
    return f"Test relative error: {error:.3g}, over {len(test)} snapshots."


def _recipe(preset: Any, **overrides: Any) -> Recipe:
    recipe = preset or Recipe()
    given = {name: value for name, value in overrides.items() if value is not None}
    return replace(recipe, architecture=replace(recipe.architecture, **given))
