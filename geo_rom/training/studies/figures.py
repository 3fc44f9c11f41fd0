"""The studies' tables as figures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from geo_rom.training.studies.study import Row

_NAMES = {"cga": "CGA-DL-ROM", "pod-dl-rom": "POD-DL-ROM", "pod-projection": "POD projection"}
_RELATIVE = "Relative error $E_R$"


def compression(rows: Sequence[Row]) -> Figure:
    """The global error against N, one line for each model."""
    figure, (axes,) = _panels(1, 1)
    for model, part in _groups(rows, "model"):
        style = "k--" if model == "pod-projection" else "o-"
        _line(axes, part, "modes", "global_error", style, _NAMES[model])
    _finish(axes, "Basis functions $N$", "Test error $E$", (row["modes"] for row in rows))
    return figure


def geometries(rows: Sequence[Row]) -> Figure:
    """The errors on training and test geometries, against the number of the first."""
    figure, (axes,) = _panels(1, 1)
    _line(axes, rows, "geometries", "relative_error", "o-", "Test")
    _line(axes, rows, "geometries", "train_relative_error", "s--", "Training")
    _finish(axes, "Training geometries", _RELATIVE, (row["geometries"] for row in rows))
    return figure


def resolution(rows: Sequence[Row], curves: Sequence[Row]) -> Figure:
    """Test error, training time, and the course of the loss and of the validation error."""
    figure, (error, cost, loss, validation) = _panels(2, 2)
    for share, part in _groups(rows, "train_fraction"):
        label, first = f"Trained on {100 * share:g}%", part[0]
        _line(error, part, "test_fraction", "relative_error", "o-", label)
        bars = cost.bar(f"{share:g}", first["seconds"])
        cost.bar_label(bars, [f"{first['steps']:,} steps"], fontsize="x-small")
    for _, part in _groups(curves, "train_fraction"):
        _line(loss, part, "step", "loss", "-")
        _line(validation, part, "step", "validation", "-")
    _finish(error, "Share of nodes in testing", _RELATIVE, (row["test_fraction"] for row in rows))
    cost.set(xlabel="Share of nodes in training", ylabel="Training time (s)")
    _finish(loss, "Step", "Training loss")
    _finish(validation, "Step", "Validation error")
    return figure


def _panels(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(5.2 * columns, 3.8 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _groups(rows: Sequence[Row], key: str) -> Iterator[tuple[Any, list[Row]]]:
    for value in dict.fromkeys(row[key] for row in rows):
        yield value, [row for row in rows if row[key] == value]


def _line(axes: Axes, rows: Sequence[Row], x: str, y: str, style: str, label: str = "") -> None:
    axes.plot([row[x] for row in rows], [row[y] for row in rows], style, label=label)
    if any(row[y] > 0 for row in rows):
        axes.set_yscale("log")


def _finish(axes: Axes, x: str, y: str, ticks: Iterable[float] = ()) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    if values := sorted(set(ticks)):
        axes.set_xscale("log")
        axes.set_xticks(values, [f"{value:g}" for value in values])
        axes.set_xticks([], minor=True)
        axes.legend(fontsize="small")
