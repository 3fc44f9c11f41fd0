"""`geo-rom export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from geo_rom.cli import arguments
from geo_rom.errors import InputError
from geo_rom.files import atomic_path


def export(
    model: arguments.Model,
    out: Annotated[
        Path, Option(metavar="FILE", help=".onnx for the graph, or .npz for its inputs on a mesh.")
    ],
    mesh: Annotated[Path | None, Option(metavar="FILE", help="The mesh, for .npz.")] = None,
    settings: arguments.Settings = None,
) -> None:
    """Write a model for ONNX Runtime, or the arrays that it takes for one design."""
    parameters, suffix = arguments.settings(settings), out.suffix.lower()
    if suffix not in (".onnx", ".npz"):
        raise InputError(f"Cannot write {out}. Give a name that ends in .onnx or .npz.")
    if suffix == ".onnx" and (mesh or parameters):
        raise InputError("The graph serves every design. --mesh and --set go with --out FILE.npz.")
    if mesh is not None and out.resolve() == mesh.resolve():
        raise InputError(f"--out {out} is the input mesh, which would be lost. Rename it.")

    import numpy as np

    from geo_rom import design, load

    if suffix == ".onnx":
        design.export_onnx(load(model), out)
    else:
        inputs = design.onnx_inputs(load(model), mesh, parameters)
        with atomic_path(out) as scratch, scratch.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **inputs)
    print(f"Wrote {out}")
