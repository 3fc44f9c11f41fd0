"""Scenes and colours as the script in static/scene.js reads them."""

from importlib.resources import files
from typing import Any

import numpy as np
from matplotlib import colormaps

from geo_rom.viz import cuts
from geo_rom.viz.cuts import Scene
from geo_rom.viz.pieces import Piece
from geo_rom.viz.quantities import COLOURS

STATIC = files("geo_rom.viz") / "static"


def floats(array: np.ndarray) -> bytes:
    """As a Float32Array."""
    return np.ascontiguousarray(array, "<f4").tobytes()


def palettes() -> dict[str, list[list[int]]]:
    """The 256 colours of each quantity."""
    return {
        quantity: colormaps[name](np.arange(256), bytes=True)[:, :3].tolist()
        for quantity, name in COLOURS.items()
    }


def geometry(scene: Scene, *, walls: Piece | None = None) -> dict[str, Any]:
    """All that stays the same while only values change. `walls` replaces the body's surface."""
    body = scene.body
    # Single precision keeps a small body far from the origin only about its own middle.
    middle = body.bounds.mean(axis=0)

    def packed(piece: Piece) -> dict[str, Any]:
        cells = np.ascontiguousarray(piece.cells, "<u4").tobytes()
        return {
            "points": floats(piece.points - middle),
            "cells": cells,
            "size": piece.cells.shape[1],
        }

    return {
        "piece": packed(scene.piece),
        "walls": packed(walls or body.surface) if scene.walls else None,
        "outline": packed(body.outline),
        "middle": middle.tolist(),
        "extent": np.ptp(body.bounds, axis=0).tolist(),
        "camera": cuts.camera(body).tolist(),
        "planar": len(body.domain.axes) < 3,
        "solid": body.dimension == 3,
        "hollow": scene.hollow,
        "lit": scene.lit,
    }
