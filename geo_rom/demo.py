"""Potential flow past an ellipse: a family of meshes with a solution in closed form."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import pyvista as pv
from scipy.stats import qmc

from geo_rom.errors import InputError
from geo_rom.files import atomic_path

RANGES = {"length": (0.6, 1.0), "thickness": (0.25, 0.5), "angle": (-20.0, 20.0)}
"""The ellipse's two half-axes, and the oncoming flow's direction in degrees."""
_OPTIONS = """\
# Potential flow past an ellipse, written by geo-rom demo.
fields = ["velocity", "pressure"]
geometry = ["length", "thickness"]
"""


def ellipse_mesh(
    length: float, thickness: float, *, around: int = 96, grading: float = 0.7, twist: float = 0.0
) -> pv.UnstructuredGrid:
    """Rings of quadrilaterals, from the ellipse out to a box of 6 by 4.

    `grading` runs from 0, for evenly spaced rings, to 1, for rings that crowd at the ellipse.
    `twist` moves the nodes along the ellipse, in cells.
    """
    around -= around % 8
    turn = np.exp(2j * np.pi * np.arange(around) / around)
    square = turn / np.maximum(abs(turn.real), abs(turn.imag))
    # The sines crowd the nodes at the box's corners.
    outer = 3 * np.sin(np.pi / 2 * square.real) + 2j * np.sin(np.pi / 2 * square.imag)
    turn = turn * np.exp(2j * np.pi * twist / around)
    inner = length * turn.real + 1j * thickness * turn.imag
    share = np.linspace(0, 1, around // 4)[:, None]
    z = (inner + ((1 - grading) * share + grading * share**2) * (outer - inner)).ravel()
    node = np.arange(len(z)).reshape(-1, around)
    following = np.roll(node, -1, axis=1)
    quads = np.stack([node[:-1], node[1:], following[1:], following[:-1]], axis=-1).reshape(-1, 4)
    points = np.column_stack([z.real, z.imag, np.zeros(len(z))])
    return pv.UnstructuredGrid({pv.CellType.QUAD: quads}, points)


def solve(length: float, thickness: float, angle: float, **meshing: Any) -> pv.UnstructuredGrid:
    """The mesh with its velocity and pressure coefficient, by the Joukowski map z = ζ + c² / 4ζ."""
    mesh = ellipse_mesh(length, thickness, **meshing)
    z = mesh.points[:, 0] + 1j * mesh.points[:, 1]
    focus_squared, radius = length**2 - thickness**2, (length + thickness) / 2
    zeta = z * (1 + np.sqrt(1 - focus_squared / z**2)) / 2
    stream = np.exp(1j * np.radians(angle))
    conjugate = (1 / stream - stream * (radius / zeta) ** 2) / (1 - focus_squared / (2 * zeta) ** 2)
    mesh["velocity"] = np.column_stack([conjugate.real, -conjugate.imag, np.zeros(len(z))])
    mesh["pressure"] = 1 - abs(conjugate) ** 2
    return mesh


def write_cases(folder: Path, *, cases: int = 120, refinement: float = 1.0) -> None:
    """Write a data folder. Meshes have from 1,000 to 4,000 nodes, times `refinement`."""
    options = folder / "geo-rom.toml"
    ours = options.is_file() and options.read_bytes() == _OPTIONS.encode()
    if folder.is_dir() and any(folder.iterdir()) and not ours:
        raise InputError(f"{folder} holds other files. Give a new folder as --out.")
    with atomic_path(options) as scratch:
        scratch.write_bytes(_OPTIONS.encode())
    low, high = np.array([*RANGES.values(), (64, 135), (0.5, 1), (-0.5, 0.5)]).T
    rows = []
    for number, sample in enumerate(qmc.scale(qmc.Halton(6, seed=0).random(cases), low, high)):
        *parameters, around, grading, twist = sample.round(4).tolist()
        meshing = {"around": round(around * refinement**0.5), "grading": grading, "twist": twist}
        rows.append([f"run_{number}.vtu", *parameters])
        with atomic_path(folder / rows[-1][0]) as scratch:
            solve(*parameters, **meshing).save(scratch)
    with atomic_path(folder / "cases.csv") as scratch, scratch.open("w", newline="") as stream:
        csv.writer(stream).writerows([["file", *RANGES], *rows])
