"""Truth beside prediction, as a still or an animation, and the basis functions."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from geo_rom.errors import InputError
from geo_rom.files import atomic_path
from geo_rom.progress import progress_bar
from geo_rom.viz import cuts, reference
from geo_rom.viz.cuts import Cut
from geo_rom.viz.figure import Figure, check_suffix
from geo_rom.viz.quantities import COLOURS, Channel, Comparison, channel_named, channels, limits
from geo_rom.viz.rendering import Panel, Scale

if TYPE_CHECKING:
    from geo_rom import MeshDataset, Surrogate

MOVIES = (".gif", ".webp")


def compare(
    rom: "Surrogate",
    data: "MeshDataset",
    case: int | str = 0,
    *,
    field: str | None = None,
    time: float | None = None,
    cut: Cut | None = None,
    look: str | None = None,
) -> Figure:
    """Truth, prediction and error of a case, given by its number in `data` or by its file.

    It shows every field or just `field`, at the saved step nearest to `time` or else the last.
    `look` is an axis to look along.
    """
    comparison = Comparison(rom, data, case)
    return side_by_side(comparison, comparison.step(time), _chosen(rom, field), cut, look)


def side_by_side(
    comparison: Comparison,
    step: int,
    shown: list[Channel],
    cut: Cut | None,
    look: str | None,
    *,
    widest: float = 2.5,
) -> Figure:
    """The figure of `compare`. Panels over `widest` times as wide as high go under one another."""
    body, rows = comparison.body, []
    for channel in shown:
        values, own = comparison.three(step, channel), (cut or Cut()).settled(body)
        if own.at is None:
            own = replace(own, at=sum(own.span(body, values["truth"])) / 2)
        scenes = dict.fromkeys(values, own.scene(body, values["prediction"]))
        if own.kind == "isosurface":
            scenes["truth"] = own.scene(body, values["truth"])
        seen = {name: scenes[name].piece.sample(array) for name, array in values.items()}
        both = values if own.kind == "isosurface" else seen
        field = limits("truth", both["truth"], both["prediction"])
        scales = dict.fromkeys(values, Scale(channel.label, field, COLOURS["truth"]))
        error = limits("error", seen["error"])
        scales["error"] = Scale(f"error in {channel.name}", error, COLOURS["error"])
        rows.append([Panel(name.title(), scenes[name], seen[name], scales[name]) for name in seen])
    frame, time = cuts.camera(body, look), comparison.time(step)
    facts = [comparison.case.name, "" if time is None else f"t = {time:.4g}", rows[0][0].scene.note]
    across, down, _ = np.ptp(cuts.window([body], frame), axis=0)
    if across > widest * down and len(rows) < 3:
        rows = [list(row) for row in zip(*rows, strict=True)]
    return Figure(rows, frame, {0: ", ".join(filter(None, facts))})


def animate(
    rom: "Surrogate",
    data: "MeshDataset",
    path: str | os.PathLike[str],
    case: int | str = 0,
    *,
    field: str | None = None,
    cut: Cut | None = None,
    look: str | None = None,
    width: int = 1000,
    frames: int = 100,
    progress: bool = True,
) -> None:
    """Write `compare` as a GIF or WebP of at most `frames` steps, with fixed colour ranges."""
    check_suffix(path, MOVIES)
    if not rom.record.schema.unsteady:
        raise InputError(f"This model is steady, so {path} would not move. Write a .png.")
    comparison = Comparison(rom, data, case)
    count, shown, cut = len(comparison.case.times), _chosen(rom, field), cut or Cut()
    if cut.kind == "isosurface" and cut.at is None:
        last = shown[0].of(comparison.truth(count - 1))
        cut = replace(cut, at=sum(cut.span(comparison.body, last)) / 2)
    steps = np.linspace(0, count - 1, min(count, frames)).round().astype(int)
    figures = [side_by_side(comparison, step, shown, cut, look) for step in steps]
    ends = np.array([[panel.scale.limits for panel in figure.panels] for figure in figures])
    fixed = list(zip(ends[..., 0].min(axis=0), ends[..., 1].max(axis=0), strict=True))
    images = []
    with figures[0].photographer(width) as draw, progress_bar(progress) as bar:
        for figure in bar.track(figures, description="Drawing"):
            ranges = iter(fixed)
            rows = [
                [replace(panel, scale=replace(panel.scale, limits=next(ranges))) for panel in row]
                for row in figure.rows
            ]
            canvas = FigureCanvasAgg(replace(figure, rows=rows).compose(draw, width))
            canvas.draw()
            images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
            canvas.figure.clear()
    with atomic_path(path) as scratch:
        pause = int(np.clip(5000 / len(images), 50, 400))
        images[0].save(scratch, save_all=True, append_images=images[1:], duration=pause, loop=0)


def basis(
    rom: "Surrogate",
    data: "MeshDataset",
    cases: Sequence[int | str] | None = None,
    *,
    field: str | None = None,
    time: float | None = None,
    count: int = 3,
    cut: Cut | None = None,
    look: str | None = None,
    morph: reference.MorphOf | None = None,
) -> Figure:
    """The truth and the `count` basis functions that add most to it, by default for two cases.

    They are drawn on each geometry and, where a map is known, on the reference domain. `morph`
    gives your own map: it takes a case's parameters and returns a `Morph`.
    """
    shown = [Comparison(rom, data, case) for case in cases or _unlike(data)]
    channel = _chosen(rom, field)[0]
    column, sizes, tables = channel.columns[0], [], []
    for own in shown:
        step, live = own.step(time), own.bound.domain.weight > 0
        functions = own.bound.basis()[:, column].numpy()
        # The share of a function is the size of its part in the field, less that part's mean.
        weights = own.bound.coefficients(None, None)[:, column].square().mean(dim=0).sqrt()
        sizes.append(weights.detach().numpy() * functions[live].std(axis=0))
        tables.append(np.column_stack([own.truth(step)[:, column], functions]))
    modes = np.argsort(-np.sum(sizes, axis=0))[:count] + 1
    tables = [table[:, [0, *modes]] for table in tables]
    drawn = [(own.case.name, own.body, table) for own, table in zip(shown, tables, strict=True)]
    back = reference.morphed_back(shown, tables, morph)
    drawn += [(own.case.name, *pair) for own, pair in zip(shown, back, strict=False)]
    scenes = [[(cut or Cut()).scene(body, part) for part in table.T] for _, body, table in drawn]
    seen = [
        [scene.piece.sample(part) for scene, part in zip(row, table.T, strict=True)]
        for row, (_, _, table) in zip(scenes, drawn, strict=True)
    ]
    name = channel.name if len(channel.columns) == 1 else f"{channel.name}[0]"
    titles = [f"Basis function {mode}" for mode in modes]
    labels = [("truth", name), *(("basis", f"v{mode} of {name}") for mode in modes)]
    scales = [
        Scale(label, limits(quantity, *parts), COLOURS[quantity])
        for (quantity, label), parts in zip(labels, zip(*seen, strict=True), strict=True)
    ]
    rows = [
        [
            Panel(*parts)
            for parts in zip([f"Truth, {file}", *titles], own, values, scales, strict=True)
        ]
        for (file, _, _), own, values in zip(drawn, scenes, seen, strict=True)
    ]
    headings = {0: ", ".join(filter(None, ["On each geometry", scenes[0][0].note]))}
    if back:
        headings[len(shown)] = "Morphed back to the reference domain"
    return Figure(rows, cuts.camera(shown[0].body, look), headings)


def _unlike(data: "MeshDataset") -> list[int]:
    """The first case, and the one whose geometric parameters are furthest from its own."""
    if len(data.cases) < 2:
        return [0]
    xi = np.array([case.xi for case in data.cases])
    gaps = (xi[1:] - xi[0]) / np.where(np.ptp(xi, axis=0) > 0, np.ptp(xi, axis=0), 1)
    return [0, 1 + int(np.square(gaps).sum(axis=1).argmax())]


def _chosen(rom: "Surrogate", field: str | None) -> list[Channel]:
    schema = rom.record.schema
    return channels(schema, components=False) if field is None else [channel_named(schema, field)]
