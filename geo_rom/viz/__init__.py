"""Figures, the report and the browser viewer. Only saved figures and plotters need OpenGL."""

from geo_rom.viz.cuts import Cut
from geo_rom.viz.figure import Figure
from geo_rom.viz.plots import animate, basis, compare
from geo_rom.viz.reporting import report
from geo_rom.viz.viewer import Viewer, view

__all__ = ["Cut", "Figure", "Viewer", "animate", "basis", "compare", "report", "view"]
