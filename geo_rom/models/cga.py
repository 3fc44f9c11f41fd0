"""The continuous geometry-aware basis."""

import torch
from torch import Tensor

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.basis import Basis, Modes
from geo_rom.models.batch import Sites
from geo_rom.models.layers import Dense, Scaler
from geo_rom.quadrature import per_node


class CGABasis(Basis):
    """(x, ξ) ↦ v₁ … v_N: a residual network of position, boundary features and ξ.

    Where all cases share a mesh, it also reads Fourier features of each node's position in the
    mean mesh, which is the paper's reference domain.
    """

    reference: Tensor
    frequencies: Tensor
    centre: Tensor
    feature_shift: Tensor
    feature_gain: Tensor

    def __init__(self, sizes: Sizes, architecture: Architecture) -> None:
        super().__init__()
        self.shape = (sizes.components, architecture.modes)
        self.architecture = architecture
        self.pos_scaler = Scaler(sizes.coordinates)
        self.xi_scaler = Scaler(sizes.geometric)
        features = sizes.features if architecture.boundary_features else 0
        self.register_buffer("feature_shift", torch.zeros(features))
        self.register_buffer("feature_gain", torch.ones(features))
        frequencies = architecture.reference_frequencies if sizes.shared_sites else 0
        self.register_buffer("reference", torch.zeros(sizes.shared_sites, sizes.coordinates))
        self.register_buffer("frequencies", torch.randn(sizes.coordinates, frequencies))
        self.register_buffer("centre", torch.zeros(sizes.coordinates))
        inputs = (
            sizes.coordinates
            + features
            + 2 * frequencies
            + (2 + 2 * architecture.polar_harmonics if architecture.polar_harmonics else 0)
            + (sizes.geometric if architecture.basis_reads_xi else 0)
        )
        outputs = sizes.components * architecture.modes
        self.network = Dense(inputs, outputs, *architecture.basis, residual=True)
        self.shortcut_decay = 0.0

    def modes(self, sites: Sites) -> Modes:
        """The functions at the sites. Each point is treated alone."""
        head = self.network.head
        hidden = self.network.hidden(torch.cat(self._inputs(sites), dim=1))
        factors = head.weight.unflatten(0, self.shape), head.bias.view(self.shape)
        return Modes(hidden[:, None], sites.graphs, factors)

    def decays(self) -> dict[Tensor, Tensor]:
        """More for the weights on all inputs but the position and the boundary features.

        Those let the network tell the training geometries apart without learning from their shape.
        """
        weight = next(self.network.parameters())
        decay = torch.full_like(weight, self.shortcut_decay)
        decay[:, : len(self.centre) + len(self.feature_gain)] = 0
        return {weight: decay}

    def _inputs(self, sites: Sites) -> list[Tensor]:
        dtype = self.feature_gain.dtype
        pos = self.pos_scaler(sites.pos).to(dtype)
        columns = [pos]
        if len(self.feature_gain):
            columns.append((sites.x - self.feature_shift) * self.feature_gain)
        if len(self.reference):
            assert sites.node is not None, "a basis tied to a mesh needs node numbers"
            phase = self.reference.index_select(0, sites.node) @ self.frequencies
            columns += [phase.sin(), phase.cos()]
        if self.architecture.polar_harmonics:
            arm = pos[:, :2] - self.centre[:2]
            angle = torch.atan2(arm[:, 1:], arm[:, :1])
            orders = torch.arange(self.architecture.polar_harmonics, device=angle.device) + 1
            phase = angle * orders
            columns += [angle / torch.pi, arm.norm(dim=1, keepdim=True), phase.sin(), phase.cos()]
        if self.architecture.basis_reads_xi:
            xi = self.xi_scaler(sites.xi).to(dtype)
            columns.append(per_node(xi, sites.graphs, pos.shape[0]))
        return columns
