"""Proper orthogonal decomposition by randomised SVD, a few cases in memory at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from geo_rom import metrics
from geo_rom.datasets.trajectory import Trajectory
from geo_rom.errors import InputError
from geo_rom.models.pod import PODBasis
from geo_rom.models.rom import ROM
from geo_rom.models.shape import Shape
from geo_rom.training.pool import Pool

_VALUES_AT_ONCE = 2**22
_OVERSAMPLING = 16


def refusal(cases: Sequence[Trajectory], shape: Shape | None, fraction: float = 1.0) -> str:
    """Why a POD model cannot be fitted to these cases, or nothing."""
    first = cases[0]
    for case in cases:
        if (case.topology, len(case.pos)) != (first.topology, len(first.pos)):
            return f"the meshes of {first.name} and {case.name} do not share their connectivity"
    if first.topology.startswith("cloud") and shape is None:
        return "these are point clouds whose points do not correspond from case to case"
    return "--fraction hides other nodes in each case" if fraction < 1 else ""


def check(cases: Sequence[Trajectory], shape: Shape | None, fraction: float) -> None:
    """Refuse cases that no POD model can be fitted to."""
    if reason := refusal(cases, shape, fraction):
        raise InputError(
            f"A POD model needs the same nodes in every case, and {reason}. "
            "Use --model cga, which takes any meshes."
        )


def decompose(
    model: ROM, pool: Pool, modes: int, *, iterations: int = 2
) -> tuple[Tensor, Tensor, Tensor]:
    """The POD of each component of the fields, as `model` scales them.

    Returns modes [sites, c, N], the mean weights [sites] under which they are orthonormal, and the
    snapshots' coefficients [snapshots, c, N]. Modes past the snapshots or sites are zero.
    """
    team, cases = pool.team, pool.own().cases
    shares = (case.weight / case.weight.sum(dtype=float) for case in cases)
    weight = team.sum(torch.from_numpy(sum(shares, np.zeros(1)) / len(pool)))
    root, snapshots = weight.sqrt(), sum(len(case.times) for case in pool.cases)
    width = min(modes + _OVERSAMPLING, snapshots, len(root))
    random = torch.Generator().manual_seed(team.rank)
    shape = model.sizes.components, len(root), width

    space = None
    for _ in range(1 + (iterations if width < min(snapshots, len(root)) else 0)):
        image = root.new_zeros(shape)
        for block in _blocks(model, cases, root):
            if space is None:
                image += block @ torch.randn(block.shape[2], width, generator=random).double()
            else:
                image.baddbmm_(block, block.mT @ space)
        space = torch.linalg.qr(team.sum(image)).Q
    assert space is not None
    rows = torch.cat([block.mT @ space for block in _blocks(model, cases, root)], dim=1)
    by_case = iter(rows.split([len(case.times) for case in cases], dim=1))
    parts = team.gather(pool.cases, lambda _: next(by_case).numpy())
    rows = torch.from_numpy(np.concatenate(parts, axis=1))
    axes = torch.linalg.eigh(rows.mT @ rows).eigenvectors.flip(-1)[..., :modes]
    axes = torch.nn.functional.pad(axes, (0, modes - axes.shape[-1]))
    values = space @ axes / root[:, None]
    return values.transpose(0, 1).float(), weight.float(), (rows @ axes).transpose(0, 1)


def _blocks(model: ROM, cases: Sequence[Trajectory], root: Tensor) -> Iterator[Tensor]:
    """The snapshot matrix √w u in blocks of columns, [c, sites, columns]."""
    most = max(_OVERSAMPLING, _VALUES_AT_ONCE // (len(root) * model.sizes.components))
    pieces = [c.y[:, at : at + most] for c in cases for at in range(0, len(c.times), most)]
    group = np.cumsum([piece.shape[1] for piece in pieces]) // most
    for numbers in np.split(np.arange(len(pieces)), np.flatnonzero(np.diff(group)) + 1):
        columns = np.concatenate([pieces[n].transpose(2, 1, 0) for n in numbers], 1, dtype=float)
        field = model.scaled(torch.from_numpy(columns).permute(2, 1, 0))
        yield field.permute(2, 0, 1).mul_(root[:, None])


def fit_basis(model: ROM, pool: Pool) -> Tensor:
    """Fill the table of a POD-DL-ROM, and return the coefficients [snapshots, c, N].

    The decoder works in these units. Scaling each coefficient by its spread, or by the root of
    that, trains no better: the loss already weighs them as the error does.
    """
    basis = model.basis
    assert isinstance(basis, PODBasis)
    basis.values, basis.weight, coefficients = decompose(model, pool, model.architecture.modes)
    return coefficients


def projection_errors(model: ROM, cases: Sequence[Trajectory]) -> metrics.Errors:
    """The errors of the cases' own fields after projection on the modes of a POD model."""
    basis, sums = model.basis, []
    assert isinstance(basis, PODBasis)
    for case in cases:
        truth = torch.tensor(case.y)
        weighted = model.scaled(truth) * basis.weight[:, None, None]
        coefficients = torch.einsum("ntc,ncm->tcm", weighted, basis.values)
        field = model.offset + model.scale * torch.einsum(
            "tcm,ncm->ntc", coefficients, basis.values
        )
        sums.append(metrics.error_sums(field, truth, torch.tensor(case.weight)))
    return metrics.summarise(torch.cat(sums, dim=1))
