"""`geo-rom plot`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from geo_rom.cli import arguments
from geo_rom.errors import InputError


def plot(
    model: arguments.Model,
    data: arguments.Data,
    out: Annotated[
        Path, Option(metavar="FILE", help=".png, .jpg, .pdf or .svg; .gif or .webp to animate.")
    ],
    basis: Annotated[bool, Option("--basis", help="Draw the basis functions instead.")] = False,
    case: Annotated[
        list[str] | None, Option(help="A case's file, or its number in the split from 0.")
    ] = None,
    split: arguments.Split = "test",
    field: Annotated[str | None, Option(help="One field, or a component: velocity[0].")] = None,
    time: Annotated[float | None, Option(help="By default, the last step.")] = None,
    cut: Annotated[str | None, Option(help="surface, inside, slice, clip or isosurface.")] = None,
    axis: Annotated[str | None, Option(help="x, y or z: the axis that a cut crosses.")] = None,
    at: Annotated[float | None, Option(help="The cut's coordinate or isovalue.")] = None,
    look: Annotated[str | None, Option(help="x, y or z: look along this axis.")] = None,
    width: Annotated[int | None, Option(help="In pixels: 1800, or 1000 for animations.")] = None,
) -> None:
    """Draw truth, prediction and error side by side, or the basis functions."""
    from geo_rom import load, viz
    from geo_rom.viz import figure, plots

    figure.check_suffix(out, figure.STILLS + (() if basis else plots.MOVIES))
    moving = out.suffix.lower() in plots.MOVIES
    if len(case or ()) > 1 and not basis:
        raise InputError("Only --basis draws several cases. Give --case once.")
    if moving and time is not None:
        raise InputError(f"{out} shows all times. Leave --time out, or write a .png.")
    rom = load(model)
    cases, first = rom.open(data, split), case[0] if case else 0
    size: dict[str, Any] = {} if width is None else {"width": width}
    options: dict[str, Any] = {"field": field, "cut": viz.Cut(cut, axis=axis, at=at), "look": look}
    if moving:
        viz.animate(rom, cases, out, first, **options, **size)
    elif basis:
        viz.basis(rom, cases, case, time=time, **options).save(out, **size)
    else:
        viz.compare(rom, cases, first, time=time, **options).save(out, **size)
    print(f"Wrote {out}")
