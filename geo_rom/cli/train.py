"""`geo-rom train`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from geo_rom.cli import arguments


def train(
    data: arguments.Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    field: Annotated[
        list[str] | None, Option(metavar="NAME", help="A field to learn. By default, all.")
    ] = None,
    geometry: Annotated[
        list[str] | None, Option(metavar="A,B", help="The geometric parameters. By default, all.")
    ] = None,
    linear: Annotated[
        list[str] | None, Option(metavar="A,B", help="Parameters in which the field is linear.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="cga (the default), pod-dl-rom or pod-rbf.")
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="One of the paper's recipes, or a TOML file.")
    ] = None,
    modes: Annotated[int | None, Option(help="Basis functions for each component.")] = None,
    latent: Annotated[int | None, Option(help="The size of the latent vector.")] = None,
    start_from: Annotated[
        Path | None, Option(metavar="MODEL", help="Start from the weights of this model.")
    ] = None,
    minutes: Annotated[float | None, Option(help="The budget in time. By default, 2.")] = None,
    steps: Annotated[int | None, Option(help="The budget in steps, for a repeatable run.")] = None,
    fraction: Annotated[float, Option(help="The share of nodes that training may see.")] = 1.0,
    ensemble: Annotated[int, Option(help="Train this many networks, for an error band.")] = 1,
    seed: Annotated[int, Option(help="Seeds the splits, weights and batches.")] = 0,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    resume: Annotated[bool, Option("--resume", help="Continue an interrupted run.")] = False,
) -> None:
    """Train a surrogate on a data folder, and print its test error."""
    from geo_rom import MeshDataset, fit, load

    source = None if start_from is None else load(start_from)
    named = {"geometry": arguments.names(geometry), "linear": arguments.names(linear)}
    given: dict[str, Any] = {
        key: names for key, names in (named | {"fields": field}).items() if names is not None
    }
    dataset = MeshDataset(data, seed=seed, **(source.data_options if source else {}) | given)
    try:
        fit(
            dataset,
            minutes=minutes,
            steps=steps,
            model=model,
            preset=preset,
            modes=modes,
            latent=latent,
            start_from=source,
            fraction=fraction,
            ensemble=ensemble,
            seed=seed,
            device=device,
            out=out,
            resume=resume,
        )
    except KeyboardInterrupt:
        print("Stopped. Run the same command with --resume to continue.", file=sys.stderr)
        raise typer.Exit(130) from None
