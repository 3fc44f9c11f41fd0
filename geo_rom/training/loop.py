"""The training loop: spend the budget, keep the best weights, survive interruption."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from geo_rom.errors import DivergedError
from geo_rom.training.budget import Budget
from geo_rom.training.checkpoint import Checkpoint, stop_requests
from geo_rom.training.step import Stepper
from geo_rom.training.validation import Validator

_VALIDATIONS = 20
_SECONDS_BETWEEN_CHECKPOINTS = 10.0
_STEPS_BETWEEN_CHECKS = 50
_EXPLOSION = 1e3
"""A loss this many times its first value has diverged, finite or not."""


@dataclass
class Run:
    """How far the training of an ensemble's members, one after another, has come."""

    finished: list[dict[str, Tensor]] = field(default_factory=list)
    """The weights of the members before this one."""
    history: list[dict[str, float]] = field(default_factory=list)
    budget: dict[str, Any] = field(default_factory=dict)
    """The whole run's, for a resumption that gives none."""
    step: int = 0
    seconds: float = 0.0
    validations: int = 0
    first_loss: float = 0.0
    best_error: float = math.inf
    best: dict[str, Tensor] | None = None
    stepper: dict[str, Any] | None = None
    """This member's weights and optimiser, as of the last checkpoint."""


def train(
    stepper: Stepper,
    validator: Validator,
    budget: Budget,
    run: Run,
    checkpoint: Checkpoint | None,
    report: Callable[[float, float], None],
) -> Run:
    """Train one member to the end of its budget, and return the `Run` for the next.

    `report` receives the share of the budget that is spent and the latest validation error.
    """
    model, fabric = stepper.model, stepper.fabric
    if run.stepper is not None:
        stepper.restore(run.stepper)
    start = time.monotonic() - run.seconds
    saved, error, losses = -math.inf, math.nan, list[Tensor]()
    with stop_requests() as stop:
        while True:
            # Ranks must agree on the clock and on stopping, or one would wait for ever.
            clock = torch.tensor([time.monotonic() - start, len(stop)], dtype=torch.float64)
            if fabric.world_size > 1:
                clock = fabric.strategy.all_reduce(clock.to(fabric.device), reduce_op="mean")
            run.seconds, stopping = clock.tolist()
            used = min(1.0, budget.used(run.step, run.seconds))
            validate = int(used * _VALIDATIONS) > run.validations
            save = stopping or run.seconds - saved > _SECONDS_BETWEEN_CHECKPOINTS

            if losses and (validate or save or run.step % _STEPS_BETWEEN_CHECKS == 0):
                _check(run, losses[-1], stepper)
                report(used, error)
            if validate:
                error = validator(model)
                _note(run, error, losses, stepper)
                run.validations, losses = int(used * _VALIDATIONS), []
            if used == 1:
                break
            if save:
                saved = run.seconds
                if checkpoint and fabric.is_global_zero:
                    checkpoint.write(vars(run) | {"stepper": stepper.state()})
            if stopping:
                raise KeyboardInterrupt
            try:
                losses.append(stepper(run.step, used))
            except torch.linalg.LinAlgError:
                raise _diverged(run) from None
            run.first_loss = run.first_loss or float(losses[0])
            run.step += 1
    report(1.0, error if run.best is None else run.best_error)
    return Run([*run.finished, run.best or model.state_dict()], run.history, run.budget)


def _note(run: Run, error: float, losses: list[Tensor], stepper: Stepper) -> None:
    if error < run.best_error:
        run.best_error, run.best = error, copy.deepcopy(stepper.model.state_dict())
    loss = float(torch.stack(losses).mean()) if losses else math.nan
    entry = {"member": len(run.finished), "step": run.step, "seconds": run.seconds}
    run.history.append(entry | {"loss": loss, "validation": error})


def _check(run: Run, loss: Tensor, stepper: Stepper) -> None:
    sound = (loss < _EXPLOSION * run.first_loss + 1) & stepper.optimizer.vector.isfinite().all()
    if stepper.fabric.strategy.all_reduce(sound.float(), reduce_op="mean") < 1:
        raise _diverged(run)


def _diverged(run: Run) -> DivergedError:
    return DivergedError(
        f"Training diverged at step {run.step}, and no model was written. Look for extreme values "
        "in the data, or lower `rate` in a preset."
    )
