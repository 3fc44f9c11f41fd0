"""Finite-element problems that generate data sets. Meshing and solving need the `fem` extra."""

from geo_rom.cases.case import Case
from geo_rom.cases.catalogue import CASES, case_of_folder, load_case
from geo_rom.cases.generation import Outcome, generate
from geo_rom.cases.simulation import Simulation, SolveError

__all__ = [
    "CASES",
    "Case",
    "Outcome",
    "Simulation",
    "SolveError",
    "case_of_folder",
    "generate",
    "load_case",
]
