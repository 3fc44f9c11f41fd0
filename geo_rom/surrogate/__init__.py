"""The trained object: predict, evaluate, save, load."""

from geo_rom.surrogate.trained import Surrogate, describe, load

__all__ = ["Surrogate", "describe", "load"]
