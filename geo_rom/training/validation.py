"""A quick, repeatable estimate of the error on held-out cases."""

import numpy as np
import torch
from lightning_fabric import Fabric

from geo_rom import metrics
from geo_rom.models.rom import ROM
from geo_rom.training.pool import Pool

_CASES, _POINTS, _TIMES = 96, 2**16, 64


class Validator:
    """The mean over fields of `relative_error`, on a fixed sample of cases, sites and times."""

    def __init__(self, pool: Pool, fields: list[int], fabric: Fabric) -> None:
        self.fields, self.fabric = fields, fabric
        numbers = np.unique(np.linspace(0, len(pool) - 1, min(len(pool), _CASES)).astype(int))
        self.batches = []
        for number in numbers.tolist():
            length = len(pool.cases[number].times)
            steps = np.linspace(0, length - 1, min(length, _TIMES)).round().astype(int)
            rows = pool.survey(number, min(4096, _POINTS // len(numbers)))
            self.batches.append(pool.batch([number], [rows], steps[None]).to(fabric.device))

    @torch.no_grad()
    def __call__(self, model: ROM) -> float:
        """NaN if there is nothing to validate on. Every rank must call this."""
        errors = [torch.zeros(0, dtype=torch.float64, device=self.fabric.device)]
        model.eval()
        for batch in self.batches:
            coefficients = model.coefficients(batch.t, batch.mu, batch.sites.xi)
            field = model.offset + model.scale * model.basis.modes(batch.sites).lift(coefficients)
            sums = metrics.error_sums(field, batch.y, batch.node_weight)
            errors += [metrics.relative_errors(part) for part in sums.split(self.fields, dim=-1)]
        model.train()
        joined = torch.cat(errors)
        totals = torch.stack([joined.nansum(), (~joined.isnan()).sum()])
        total, count = self.fabric.strategy.all_reduce(totals, reduce_op="sum")
        return float(total / count)
