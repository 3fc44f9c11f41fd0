"""The reduced network, from time and parameters to latent coordinates."""

import torch
from torch import Tensor, nn

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.layers import Dense, Scaler


class ReducedNetwork(nn.Module):
    """φ(t, μ, ξ). It leaves out the entries of μ in which the field is linear."""

    nonlinear: Tensor
    octaves: Tensor

    def __init__(self, sizes: Sizes, architecture: Architecture) -> None:
        super().__init__()
        nonlinear = [index for index in range(sizes.physical) if index not in sizes.linear]
        self.unsteady = sizes.unsteady
        # Tensors, so that they move to the device with the weights.
        self.register_buffer("nonlinear", torch.tensor(nonlinear).long(), persistent=False)
        octaves = 2.0 ** torch.arange(architecture.time_harmonics)
        self.register_buffer("octaves", octaves, persistent=False)
        self.t_scaler = Scaler(1)
        self.mu_scaler = Scaler(len(nonlinear))
        self.xi_scaler = Scaler(sizes.geometric)
        inputs = len(nonlinear) + sizes.geometric
        self.constant = not inputs
        inputs = max(inputs, 1) + sizes.unsteady * (1 + 2 * len(octaves))
        self.network = Dense(inputs, architecture.latent, *architecture.reduced)

    def forward(self, t: Tensor, mu: Tensor, xi: Tensor) -> Tensor:
        """[B, T], [B, p] and [B, g] to [B, T, latent]."""
        parameters = torch.cat([self.mu_scaler(mu[:, self.nonlinear]), self.xi_scaler(xi)], dim=1)
        if self.constant:
            parameters = parameters.new_zeros(parameters.shape[0], 1)
        columns = [parameters[:, None].expand(-1, t.shape[1], -1)]
        if self.unsteady:
            time = self.t_scaler(t[..., None])
            phase = time * self.octaves
            columns += [time, phase.sin(), phase.cos()]
        return self.network(torch.cat(columns, dim=-1).to(self.network.head.weight.dtype))
