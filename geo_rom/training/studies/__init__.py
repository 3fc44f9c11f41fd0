"""The paper's three studies. Each trains a series of models, and writes a table and a figure."""

from geo_rom.training.studies.experiments import compression, geometries, resolution
from geo_rom.training.studies.study import Study

__all__ = ["Study", "compression", "geometries", "resolution"]
