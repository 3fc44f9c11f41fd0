"""`fit`: from a data set to a surrogate."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.errors import InputError
from geo_rom.files import is_model
from geo_rom.surrogate import Surrogate
from geo_rom.surrogate.band import Band
from geo_rom.team import Team
from geo_rom.training import devices, loop, presets, pretraining, setup
from geo_rom.training.budget import Budget
from geo_rom.training.checkpoint import Checkpoint
from geo_rom.training.pod_rbf import fit_pod_rbf
from geo_rom.training.pool import Pool
from geo_rom.training.recipe import Recipe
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
    _check(recipe, ensemble=ensemble, seed=seed, out=out, resume=resume)
    fabric = devices.launch(device)
    progress = progress and fabric.is_global_zero
    team = Team(fabric.global_rank, fabric.world_size, fabric.device)
    plan = setup.Plan.of(data, recipe, source, fraction, team)
    checkpoint = None
    if out is not None:
        settings = {"data set": setup.fingerprint(plan.train, plan.team)}
        settings |= {"model or preset": repr(recipe)}
        settings |= {"seed": str(seed), "fraction": str(fraction), "ensemble": str(ensemble)}
        checkpoint = Checkpoint(Path(f"{out}.checkpoint"), settings)

    if recipe.architecture.model == "pod-rbf":
        chosen = modes or recipe.architecture.modes != Recipe().architecture.modes
        rom = _interpolant(data, plan, recipe.architecture.modes if chosen else None)
    else:
        run = loop.Run(**checkpoint.read()) if checkpoint and resume else loop.Run()
        if resume and minutes is None and steps is None:
            budget = Budget(**run.budget)
        run.budget = vars(budget)
        train, val = (
            Pool.of(part.cases, fraction, data.seed, plan.team) for part in (plan.train, plan.val)
        )
        fields, sources = list(data.schema.fields.values()), source.members if source else ()
        trainer = Trainer(plan.sizes, recipe, train, val, fields, fabric, seed, sources)
        members, history = trainer.members(ensemble, budget, run, checkpoint, progress)
        rom = Surrogate(members, plan.record.trained(history), plan.shape)
        if ensemble > 1:
            rom.band = Band.calibrate(rom, plan.val, fraction, plan.team)

    if out is not None and checkpoint and fabric.is_global_zero:
        rom.save(out)
        checkpoint.path.unlink(missing_ok=True)
    if progress:
        print(_verdict(rom, data.split("test")))
    return rom


def _recipe(preset: Any, source: Surrogate | None, **overrides: Any) -> Recipe:
    if preset is None:
        preset = Recipe(architecture=source.members[0].architecture) if source else Recipe()
    recipe = presets.load(preset)
    given = {name: value for name, value in overrides.items() if value is not None}
    return replace(recipe, architecture=presets.override(recipe.architecture, given, prefix="--"))


def _check(
    recipe: Recipe, *, ensemble: int, seed: int, out: str | os.PathLike[str] | None, resume: bool
) -> None:
    for option, value, least in (("--ensemble", ensemble, 1), ("--seed", seed, 0)):
        if value < least:
            raise InputError(f"{option} is {value}. Give {least} or more.")
    if ensemble > 1 and recipe.architecture.model == "pod-rbf":
        raise InputError("pod-rbf gives the same model every time. Leave --ensemble out.")
    if resume and out is None:
        raise InputError("resume continues from a checkpoint beside `out`. Give `out` too.")
    if out is not None and Path(out).is_dir():
        raise InputError(f"--out {out} is a folder. Give the name of the model file.")
    if out is not None and Path(out).is_file() and Path(out).stat().st_size and not is_model(out):
        raise InputError(f"--out {out} exists and is not a model. Give another name.")


def _interpolant(data: MeshDataset, plan: setup.Plan, modes: int | None) -> Surrogate:
    started, both = time.monotonic(), setup.joined(data, plan.train, plan.val)
    member = fit_pod_rbf(plan.sizes, Pool.of(both.cases, team=plan.team), modes=modes)
    record = setup.record_of(both, plan.val, plan.team, tied=True)
    record = replace(record, seen=plan.record.seen, seconds=time.monotonic() - started)
    return Surrogate([member], record, plan.shape)


def _verdict(rom: Surrogate, test: MeshDataset) -> str:
    if not len(test):
        return "No case is in the test split, so there is no test error."
    error = rom.evaluate(test).relative_error
    return f"Test relative error: {error:.3g}, over {len(test)} snapshots."
