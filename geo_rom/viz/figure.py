"""Panels in a grid, seen by one camera, with titles and colour bars."""

import os
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
import pyvista as pv
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from geo_rom.errors import InputError
from geo_rom.files import atomic_path
from geo_rom.viz import cuts, rendering
from geo_rom.viz.rendering import Panel, Scale

STILLS = (".png", ".jpg", ".pdf", ".svg")
# Lengths in inches, and type in points.
_MARGIN, _GAP, _TITLE, _BAR, _LINE, _TYPE = 0.2, 0.25, 0.34, 0.8, 0.27, 12
_SUPERSAMPLING = 2
_PLOTTER_BAR = {"n_labels": 3, "fmt": "%.3g", "position_x": 0.15, "width": 0.7, "height": 0.1}
_PLOTTER_BAR |= {"title_font_size": 14, "label_font_size": 13}


def literal(text: str, width: int = 200) -> str:
    """A user's name as Matplotlib must get it to print it as it is, cut to `width` characters."""
    short = text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
    return short.replace("$", r"\$")


def check_suffix(path: str | os.PathLike[str], known: tuple[str, ...]) -> None:
    """Refuse a file of another kind."""
    if Path(path).suffix.lower() not in known:
        raise InputError(f"Cannot write {path}. Give a name that ends in {', '.join(known)}.")


@dataclass(frozen=True, eq=False)
class Figure:
    """What `compare` and `basis` return. It opens no window."""

    rows: list[list[Panel]]
    frame: np.ndarray
    """The `camera` of all panels."""
    headings: dict[int, str] = field(default_factory=dict)
    """Text above some of the rows."""

    def save(self, path: str | os.PathLike[str], *, width: int = 1800) -> None:
        """Write a picture `width` pixels wide. In PDF and SVG, text and bars are vectors."""
        check_suffix(path, STILLS)
        with self.photographer(width) as draw, atomic_path(path) as scratch:
            self.compose(draw, width).savefig(scratch, dpi="figure")

    def plotter(self, **options: Any) -> pv.Plotter:
        """The panels as the linked views of a PyVista plotter, to turn by hand or to add to."""
        shape = len(self.rows), len(self.rows[0])
        plotter = rendering.new_plotter(shape=shape, **options)
        for number, panel in enumerate(self.panels):
            plotter.subplot(*divmod(number, shape[1]))
            # PyVista draws one bar for each title, so each gets a different number of spaces.
            bar = {"title": panel.scale.label + " " * number + "\n", **_PLOTTER_BAR}
            pixels = plotter.window_size[0] // shape[1]
            rendering.add_panel(plotter, panel, pixels=pixels, scalar_bar_args=bar)
            plotter.add_text(panel.title, position=(0.05, 0.92), font_size=9, viewport=True)
        plotter.link_views()
        rendering.aim(plotter, self.frame, self.window)
        plotter.reset_camera()
        return plotter

    def painted(self, *, width: int) -> bytes:
        """A plainer picture as PNG, which needs no OpenGL."""
        stream, draw = BytesIO(), partial(rendering.paint, frame=self.frame)
        self.compose(draw, width).savefig(stream, format="png", dpi="figure")
        return stream.getvalue()

    @property
    def panels(self) -> list[Panel]:
        """Row by row."""
        return [panel for row in self.rows for panel in row]

    @property
    def window(self) -> np.ndarray:
        """What the camera sees, which holds every panel's body."""
        return cuts.window(list({panel.scene.body for panel in self.panels}), self.frame)

    def photographer(self, width: int) -> Any:
        """A context that gives `compose` its function, for a picture that many pixels wide."""
        if not 200 <= width <= 8000:
            raise InputError(f"--width is {width}. Give from 200 to 8000 pixels.")
        pixels = min(_SUPERSAMPLING * width // len(self.rows[0]), 4096)
        return rendering.photographer(self.frame, self.window, pixels)

    def compose(self, draw: Callable[[Axes, Panel], None], width: int) -> matplotlib.figure.Figure:
        """Lay the figure out. A bar goes under the last panels that use it."""
        window, columns = self.window, len(self.rows[0])
        across, down, _ = np.ptp(window, axis=0)
        total = (8, 10, 12, 13)[min(columns, 4) - 1]
        wide = (total - 2 * _MARGIN + _GAP) / columns - _GAP
        high = min(wide * down / across, 1.5 * wide)
        page = matplotlib.figure.Figure(figsize=(total, 1), dpi=width / total)
        # Positions are in inches down from the top, until the page's height is known.
        places: list[tuple[Axes, list[float]]] = []

        def place(left: float, top: float, width: float, height: float) -> Axes:
            axes = page.add_axes((0, 0, width / total, 1))
            places.append((axes, [left, top, width, height]))
            return axes

        top = _MARGIN / 2
        for number, row in enumerate(self.rows):
            for line in textwrap.wrap(self.headings.get(number, ""), 9 * total):
                axes = place(_MARGIN, top, total, _LINE)
                axes.text(0, 0.2, literal(line), size=_TYPE + 1, weight="bold")
                axes.set_axis_off()
                top += _LINE
            top += _TITLE
            for column, panel in enumerate(row):
                drawn = high * across / down
                axes = place(
                    _MARGIN + column * (wide + _GAP) + (wide - drawn) / 2, top, drawn, high
                )
                draw(axes, panel)
                axes.set(xlim=window[:, 0], ylim=window[:, 1])
                axes.set_title(literal(panel.title, int(10 * wide)), size=_TYPE + 1, pad=4)
                axes.set_axis_off()
            top += high
            scales = [panel.scale for panel in row]
            if scales == [panel.scale for below in self.rows[number + 1 :][:1] for panel in below]:
                top += 0.2 if number + 1 in self.headings else 0.05
                continue
            left = _MARGIN
            for scale, run in groupby(scales):
                span = len(list(run)) * (wide + _GAP) - _GAP
                length = min(0.8 * span, 4.5)
                _bar(place(left + (span - length) / 2, top + 0.1, length, 0.13), scale, length)
                left += span + _GAP
            top += _BAR
        page.set_figheight(top)
        for axes, (left, below, across, down) in places:
            axes.set_position((left / total, 1 - (below + down) / top, across / total, down / top))
        return page


def _bar(axes: Axes, scale: Scale, length: float) -> None:
    low, high = scale.limits
    # Enough digits to tell the ticks apart, with no offset or factor that a reader could miss.
    digits = int(np.clip(np.ceil(np.log10(max(-low, high) / (high - low))) + 2, 4, 9))
    bar = axes.figure.colorbar(
        scale.mappable(),
        cax=axes,
        orientation="horizontal",
        ticks=MaxNLocator(3 if digits > 4 else max(3, int(1.4 * length)), steps=[1, 2, 5, 10]),
        format=f"{{x:.{digits}g}}",
    )
    bar.set_label(literal(scale.label, int(13 * length)), size=_TYPE, labelpad=2)
    bar.outline.set_linewidth(0.5)
    axes.tick_params(labelsize=_TYPE - 1, length=3, width=0.5)
