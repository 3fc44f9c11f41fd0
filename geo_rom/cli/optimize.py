"""`geo-rom optimize`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from geo_rom.cli import arguments
from geo_rom.cli.sweep import Box, Case, Fixed, Mesh, Ranges, Seed, mesh_of, space_of
from geo_rom.errors import InputError

if TYPE_CHECKING:
    from geo_rom.design import Optimum


def optimize(
    model: arguments.Model,
    minimize: Annotated[str | None, Option(metavar="QUANTITY", help="As 'max(stress)'.")] = None,
    maximize: Annotated[
        str | None, Option(metavar="QUANTITY", help="As 'mean(T, outlet)'.")
    ] = None,
    sensors: Annotated[
        Path | None,
        Option(metavar="FILE", help="Fit to a table of x, y, z, value, field, t, sigma."),
    ] = None,
    constraint: Annotated[
        list[str] | None, Option(help="As 'measure() <= 0.7'. Repeat for more.")
    ] = None,
    settings: Fixed = None,
    ranges: Ranges = None,
    mesh: Mesh = None,
    case: Case = None,
    box: Box = False,
    evaluations: Annotated[int, Option(help="The most designs to try.")] = 400,
    seed: Seed = 0,
    as_json: arguments.Json = False,
) -> None:
    """Find the best design within the trained ranges, or the one that fits sensor readings."""
    options = space_of(settings, ranges, box, seed)
    options.update(evaluations=evaluations, progress=True)
    if sum(goal is not None for goal in (minimize, maximize, sensors)) != 1:
        raise InputError("Give one of --minimize, --maximize and --sensors.")
    if sensors and constraint:
        raise InputError("--sensors takes no --constraint. Narrow the search with --range.")

    from geo_rom import design, load
    from geo_rom.design.tables import read_sensors

    rom, options["mesh"] = load(model), mesh_of(mesh, case)
    if sensors:
        probes, readings, sigma = read_sensors(sensors, rom.record)
        found = design.fit_sensors(rom, probes, readings, sigma=sigma, **options)
    else:
        options |= {"maximize": minimize is None, "constraints": constraint or ()}
        found = design.optimize(rom, minimize or maximize or "", **options)
    if as_json:
        print(json.dumps(asdict(found)))
    else:
        _print(found, {"root mean square misfit": found.value} if sensors else found.quantities)
    if not found.converged:
        print("Warning: the search was still moving. Give more --evaluations.", file=sys.stderr)
    if not found.feasible:
        print("No design met the constraints; this is the nearest. Relax them.", file=sys.stderr)
        raise Exit(1)


def _print(found: "Optimum", results: dict[str, float]) -> None:
    width = max(map(len, [*found.parameters, *results]))
    for name, value in found.parameters.items():
        deviation = (found.deviations or {}).get(name)
        print(f"{name:{width}}  {value:.6g}" + (f" ± {deviation:.2g}" if deviation else ""))
    print()
    for name, value in results.items():
        print(f"{name:{width}}  {value:.6g}")
    print(f"\n{found.evaluations} designs tried, by {found.method}")
