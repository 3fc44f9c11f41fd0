"""`geo-rom study`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from geo_rom.cli import arguments
from geo_rom.errors import InputError


class Kind(StrEnum):
    """The studies."""

    compression = "compression"
    geometries = "geometries"
    resolution = "resolution"


def _listed(text: str) -> Any:
    return Option(metavar="A,B", help=text)


def study(
    kind: Annotated[Kind, typer.Argument(help="Error against N, geometries or share of nodes.")],
    data: arguments.Data,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for table, figure and models.")],
    minutes: Annotated[float | None, Option(help="Each run's time. By default, 2.")] = None,
    steps: Annotated[int | None, Option(help="Each run's steps, instead.")] = None,
    modes: Annotated[list[str] | None, _listed("compression: the values of N.")] = None,
    counts: Annotated[list[str] | None, _listed("geometries: their numbers.")] = None,
    fractions: Annotated[list[str] | None, _listed("resolution: the shares of nodes.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="As for train.")] = None,
    field: Annotated[list[str] | None, Option(metavar="NAME", help="As for train.")] = None,
    geometry: Annotated[list[str] | None, _listed("As for train.")] = None,
    linear: Annotated[list[str] | None, _listed("As for train.")] = None,
    seed: Annotated[int, Option(min=0, help="As for train.")] = 0,
    device: Annotated[str, Option(help="As for train.")] = "auto",
) -> None:
    """Repeat one of the paper's studies. The same command continues an interrupted one."""
    series = {}
    for owner, option, values, number in (
        (Kind.compression, "modes", modes, int),
        (Kind.geometries, "counts", counts, int),
        (Kind.resolution, "fractions", fractions, float),
    ):
        if values is not None and owner != kind:
            raise InputError(f"--{option} belongs to the {owner} study. Leave it out.")
        if values is not None:
            series[option] = _numbers(option, values, number)

    import rich
    from rich.table import Table

    from geo_rom import MeshDataset
    from geo_rom.training import studies

    geometry, linear = arguments.names(geometry), arguments.names(linear)
    options: dict[str, Any] = {"minutes": minutes, "steps": steps, "seed": seed, "device": device}
    dataset = MeshDataset(data, fields=field, geometry=geometry, linear=linear, seed=seed)
    try:
        rows = getattr(studies, kind)(
            studies.Study(dataset, out, preset=preset, **options), **series
        )
    except KeyboardInterrupt:
        print("Stopped. Run the same command to continue.", file=sys.stderr)
        raise typer.Exit(130) from None
    table = Table(*rows[0], box=None)
    for row in rows:
        table.add_row(*(f"{v:.4g}" if isinstance(v, float) else str(v) for v in row.values()))
    rich.print(table)
    print(f"Wrote {out / kind}.csv and {out / kind}.png.")


def _numbers(option: str, values: list[str], number: type) -> list[float]:
    try:
        return [number(text) for text in arguments.names(values) or [""]]
    except ValueError:
        kind = "whole numbers" if number is int else "numbers"
        raise InputError(f"--{option} is {','.join(values)}. Give {kind} and commas.") from None
