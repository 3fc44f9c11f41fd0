"""Putting a surrogate to work: quantities, sweeps, gradients, optimisation and export."""

from geo_rom.design.export import export_onnx, onnx_inputs
from geo_rom.design.quantities import Quantity, State
from geo_rom.design.search import Optimum, fit_sensors, optimize
from geo_rom.design.sweeps import gradient, sample, sensitivity, sweep

__all__ = [
    "Optimum",
    "Quantity",
    "State",
    "export_onnx",
    "fit_sensors",
    "gradient",
    "onnx_inputs",
    "optimize",
    "sample",
    "sensitivity",
    "sweep",
]
