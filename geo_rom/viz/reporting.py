"""One offline HTML file that says how good a model is. It needs no OpenGL and no extra."""

import os
from base64 import b64encode
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import torch

from geo_rom import metrics
from geo_rom.errors import InputError
from geo_rom.files import atomic_path
from geo_rom.surrogate import describe
from geo_rom.surrogate.evaluation import case_sums
from geo_rom.viz import charts, cuts, wire
from geo_rom.viz.cuts import Cut
from geo_rom.viz.figure import check_suffix
from geo_rom.viz.plots import side_by_side
from geo_rom.viz.quantities import Comparison, channels, limits

if TYPE_CHECKING:
    from geo_rom import MeshDataset, Surrogate

_MOST_CELLS = 60_000
_MOST_VALUES = 750_000
"""In the scene, which keeps the file small enough to send."""


def report(rom: "Surrogate", data: "MeshDataset", path: str | os.PathLike[str]) -> None:
    """Write the errors of `rom` on all cases of `data`, which should be ones it never saw."""
    check_suffix(path, (".html", ".htm"))
    if not len(data):
        raise InputError("There is no case in this split. Try --split all.")
    record, cases, sums = rom.record, data.cases, case_sums(rom, data)
    errors = metrics.summarise(torch.cat(sums, dim=1), record.schema.fields)
    steps = [metrics.relative_errors(part) for part in sums]
    means = np.array([float(part.nanmean()) for part in steps])
    values = [data.parameters(case) for case in range(len(cases))]
    parameters = {name: np.array([own[name] for own in values]) for name in record.ranges}
    order = np.argsort(means)[: max(1, np.isfinite(means).sum())]
    ranked = {"Best": order[0], "Median": order[len(order) // 2], "Worst": order[-1]}
    shown = {rank: Comparison(rom, data, case) for rank, case in ranked.items()}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geo_rom.viz", "static"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"base64": _text, "percent": _percent}
    environment.policies["json.dumps_kwargs"] = {"default": _text}
    times = [case.times for case in cases]
    page = environment.get_template("report.html").render(
        model=describe(rom),
        errors=errors,
        count=len(cases),
        learned=np.isin(record.keys(data), record.seen["train"] + record.seen["val"]).sum(),
        training=record.history and charts.training(record.history),
        parameters=parameters and charts.against_parameters(parameters, means),
        time=record.schema.unsteady and charts.against_time(times, [s.numpy() for s in steps]),
        cases=[_picture(rank, own, means) for rank, own in shown.items()],
        scene=_scene(shown["Median"]),
    )
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _picture(rank: str, comparison: Comparison, means: np.ndarray) -> dict[str, Any]:
    """A case at its last step; a volume as its middle slice."""
    shown, body = channels(comparison.rom.record.schema, components=False), comparison.body
    look = Cut().settled(body).axis if body.dimension == 3 else None
    figure = side_by_side(comparison, comparison.step(None), shown, None, look, widest=4)
    return {
        "rank": rank,
        "name": comparison.case.name,
        "error": means[comparison.number],
        "parameters": comparison.parameters,
        "image": figure.painted(width=750 + 250 * len(figure.rows[0])),
        "narrow": len(figure.rows[0]) == 1,
    }


def _scene(comparison: Comparison) -> dict[str, Any]:
    """Every field of a case at some of its steps."""
    body, times = comparison.body, comparison.case.times
    shown = channels(comparison.rom.record.schema, components=False)
    scene = Cut().scene(body, body.domain.weight)
    scene = replace(scene, piece=scene.piece.coarsened(_MOST_CELLS))
    count = np.clip(_MOST_VALUES // (3 * len(shown) * len(scene.piece.points) + 1), 1, 30)
    steps = np.unique(np.linspace(len(times) - 1, 0, count).round().astype(int))
    fields = []
    for channel in shown:
        frames = [comparison.three(step, channel) for step in steps]
        seen = {key: scene.piece.sample(np.array([f[key] for f in frames])) for key in frames[0]}
        both = limits("truth", seen["truth"], seen["prediction"])
        layers = [
            {
                "title": key.title(),
                "quantity": key,
                "label": f"error in {channel.name}" if key == "error" else channel.label,
                "range": limits(key, array) if key == "error" else both,
                "values": wire.floats(array),
            }
            for key, array in seen.items()
        ]
        fields.append({"name": channel.name, "layers": layers})
    walls = body.surface.coarsened(_MOST_CELLS) if scene.walls else None
    return {
        "name": comparison.case.name,
        "note": scene.note,
        "geometry": wire.geometry(scene, walls=walls),
        "oblique": cuts.OBLIQUE.tolist(),
        "times": times[steps].tolist(),
        "fields": fields,
        "palettes": wire.palettes(),
    }


def _text(content: bytes) -> str:
    return b64encode(content).decode()


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%" if np.isfinite(share) else "undefined"
