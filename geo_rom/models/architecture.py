"""The plain-data description from which a network is built, and rebuilt from a file."""

from dataclasses import dataclass
from typing import Any, Literal, Self


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """What the data fixes."""

    coordinates: int
    features: int
    physical: int
    geometric: int
    components: int
    unsteady: bool
    linear: tuple[int, ...] = ()
    """The entries of `mu` in which the field is linear."""
    shared_sites: int = 0
    """The number of sites of the mesh that all cases share, if the basis uses one."""

    @classmethod
    def of(cls, data: Any, *, tied: bool = False) -> Self:
        """The sizes for a `MeshDataset`, with a basis that is or is not tied to a shared mesh."""
        schema, case = data.schema, data.cases[0]
        return cls(
            coordinates=len(schema.axes),
            features=case.x.shape[1],
            physical=len(schema.physical),
            geometric=len(schema.geometric),
            components=sum(schema.fields.values()),
            unsteady=schema.unsteady,
            linear=tuple(schema.physical.index(n) for n in data.linear if n in schema.physical),
            shared_sites=len(case.pos) if tied else 0,
        )


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """What the user may choose. Each network is (width, number of linear layers)."""

    model: Literal["cga", "pod-dl-rom", "pod-rbf"] = "cga"
    modes: int = 128
    """N, the basis functions for each component."""
    latent: int = 32
    basis: tuple[int, int] = (192, 7)
    encoder: tuple[int, int] = (128, 2)
    decoder: tuple[int, int] = (128, 4)
    reduced: tuple[int, int] = (128, 3)
    convolutional: bool = False
    """Convolutional encoder and decoder, each of (most channels, number of convolutions)."""
    boundary_features: bool = True
    basis_reads_xi: bool = True
    reference_frequencies: int = 32
    """Fourier features of the position in the mean mesh, where all cases share a mesh."""
    polar_harmonics: int = 0
    """Adds angle and radius about the centre, and this many sines and cosines of the angle."""
    time_harmonics: int = 4
