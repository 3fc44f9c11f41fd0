"""Building, scaling and training the members of a surrogate."""

import math
from collections.abc import Sequence

import torch
from lightning_fabric import Fabric

from geo_rom.models.architecture import Sizes
from geo_rom.models.build import build
from geo_rom.models.dlrom import DLROM
from geo_rom.models.rom import ROM
from geo_rom.progress import progress_bar
from geo_rom.training import loop, pod, pretraining, scaling
from geo_rom.training.budget import Budget
from geo_rom.training.checkpoint import Checkpoint
from geo_rom.training.pool import Pool
from geo_rom.training.recipe import Recipe
from geo_rom.training.step import Stepper
from geo_rom.training.validation import Validator


class Trainer:
    """Trains networks on this rank's share of the cases."""

    def __init__(
        self,
        sizes: Sizes,
        recipe: Recipe,
        train: Pool,
        val: Pool,
        fields: list[int],
        fabric: Fabric,
        seed: int,
        sources: Sequence[ROM] = (),
    ) -> None:
        """The networks start from the weights of `sources`, in turn, if there are any."""
        self.sizes, self.recipe, self.fields = sizes, recipe, fields
        self.fabric, self.seed, self.pool, self.sources = fabric, seed, train, sources
        self.validator = Validator(val.own(), fields, fabric)

    def members(
        self, count: int, budget: Budget, run: loop.Run, checkpoint: Checkpoint | None, show: bool
    ) -> tuple[list[ROM], list[dict[str, float]]]:
        """The trained networks and their history, continuing from `run`."""
        if budget.seconds is not None:
            budget = Budget(seconds=budget.seconds / count)
        members: list[ROM] = []
        with progress_bar(show) as bar:
            task = bar.add_task("Training", total=count)

            def report(used: float, error: float) -> None:
                text = "Training" if math.isnan(error) else f"Validation error {error:.2e}"
                bar.update(task, completed=len(members) + used, description=text)

            for member in range(count):
                seed = self.seed + 1_000_003 * member
                network = self._fresh(seed, member)
                if member == len(run.finished):
                    stepper = Stepper(
                        network, self.pool.own(), self.recipe, self.fields, self.fabric, seed
                    )
                    run = loop.train(stepper, self.validator, budget, run, checkpoint, report)
                network.load_state_dict(run.finished[member])
                members.append(network)
        return members, run.history

    def _fresh(self, seed: int, member: int) -> DLROM:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network = build(self.sizes, self.recipe.architecture)
        assert isinstance(network, DLROM)
        scaling.fit_field_scaler(network, self.pool, ranged=self.recipe.scaling == "range")
        scaling.fit_scalers(network, self.pool, self.recipe)
        if self.sources:
            pretraining.start(network, self.sources[member % len(self.sources)], self.pool)
        elif self.recipe.architecture.model == "pod-dl-rom":
            pod.fit_basis(network, self.pool)
        return network
