"""One step of training: draw a batch, take the gradient, move the weights."""

from dataclasses import replace
from typing import Any

import torch
from lightning_fabric import Fabric
from torch import Tensor, nn

from geo_rom.memory import reuse_freed_blocks
from geo_rom.models.batch import Batch
from geo_rom.models.dlrom import DLROM
from geo_rom.models.loss import DLROMLoss
from geo_rom.training import precision
from geo_rom.training.recipe import Recipe
from geo_rom.training.sampling import Pool, Sampler
from geo_rom.training.scaling import magnitudes
from geo_rom.training.soap import SOAP

_WARM_UP = 200
_LATENT_STEPS = 4
_STEPS_BETWEEN_COMPARISONS = 100


class _Objective(nn.Module):
    """The loss as a module's output, which is what DDP wraps."""

    def __init__(self, model: DLROM, loss: DLROMLoss) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: Batch) -> Tensor:
        return self.loss(self.model, batch)


class Stepper:
    """A model with its optimiser and its source of batches."""

    def __init__(
        self, model: DLROM, pool: Pool, recipe: Recipe, fields: list[int], fabric: Fabric, seed: int
    ) -> None:
        reuse_freed_blocks()
        self.model, self.recipe, self.fabric = model.train(), recipe, fabric
        self.bfloat16 = recipe.bfloat16 and precision.has_bfloat16(fabric.device)
        precision.set_bfloat16(model, self.bfloat16)
        self.loss = DLROMLoss(
            latent_weight=recipe.latent_weight,
            quadrature_share=recipe.quadrature_share,
            summed=recipe.loss == "summed",
            relative=recipe.loss == "relative",
            fields=fields,
            latent_steps=_LATENT_STEPS,
        )
        self.objective = fabric.strategy.setup_module(
            _Objective(model, self.loss).to(fabric.device)
        )
        self.weights = list(model.parameters())
        self.optimizer = _optimizer(self.weights, recipe, torch.bfloat16 if self.bfloat16 else None)
        self.sampler = Sampler(
            pool,
            cases=recipe.cases_per_step,
            points=recipe.points_per_case,
            times=recipe.times_per_case,
            snapshots=recipe.snapshots_per_step,
            seed=[seed, fabric.global_rank],
        )
        self.magnitudes = magnitudes(model, pool, fields).cpu()

    @precision.onednn_products()
    def __call__(self, step: int, used: float) -> Tensor:
        """Take step number `step`, with the share `used` of the budget spent; return its loss."""
        batch, snapshots = self.sampler.draw(step)
        batch = replace(batch, magnitude=self.magnitudes[snapshots]).to(self.fabric.device)
        if self.bfloat16 and step % _STEPS_BETWEEN_COMPARISONS == 0:
            self.bfloat16 = not precision.rounding_matters(
                self.model, lambda: self.loss(self.model, batch)
            )
            precision.set_bfloat16(self.model, self.bfloat16)
        loss = self.objective(batch)
        self.optimizer.zero_grad()
        self.fabric.backward(loss)
        if self.recipe.clip:
            nn.utils.clip_grad_norm_(self.weights, self.recipe.clip, foreach=True)
        share = rate_share(step, used) if self.recipe.schedule == "linear" else 1
        for group in self.optimizer.param_groups:
            group["lr"] = self.recipe.rate * share
        self.optimizer.step()
        return loss.detach()

    def state(self) -> dict[str, Any]:
        """All that `restore` needs to continue exactly."""
        optimizer = self.optimizer.state_dict()
        moments = [[number, state] for number, state in optimizer["state"].items()]
        return {
            "model": self.model.state_dict(),
            "optimizer": optimizer | {"state": moments},
            "bfloat16": self.bfloat16,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from `state`."""
        self.model.load_state_dict(state["model"])
        self.bfloat16 &= state["bfloat16"]
        precision.set_bfloat16(self.model, self.bfloat16)
        optimizer = state["optimizer"]
        self.optimizer.load_state_dict(optimizer | {"state": dict(optimizer["state"])})


def rate_share(step: int, used: float) -> float:
    """A warm-up, a slow power law that gives long runs a lower rate, and a line down to zero."""
    # A run too short for the full warm-up spends a tenth of its budget on it.
    warm = min(1, max((step + 1) / _WARM_UP, 10 * used))
    return warm * (1 + step / 1000) ** -0.3 * (1 - used)


def _optimizer(
    weights: list[nn.Parameter], recipe: Recipe, fast: torch.dtype | None
) -> torch.optim.Optimizer:
    options: dict[str, Any] = {"betas": recipe.betas, "weight_decay": recipe.weight_decay}
    if recipe.optimizer == "adam":
        return torch.optim.AdamW(weights, **options)
    return SOAP(weights, dtype=fast, **options)
