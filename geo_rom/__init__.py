"""Surrogates of simulations on varying geometries, from a folder of mesh files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from geo_rom.blas import shield_torch
from geo_rom.errors import DivergedError, ExtrapolationWarning, InputError

if TYPE_CHECKING:
    from geo_rom.datasets.dataset import MeshDataset
    from geo_rom.surrogate import Surrogate, load
    from geo_rom.training.fit import fit

__all__ = [
    "DivergedError",
    "ExtrapolationWarning",
    "InputError",
    "MeshDataset",
    "Surrogate",
    "fit",
    "load",
]

shield_torch()

# Importing torch takes seconds, so these load on first use.
_HOMES = {
    "MeshDataset": "datasets.dataset",
    "Surrogate": "surrogate",
    "fit": "training.fit",
    "load": "surrogate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'geo_rom' has no attribute {name!r}")
    shield_torch()
    return getattr(import_module(f"geo_rom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
