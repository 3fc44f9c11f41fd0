"""From a description to a model with fresh weights."""

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.cga import CGABasis
from geo_rom.models.dlrom import DLROM
from geo_rom.models.rom import ROM


def build(sizes: Sizes, architecture: Architecture) -> ROM:
    """The model that `architecture.model` names."""
    return DLROM(sizes, architecture, CGABasis(sizes, architecture))
