"""The networks, as plain PyTorch modules that take and return physical units."""

from geo_rom.models.architecture import Architecture, Sizes
from geo_rom.models.build import build
from geo_rom.models.cga import CGABasis
from geo_rom.models.dlrom import DLROM
from geo_rom.models.loss import DLROMLoss

__all__ = ["DLROM", "Architecture", "CGABasis", "DLROMLoss", "Sizes", "build"]
