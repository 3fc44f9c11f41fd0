"""`geo-rom predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from geo_rom.cli import arguments
from geo_rom.errors import InputError


def predict(
    model: arguments.Model,
    out: Annotated[Path, Option(metavar="FILE", help=".vtu, .vtk, .vtp, or .pvd for a series.")],
    mesh: Annotated[
        Path | None, Argument(help="The mesh. Optional where the training meshes share one.")
    ] = None,
    settings: arguments.Settings = None,
    time: Annotated[
        list[float] | None, Option(help="A time. By default, all of the trained steps.")
    ] = None,
) -> None:
    """Write a mesh with the predicted fields."""
    parameters = arguments.settings(settings)
    if mesh is not None and out.resolve() == mesh.resolve():
        raise InputError(f"--out {out} is the input mesh, whose results would be lost. Rename it.")

    if mesh is not None:
        from geo_rom.datasets.isolation import warm_up

        warm_up()

    from geo_rom import load
    from geo_rom.surrogate import output

    rom = load(model)
    output.check(out, series=len(time or rom.record.times) > 1)
    output.write(rom.predict(mesh, parameters, time=time), out)
    print(f"Wrote {out}")
