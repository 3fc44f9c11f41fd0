"""From a description to a model with fresh weights."""

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.cga import CGABasis
from geo_rom.models.dlrom import DLROM
from geo_rom.models.pod import PODRBF, PODBasis
from geo_rom.models.rom import ROM


def build(sizes: Sizes, architecture: Architecture) -> ROM:
    """The model that `architecture.model` names."""
    if architecture.model == "pod-rbf":
        return PODRBF(sizes, architecture)
    basis = CGABasis if architecture.model == "cga" else PODBasis
    return DLROM(sizes, architecture, basis(sizes, architecture))
