"""Starting a network from another model's weights."""

import os
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from geo_rom.datasets.dataset import MeshDataset
from geo_rom.datasets.trajectory import Trajectory
from geo_rom.errors import InputError
from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.cga import CGABasis
from geo_rom.models.dlrom import DLROM
from geo_rom.models.pod import PODBasis
from geo_rom.models.rom import ROM
from geo_rom.surrogate import Surrogate, load
from geo_rom.training import pod
from geo_rom.training.pool import Pool

_SCHEMA = {
    "fields": "fields",
    "physical": "physical parameters",
    "geometric": "geometric parameters",
    "axes": "coordinates",
    "unsteady": "dependence on time",
}


def open_source(start_from: Surrogate | str | os.PathLike[str], data: MeshDataset) -> Surrogate:
    """The model to start from, if it has networks and its inputs and outputs are the data's."""
    source = start_from if isinstance(start_from, Surrogate) else load(start_from)
    if not isinstance(source.members[0], DLROM):
        raise InputError("--start-from is a pod-rbf model, which has no network. Give another.")
    names = _SCHEMA | ({"patches": "boundary patches"} if source.reads_boundary else {})
    for key, name in names.items():
        theirs, ours = getattr(source.record.schema, key), getattr(data.schema, key)
        if repr(theirs) != repr(ours):
            raise InputError(
                f"The model in --start-from has other {name} than the data: {theirs} against "
                f"{ours}. Start from a model of the same problem."
            )
    return source


def check(source: Surrogate, sizes: Sizes, architecture: Architecture) -> None:
    """Refuse a network whose layers are not the source's."""
    model = source.members[0]
    if changed := [k for k, v in vars(architecture).items() if getattr(model.architecture, k) != v]:
        raise InputError(
            f"The model in --start-from has another {' and '.join(changed)}. "
            "Leave these options out, and its own are used."
        )
    if replace(model.sizes, shared_sites=sizes.shared_sites) != sizes:
        raise InputError(
            "The model in --start-from has other linear parameters or boundary features than the "
            "data. Open the data with the options that it was trained with."
        )
    if architecture.model == "cga" and model.sizes.shared_sites and not sizes.shared_sites:
        raise InputError(
            "The model in --start-from reads each node's place in a mesh that all cases share, and "
            "this run has no such mesh. Pretrain with `reference_frequencies = 0` in a preset."
        )


@torch.no_grad()
def start(model: DLROM, source: ROM, pool: Pool) -> None:
    """Make a fresh model, whose scalers fit `pool`, predict as `source` does."""
    _copy_field_scaler(model, source)
    coefficients = pod.fit_basis(model, pool) if isinstance(model.basis, PODBasis) else None
    _copy_networks(model, source)
    if coefficients is not None:
        _align_modes(model, pool.cases, coefficients)


def _copy_field_scaler(model: DLROM, source: ROM) -> None:
    """Keep the source's scale for the fields, unless the new ones are of another size."""
    near = (model.scale < 3 * source.scale) & (source.scale < 3 * model.scale)
    near &= (model.offset - source.offset).abs() < model.scale
    model.scale = torch.where(near, source.scale, model.scale)
    model.offset = torch.where(near, source.offset, model.offset)


def _copy_networks(model: DLROM, source: ROM) -> None:
    """Take all weights and input scalers. What is tied to the mesh stays the new mesh's."""
    own = {"offset", "scale", "basis.reference", "basis.values", "basis.weight"}
    basis, other = model.basis, source.basis
    if isinstance(basis, CGABasis) and isinstance(other, CGABasis):
        mean_mesh = basis.reference * basis.pos_scaler.scale + basis.pos_scaler.shift
        basis.reference.copy_(other.pos_scaler(mean_mesh))
    state = {name: value for name, value in source.state_dict().items() if name not in own}
    model.load_state_dict(state, strict=False)


def _align_modes(model: DLROM, cases: Sequence[Trajectory], coefficients: Tensor) -> None:
    """Rotate new POD modes within their span, so that the copied decoder's outputs fit them.

    This is the orthogonal Procrustes problem, for the true coefficients [snapshots, c, N].
    """
    assert isinstance(model.basis, PODBasis)
    inputs = ([torch.tensor(part)[None] for part in (c.times, c.mu, c.xi)] for c in cases)
    predicted = torch.cat([model.coefficients(*parts)[0] for parts in inputs])
    left, _, right = torch.linalg.svd(
        torch.einsum("scm,scn->cmn", coefficients, predicted.double())
    )
    model.basis.values.copy_(
        torch.einsum("icm,cmn->icn", model.basis.values, (left @ right).float())
    )
