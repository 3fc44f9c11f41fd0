"""`geo-rom generate`."""

import re
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from geo_rom.errors import InputError


def generate(
    case: Annotated[
        str,
        typer.Argument(
            help="stenosis, plate, cylinder, heat-exchanger, adr, or your own as file.py:Class."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The data folder. A rerun continues it.")],
    samples: Annotated[
        int | None, typer.Option(help="How many samples.", show_default="the case's")
    ] = None,
    size: Annotated[str, typer.Option(help="small, or paper for the papers' meshes.")] = "small",
    seed: Annotated[int, typer.Option(help="Seed of the sampling.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(help="Solves at a time.", show_default="one per core")
    ] = None,
    share: Annotated[
        str, typer.Option(metavar="K/N", help="Solve only the K-th of N shares, counted from 1.")
    ] = "1/1",
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="An option of the case, such as mesh_size=0.05."),
    ] = None,
) -> None:
    """Make a data set by solving a finite-element problem at many parameters."""
    from geo_rom import cases

    outcome = cases.generate(
        case,
        out,
        size=size,
        samples=samples,
        seed=seed,
        options=dict(map(_option, option or [])),
        jobs=jobs,
        share=_share(share),
    )
    print(
        f"Solved {outcome.solved} samples in {outcome.seconds:.0f} s of CPU time. "
        f"{out} holds {outcome.finished} of {outcome.samples}."
    )
    for failure in outcome.failures:
        values = ", ".join(f"{name}={value}" for name, value in failure.parameters.items())
        print(f"Failed: {failure.file} at {values}: {failure.reason}", file=sys.stderr)
    if outcome.failures:
        raise typer.Exit(1)


def _share(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise InputError(f"--share is '{text}'. Write it as K/N, such as 3/8.")
    return int(match[1]), int(match[2])


def _option(text: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not value:
        raise InputError(f"--option is '{text}'. Write it as NAME=VALUE, such as remesh=true.")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value
