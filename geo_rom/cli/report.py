"""`geo-rom report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from geo_rom.cli import arguments


def report(
    model: arguments.Model,
    data: arguments.Data,
    out: Annotated[Path, Option(metavar="FILE", help="The HTML file to write.")],
    split: arguments.Split = "test",
) -> None:
    """Write a model's errors, curves and pictures as one HTML file that opens offline."""
    from geo_rom import load, viz

    rom = load(model)
    viz.report(rom, rom.open(data, split), out)
    print(f"Wrote {out}")
