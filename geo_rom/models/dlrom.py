"""The DL-ROM: a basis, an autoencoder and a reduced network."""

import torch
from torch import Tensor

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.basis import Basis
from geo_rom.models.convolutional import Convolutional
from geo_rom.models.layers import Dense, Scaler
from geo_rom.models.pod import PODBasis
from geo_rom.models.reduced import ReducedNetwork
from geo_rom.models.rom import ROM


class DLROM(ROM):
    """u = V ψ(φ(t, μ, ξ)). With a CGA basis it is CGA-DL-ROM, and with a POD basis POD-DL-ROM.

    The encoder ψ† serves the loss alone.
    """

    linear: Tensor

    def __init__(self, sizes: Sizes, architecture: Architecture, basis: Basis) -> None:
        super().__init__(sizes, architecture)
        self.basis = basis
        self.reduced = ReducedNetwork(sizes, architecture)
        self.register_buffer("linear", torch.tensor(sizes.linear).long(), persistent=False)
        self.linear_scaler = Scaler(len(sizes.linear))
        width, terms = sizes.components * architecture.modes, 1 + len(sizes.linear)
        encoder = width, architecture.latent, *architecture.encoder
        decoder = architecture.latent, terms * width, *architecture.decoder
        dense = not architecture.convolutional
        self.encoder = Dense(*encoder) if dense else Convolutional(*encoder)
        self.decoder = Dense(*decoder) if dense else Convolutional(*decoder, transposed=True)

    def encode(self, coefficients: Tensor) -> Tensor:
        """ψ†: [..., c, N] to [..., latent]."""
        return self.encoder(coefficients.flatten(-2))

    def decode(self, latent: Tensor, mu: Tensor) -> Tensor:
        """ψ: [B, T, latent] to [B, T, c, N], as a₀ + Σⱼ gⱼ aⱼ for the linear entries g of μ."""
        shape = (-1, self.sizes.components, self.architecture.modes)
        terms = self.decoder(latent).unflatten(-1, shape)
        if not self.sizes.linear:
            return terms[:, :, 0]
        factors = self.linear_scaler(mu[:, self.linear]).to(terms.dtype)
        # A small a₀ favours fields that vanish with g, and still admits those that do not.
        factors = torch.cat([torch.full_like(factors[:, :1], 0.1), factors], dim=1)
        return (terms * factors[:, None, :, None, None]).sum(dim=2)

    def coefficients(self, t: Tensor, mu: Tensor, xi: Tensor) -> Tensor:
        """ψ ∘ φ."""
        return self.decode(self.reduced(t, mu, xi), mu)

    def count_weights(self) -> int:
        """All weights but the encoder's, and the entries of any POD modes."""
        parts = (self.basis, self.reduced, self.decoder)
        table = self.basis.values.numel() if isinstance(self.basis, PODBasis) else 0
        return table + sum(weight.numel() for part in parts for weight in part.parameters())
