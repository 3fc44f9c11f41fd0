"""Quantities as functions of the parameters, with one pass over the basis for each geometry."""

import copy
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from geo_rom.design.frames import Frame, OutsideError, Support
from geo_rom.design.quantities import Function, Quantity, State, Wanted, name_of
from geo_rom.errors import InputError
from geo_rom.surrogate import Surrogate
from geo_rom.surrogate.placement import chunks

_SNAPSHOTS_AT_ONCE, _VALUES_AT_ONCE = 2**12, 2**23

Reader = Callable[[Tensor, Tensor], Tensor]
"""From coefficients [B, T, c, N] and parameters [B, p + g] to a quantity [B]."""


class Study:
    """Some quantities of one model. Parameters are float64 rows of μ, then ξ.

    `mesh` is None for the mesh that the model carries, a mesh or its path, or a function from the
    geometric parameters by name to a mesh. With `exact`, the networks compute in float64.
    """

    def __init__(
        self, rom: Surrogate, wanted: Sequence[Wanted], mesh: Any = None, *, exact: bool = False
    ) -> None:
        record = rom.record
        if not wanted:
            raise InputError("Give at least one quantity, such as mean(FIELD).")
        first: dict[str, Wanted] = {}
        self.names = [
            name if first.setdefault(name, one) == one else f"{name} {number}"
            for number, (name, one) in enumerate(((name_of(q), q) for q in wanted), start=1)
        ]
        self.quantities = [Quantity.parse(q, record) if isinstance(q, str) else q for q in wanted]
        for quantity in self.quantities:
            if isinstance(quantity, Quantity):
                quantity.check(record)
        own = [
            q.times(record) if isinstance(q, Quantity) else record.times for q in self.quantities
        ]
        self._times = np.unique(np.concatenate(own))
        self._steps = [self._times.searchsorted(times) for times in own]
        self.rom, self.mesh, self._exact = rom, mesh, exact
        self._split = len(record.schema.physical)
        self._last: tuple[list[float], list[Reader | OutsideError]] | None = None
        self.outside: OutsideError | None = None
        """The latest probe that missed a geometry, and so gave NaN."""

    @cached_property
    def _networks(self) -> Surrogate:
        if not self._exact:
            return self.rom
        members = [copy.deepcopy(one).double().requires_grad_(False) for one in self.rom.members]
        return Surrogate(members, self.rom.record, self.rom.shape)

    @property
    def carried(self) -> bool:
        """Whether the shape is a known function of ξ, so that quantities have gradients in it."""
        return self.mesh is None and self.rom.shape is not None

    def check_mesh(self, moving: Sequence[str]) -> None:
        """Refuse a `mesh` that cannot follow the parameters that vary."""
        moving = [name for name in moving if name in self.rom.record.schema.geometric]
        if self.mesh is None and self.rom.shape is None:
            raise InputError(
                "This model carries no mesh. Give one with --mesh, list a file for each design, "
                "or give --case DATA (in Python, a function as `mesh`) to mesh each design."
            )
        if moving and self.mesh is not None and not callable(self.mesh):
            raise InputError(
                f"One mesh is one shape, but the geometric {', '.join(moving)} would vary. Fix "
                "them with --set. If they do not change the shape, train with --geometry."
            )

    def __call__(self, parameters: Tensor, *, mesh: Any = None, moving: bool = False) -> Tensor:
        """[B, quantities] for designs [B, p + g] that share their ξ, on `mesh` if it is given.

        The result is differentiable in μ, and with `moving` in ξ too.
        """
        xi = parameters[0, self._split :]
        if moving:
            readers = self._readers(Frame.moving(self._networks, xi))
        elif mesh is not None:
            readers = self._readers(Frame.fixed(self.rom, mesh, xi))
        else:
            if self._last is None or self._last[0] != xi.tolist():
                self._last = xi.tolist(), self._readers(self._frame(xi.detach()))
            readers = self._last[1]
        blocks = []
        for block in parameters.split(max(1, _SNAPSHOTS_AT_ONCE // len(self._times))):
            times = torch.tensor(self._times).expand(len(block), -1)
            coefficients = self._networks.coefficients(times, *block.tensor_split([self._split], 1))
            columns = []
            for reader, steps in zip(readers, self._steps, strict=True):
                if isinstance(reader, OutsideError):
                    self.outside = reader
                    columns.append(block.new_full([len(block)], torch.nan))
                else:
                    columns.append(reader(coefficients[:, steps], block).double())
            blocks.append(torch.stack(columns, dim=1))
        return torch.cat(blocks)

    def _frame(self, xi: Tensor) -> Frame:
        if self.carried and self._exact:
            return Frame.moving(self._networks, xi)
        named = dict(zip(self.rom.record.schema.geometric, xi.tolist(), strict=True))
        return Frame.fixed(self.rom, self.mesh(named) if callable(self.mesh) else self.mesh, xi)

    def _readers(self, frame: Frame) -> list[Reader | OutsideError]:
        @cache
        def support(point: tuple[float, ...], patch: str | None) -> Support | OutsideError:
            try:
                return (
                    frame.probe(point) if point else frame.patch(patch) if patch else frame.whole()
                )
            except OutsideError as error:
                return error

        pairs = [
            (q, support(getattr(q, "point", ()), getattr(q, "patch", None)))
            for q in self.quantities
        ]
        needed = np.zeros(len(frame.pos), dtype=bool)
        for quantity, sites in pairs:
            if isinstance(sites, Support) and getattr(quantity, "kind", "") not in (
                "measure",
                "parameter",
            ):
                needed[sites.rows] = True
        rows = np.flatnonzero(needed)
        basis = frame.basis(rows).to(self._networks.offset.dtype) if len(rows) else torch.zeros(0)

        def reader(quantity: Quantity | Function, sites: Support) -> Reader:
            if isinstance(quantity, Quantity) and quantity.kind == "parameter":
                column = list(self.rom.record.ranges).index(quantity.field)
                return lambda _, parameters: parameters[:, column]
            if isinstance(quantity, Quantity) and quantity.kind == "measure":
                return lambda _, parameters: sites.weight.sum().expand(len(parameters))
            own = basis if len(sites.rows) == len(rows) else basis[rows.searchsorted(sites.rows)]
            if isinstance(quantity, Quantity):
                return _reduction(self._networks, quantity, own, sites.weight)
            return _function(self._networks, quantity, own, frame.pos[sites.rows], sites.weight)

        return [reader(q, sites) if isinstance(sites, Support) else sites for q, sites in pairs]


def _reduction(rom: Surrogate, quantity: Quantity, basis: Tensor, weight: Tensor) -> Reader:
    """What is linear in the field applies to the basis once, so a design costs N products."""
    columns, kind = quantity.columns(rom.record), quantity.kind
    total = weight.sum() if kind == "integral" else 1
    share, offset = weight / weight.sum(), rom.offset[columns]
    if kind == "probe" or (kind in ("mean", "integral") and len(columns) == 1):
        sums = (
            torch.tensordot(share[rows], basis[rows, columns].double(), dims=1)
            for rows in chunks(len(share))
        )
        basis, share = torch.stack([*sums]).sum(dim=0)[None].to(basis.dtype), share.new_ones(1)
    else:
        basis = basis[:, columns]
    times = torch.tensor(quantity.times(rom.record), dtype=torch.float64)
    table = basis.permute(1, 2, 0).contiguous()

    def reduce(coefficients: Tensor) -> Tensor:
        flat = coefficients[:, :, columns].flatten(0, 1).transpose(0, 1)
        values = torch.baddbmm(offset[:, None, None], flat, table)
        values = values[0] if len(columns) == 1 else torch.linalg.vector_norm(values, dim=0)
        if kind in ("max", "min"):
            values = values.view(len(coefficients), -1)
            return values.amax(dim=1) if kind == "max" else values.amin(dim=1)
        steps = (values.double() @ share * total).view(-1, len(times))
        if len(times) == 1:
            return steps[:, 0]
        return torch.trapezoid(steps, times) / (times[-1] - times[0])

    size = max(1, _VALUES_AT_ONCE // (len(times) * len(basis) * len(columns)))
    return lambda coefficients, _: torch.cat([reduce(part) for part in coefficients.split(size)])


def _function(
    rom: Surrogate, function: Function, basis: Tensor, pos: Tensor, weight: Tensor
) -> Reader:
    schema, times = rom.record.schema, torch.tensor(rom.record.times, dtype=torch.float64)

    def one(coefficients: Tensor, row: Tensor) -> Tensor:
        values = rom.lift(basis, coefficients).double()
        parts = (values if schema.unsteady else values[0]).split([*schema.fields.values()], dim=-1)
        fields = {name: part.squeeze(-1) for name, part in zip(schema.fields, parts, strict=True)}
        named = dict(zip(rom.record.ranges, row, strict=True))
        result = function(State(fields, pos, weight, named, times))
        if not isinstance(result, Tensor) or result.numel() != 1:
            raise InputError(f"{name_of(function)} must return a tensor that holds one number.")
        return result.reshape(())

    return lambda coefficients, rows: torch.stack(list(map(one, coefficients, rows)))
