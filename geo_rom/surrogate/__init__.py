"""The trained object: predict, evaluate, save, load."""

from geo_rom.surrogate.trained import Surrogate, describe, is_model, load

__all__ = ["Surrogate", "describe", "is_model", "load"]
