"""`fit`: from a data set to a surrogate."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.errors import InputError
from geo_rom.models import Sizes
from geo_rom.surrogate import Surrogate, is_model
from geo_rom.surrogate.band import Band
from geo_rom.training import devices, loop, pod, presets, pretraining, setup
from geo_rom.training.budget import Budget
from geo_rom.training.checkpoint import Checkpoint
from geo_rom.training.pod_rbf import fit_pod_rbf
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
    start_from: Surrogate | str | os.PathLike[str] | None = None,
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

    `start_from` is a model whose weights, and by default architecture, training starts from.
    "pod-rbf" needs no budget, and fits "train" and "val" together because it cross-validates.
    """
    budget = Budget.of(minutes, steps)
    source = None if start_from is None else pretraining.open_source(start_from, data)
    recipe = _recipe(preset, source, model=model, modes=modes, latent=latent)
    for option, value, least in (("--ensemble", ensemble, 1), ("--seed", seed, 0)):
        if value < least:
            raise InputError(f"{option} is {value}. Give {least} or more.")
    if resume and out is None:
        raise InputError("resume continues from a checkpoint beside `out`. Give `out` too.")
    if out is not None and Path(out).is_dir():
        raise InputError(f"--out {out} is a folder. Give the name of the model file.")
    if out is not None and Path(out).is_file() and not is_model(out):
        raise InputError(f"--out {out} exists and is not a model. Give another name.")
    train, val = data.split("train"), data.split("val")
    if not len(train):
        raise InputError("No case is in the train split. Mark some as train in cases.csv.")
    fabric = devices.launch(device)
    progress = progress and fabric.is_global_zero

    shape = setup.shared_shape(train)
    # Features of a node's number say nothing of the nodes that a fraction hides.
    tied = shape is not None and recipe.architecture.reference_frequencies > 0 and fraction == 1
    tied &= source is None or source.record.topology is not None
    if recipe.architecture.model != "cga":
        pod.check([*train.cases, *val.cases], shape, fraction)
        tied = True
    sizes, record = Sizes.of(train, tied=tied), setup.record_of(train, val, tied=tied)
    sizes = sizes if recipe.linear_parameters else replace(sizes, linear=())
    if source is not None:
        pretraining.check(source, sizes, recipe.architecture)
    if recipe.architecture.model == "pod-rbf":
        if ensemble > 1:
            raise InputError("pod-rbf gives the same model every time. Leave --ensemble out.")
        started = time.monotonic()
        both = setup.joined(data, train, val)
        chosen = modes or recipe.architecture.modes != Recipe().architecture.modes
        member = fit_pod_rbf(sizes, both.cases, modes=recipe.architecture.modes if chosen else None)
        record = replace(setup.record_of(both, val, tied=True), seen=record.seen)
        rom = Surrogate([member], replace(record, seconds=time.monotonic() - started), shape)
        return _delivered(rom, data, out if fabric.is_global_zero else None, progress)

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
    trainer = Trainer(sizes, recipe, *pools, fields, fabric, seed, source.members if source else ())
    members, history = trainer.members(ensemble, budget, run, checkpoint, progress)

    ends = {entry["member"]: entry for entry in history}.values()
    total, seconds = (sum(entry[key] for entry in ends) for key in ("step", "seconds"))
    record = replace(record, history=history, steps=int(total), seconds=seconds)
    rom = Surrogate(members, record, shape)
    if len(members) > 1:
        rom.band = Band.calibrate(rom, val, fraction)
    return _delivered(rom, data, out if fabric.is_global_zero else None, progress)


def _delivered(
    rom: Surrogate, data: MeshDataset, out: str | os.PathLike[str] | None, progress: bool
) -> Surrogate:
    if out is not None:
        rom.save(out)
        Path(f"{out}.checkpoint").unlink(missing_ok=True)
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


def _recipe(preset: Any, source: Surrogate | None, **overrides: Any) -> Recipe:
    if preset is None:
        preset = Recipe(architecture=source.members[0].architecture) if source else Recipe()
    recipe = presets.load(preset)
    given = {name: value for name, value in overrides.items() if value is not None}
    return replace(recipe, architecture=presets.override(recipe.architecture, given, prefix="--"))
