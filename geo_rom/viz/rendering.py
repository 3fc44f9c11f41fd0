"""Turning one coloured scene into pixels: with PyVista, or without OpenGL."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyvista as pv
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from geo_rom.errors import InputError
from geo_rom.viz.cuts import Scene
from geo_rom.viz.pieces import Piece

_PROBE = """
import vtkmodules.vtkRenderingOpenGL2
from vtkmodules.vtkRenderingCore import vtkRenderWindow
window = vtkRenderWindow()
window.SetOffScreenRendering(True)
window.Render()
raise SystemExit(not window.SupportsOpenGL())
"""
_MOST_PAINTED = 300_000
_LIGHT: dict[str, Any] = {"ambient": 0.55, "diffuse": 0.45}
"""They sum to one, since VTK applies both to an unlit piece too."""


@dataclass(frozen=True)
class Scale:
    """A colour bar. Neighbouring panels with equal scales share one."""

    label: str
    limits: tuple[float, float]
    colours: str

    def mappable(self) -> ScalarMappable:
        """The same for Matplotlib."""
        return ScalarMappable(Normalize(*self.limits), self.colours)


@dataclass(frozen=True, eq=False)
class Panel:
    """A scene with values [m] at the vertices of its piece."""

    title: str
    scene: Scene
    values: np.ndarray
    scale: Scale


@cache
def has_opengl() -> bool:
    """Asked of another process, since VTK kills one that draws without OpenGL."""
    return not subprocess.run([sys.executable, "-c", _PROBE], capture_output=True).returncode


def new_plotter(**options: Any) -> pv.Plotter:
    """A white plotter, or an error that names what to install."""
    if not has_opengl():
        raise InputError(
            "Figures need OpenGL, and this machine has none. On Debian or Ubuntu, run "
            "`apt install libegl1 libgl1-mesa-dri`; on Fedora, `dnf install mesa-libEGL "
            "mesa-dri-drivers`. `geo-rom report` and `geo-rom view` work without it."
        )
    with pv.vtk_verbosity("error"):  # VTK warns that there is no display, and then does without.
        return pv.Plotter(theme=pv.themes.DocumentTheme(), border=False, **options)


def add_panel(plotter: pv.Plotter, panel: Panel, *, pixels: int, **options: Any) -> None:
    """Add a panel's actors to a view that is `pixels` wide."""
    scene, body = panel.scene, panel.scene.body
    if scene.walls:
        culling: Any = "front" if body.dimension == 3 else None
        plotter.add_mesh(_poly(body.surface), color="#eef1f6", culling=culling, **_LIGHT)
    if len(body.outline.cells):
        line: dict[str, Any] = {
            "color": "#30343c",
            "line_width": max(1, pixels / 700),
            "lighting": False,
        }
        plotter.add_mesh(_poly(body.outline), **line).mapper.SetResolveCoincidentTopology(1)
    if len(scene.piece.cells):
        plotter.add_mesh(
            _poly(scene.piece),
            scalars=panel.values,
            preference="point",
            cmap=colormaps[panel.scale.colours],
            clim=panel.scale.limits,
            culling="front" if scene.hollow else None,
            lighting=scene.lit,
            smooth_shading=scene.lit,
            split_sharp_edges=scene.lit,
            point_size=pixels * _dot(scene.piece),
            render_points_as_spheres=body.dimension == 0,
            line_width=pixels / 80,
            **_LIGHT,
            **options,
        )


def aim(plotter: pv.Plotter, frame: np.ndarray, window: np.ndarray) -> None:
    """A parallel projection along a `camera` that shows just that `window`."""
    focus, (_, height, _) = window.mean(axis=0) @ frame, np.ptp(window, axis=0)
    eye = focus + 3 * np.ptp(window, axis=0).max() * frame[2]
    plotter.camera_position = [tuple(eye), tuple(focus), tuple(frame[1])]
    plotter.camera.enable_parallel_projection()
    plotter.camera.parallel_scale = height / 2
    plotter.reset_camera_clipping_range()


@contextmanager
def photographer(frame: np.ndarray, window: np.ndarray, pixels: int) -> Iterator[Any]:
    """Yield a function that draws a panel on Matplotlib's axes with PyVista, `pixels` wide."""
    width, height, _ = np.ptp(window, axis=0)
    size = np.round(np.array([width, height]) * pixels / max(width, height / 1.5)).astype(int)
    plotter = new_plotter(off_screen=True, window_size=size.tolist())
    plotter.disable_anti_aliasing()

    def draw(axes: Axes, panel: Panel) -> None:
        plotter.clear_actors()
        add_panel(plotter, panel, pixels=pixels, show_scalar_bar=False, render=False)
        aim(plotter, frame, window)
        plotter.render()
        axes.imshow(
            np.array(plotter.screenshot()), extent=tuple(window.T[:2].ravel()), aspect="auto"
        )

    try:
        yield draw
    finally:
        plotter.close()


def paint(axes: Axes, panel: Panel, frame: np.ndarray) -> None:
    """Draw a panel's piece from back to front, with no OpenGL."""
    whole = panel.scene.piece
    own = np.arange(len(whole.points)).repeat(2).reshape(-1, 2)
    piece = Piece(whole.points, whole.cells, own, whole.share).coarsened(_MOST_PAINTED)
    seen, values, scale = piece.points @ frame.T, piece.sample(panel.values), panel.scale
    x, y, depth = seen.T
    cells = piece.cells[np.argsort(depth[piece.cells].mean(axis=1))]
    style: dict[str, Any] = {"cmap": scale.colours, "norm": Normalize(*scale.limits)}
    if cells.shape[1] == 1:
        size = (72 * axes.bbox.width / axes.figure.dpi * _dot(piece)) ** 2
        axes.scatter(x[cells], y[cells], size, values[cells], linewidths=0, **style)
    elif cells.shape[1] == 2:
        means = values[cells].mean(axis=1)
        axes.add_collection(LineCollection(list(seen[cells, :2]), array=means, lw=9, **style))
    elif len(cells):
        axes.tripcolor(x, y, values, triangles=cells, shading="gouraud", **style)


def _dot(piece: Piece) -> float:
    """The diameter of a cloud's dots, as a share of the picture's width."""
    return float(np.clip(0.9 / max(1, len(piece.points)) ** 0.5, 0.004, 0.025))


def _poly(piece: Piece) -> pv.PolyData:
    kind = ("verts", "lines", "faces")[piece.cells.shape[1] - 1]
    cells: dict[str, Any] = {kind: pv.CellArray.from_regular_cells(piece.cells)}
    return pv.PolyData(piece.points, **cells)
