"""The report's line and scatter charts, as SVG."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from geo_rom.viz.figure import literal

_BLUE, _ORANGE = "#2a6f97", "#d9822b"


def training(history: Sequence[Mapping[str, float]]) -> bytes:
    """The loss and the validation error against the step, with a line for each member."""
    page, panels = _grid(2, 2, 3.2)
    for axes, key, label in zip(
        panels, ("loss", "validation"), ("Training loss", "Validation error"), strict=True
    ):
        for member in sorted({entry["member"] for entry in history}):
            own = [(entry["step"], entry[key]) for entry in history if entry["member"] == member]
            axes.plot(*np.array(own, float).T, color=_BLUE, marker=".", markersize=4)
        _style(axes, "Step", label)
    return _svg(page)


def against_parameters(parameters: Mapping[str, np.ndarray], errors: np.ndarray) -> bytes:
    """Each case's error [cases] against each of its parameters."""
    columns = min(len(parameters), 4 if len(parameters) < 13 else 5)
    page, panels = _grid(len(parameters), max(columns, 2), 3.0 if columns < 4 else 2.0, sharey=True)
    for number, (axes, (name, values)) in enumerate(zip(panels, parameters.items(), strict=True)):
        size = np.clip(400 / len(errors), 5, 24)
        axes.scatter(values, 100 * errors, size, _BLUE, lw=0, rasterized=len(errors) > 100)
        _style(axes, literal(name, 24), "Relative error, %" * (number % max(columns, 2) == 0))
    return _svg(page)


def against_time(times: Sequence[np.ndarray], errors: Sequence[np.ndarray]) -> bytes:
    """A line for each case, and their median where they have the same steps."""
    page, (axes,) = _grid(1, 1, 3.4)
    style: dict[str, Any] = {"color": _BLUE, "alpha": max(0.1, min(0.6, 4 / len(times))), "lw": 1}
    for number, (time, error) in enumerate(zip(times, errors, strict=True)):
        marker = "." if len(time) == 1 else None
        axes.plot(time, 100 * error, marker=marker, label=None if number else "Each case", **style)
    if all(np.array_equal(time, times[0]) for time in times):
        median = np.ma.median(np.ma.masked_invalid(errors), axis=0)
        axes.plot(times[0], 100 * median, color=_ORANGE, lw=2.5, label="Median")
    axes.legend(frameon=False)
    _style(axes, "Time", "Relative error, %")
    return _svg(page)


def _grid(count: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    rows = -(-count // columns)
    page = Figure(figsize=(11, rows * height), layout="constrained")
    panels = list(page.subplots(rows, columns, squeeze=False, **options).flat)
    for axes in panels[count:]:
        axes.remove()
    return page, panels[:count]


def _style(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up)
    low, high = axes.dataLim.intervaly
    if low > 0 and high > 8 * low:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ee")
    axes.set_axisbelow(True)


def _svg(page: Figure) -> bytes:
    stream = BytesIO()
    page.savefig(stream, format="svg", dpi=150, metadata=dict.fromkeys(["Creator", "Date", "Type"]))
    return stream.getvalue()
