"""One step of training: draw a batch, take the gradient, move the weights."""

from typing import Any

import torch
from lightning_fabric import Fabric
from torch import Tensor, nn

from geo_rom.memory import reuse_freed_blocks
from geo_rom.models.batch import Batch
from geo_rom.models.dlrom import DLROM
from geo_rom.models.loss import DLROMLoss
from geo_rom.training import precision
from geo_rom.training.pool import Pool
from geo_rom.training.recipe import Recipe
from geo_rom.training.replay import Replay
from geo_rom.training.sampling import Sampler
from geo_rom.training.scaling import magnitudes
from geo_rom.training.soap import SOAP

_WARM_UP = 200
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
        self.loss = DLROMLoss(
            latent_weight=recipe.latent_weight,
            quadrature_share=recipe.quadrature_share,
            summed=recipe.loss == "summed",
            relative=recipe.loss == "relative",
            fields=fields,
        )
        self.objective = fabric.strategy.setup_module(
            _Objective(model, self.loss).to(fabric.device)
        )
        self.optimizer = SOAP(
            model.parameters(),
            betas=recipe.betas,
            weight_decay=recipe.weight_decay,
            more_decay=model.basis.decays(),
            clip=recipe.clip,
            rotate=recipe.optimizer == "soap",
            dtype=torch.bfloat16 if self.bfloat16 else None,
        )
        self.sampler = Sampler(
            pool, recipe, magnitudes(model, pool, fields), [seed, fabric.global_rank]
        )
        self._use_bfloat16(self.bfloat16)

    @precision.onednn_products()
    def __call__(self, step: int, used: float) -> Tensor:
        """Take step number `step`, with the share `used` of the budget spent; return its loss."""
        self.sampler.draw(step)
        if self.bfloat16 and step % _STEPS_BETWEEN_COMPARISONS == 0:
            batch = self.sampler.batch()
            if precision.rounding_matters(self.model, lambda: self.loss(self.model, batch)):
                self._use_bfloat16(False)
        share = rate_share(step, used) if self.recipe.schedule == "decaying" else 1
        self.optimizer.prepare(step, self.recipe.rate * share)
        loss = self._descend() if self._replay is None else self._replay()
        self.optimizer.adapt(step)
        return loss

    def _descend(self) -> Tensor:
        """The part of a step that stays on the device, and is the same each time."""
        loss = self.objective(self.sampler.batch())
        self.fabric.backward(loss)
        self.optimizer.move()
        return loss.detach()

    def _use_bfloat16(self, enabled: bool) -> None:
        self.bfloat16 = enabled
        precision.set_bfloat16(self.model, enabled)
        self._replay = Replay(self._descend, self.fabric.device) if self._replayable() else None

    def _replayable(self) -> bool:
        """Whole meshes vary in size, and DDP's exchanges are driven by the host."""
        alone = self.fabric.device.type == "cuda" and self.fabric.world_size == 1
        return alone and self.sampler.points > 0

    def state(self) -> dict[str, Any]:
        """All that `restore` needs to continue exactly."""
        return {
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state(),
            "bfloat16": self.bfloat16,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from `state`."""
        self.model.load_state_dict(state["model"])
        self._use_bfloat16(self.bfloat16 and state["bfloat16"])
        self.optimizer.restore(state["optimizer"])


def rate_share(step: int, used: float) -> float:
    """A warm-up, a slow power law that gives long runs a lower rate, and a decay to zero."""
    # A run too short for the full warm-up spends a tenth of its budget on it.
    warm = min(1, max((step + 1) / _WARM_UP, 10 * used))
    return warm * (1 + step / 1000) ** -0.3 * (1 - used) ** 1.5
