"""`geo-rom sweep`, and the options that it shares with `geo-rom optimize`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from geo_rom.cli import arguments
from geo_rom.errors import InputError

Fixed = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Hold a parameter fixed.")
]
Ranges = Annotated[
    list[str] | None,
    Option("--range", metavar="NAME=LOW:HIGH", help="A range in place of the trained one."),
]
Mesh = Annotated[Path | None, Option(metavar="FILE", help="One mesh for all designs.")]
Case = Annotated[
    Path | None, Option(metavar="DATA", help="A generated data folder, whose case meshes designs.")
]
Box = Annotated[
    bool, Option("--box", help="Vary parameters independently that moved together in training.")
]
Seed = Annotated[int, Option(help="Seeds the Sobol sample.")]


def sweep(
    model: arguments.Model,
    quantity: Annotated[
        list[str] | None,
        Option(
            "--quantity",
            "-q",
            help="Such as 'max(stress)', 'mean(T, outlet)' or 'probe(T, 0.5, 0.2)'. Repeat for "
            "more. By default, the mean, least and greatest value of each field.",
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")] = Path("sweep.csv"),
    designs: Annotated[
        Path | None, Option(metavar="FILE", help="A table with a column for each parameter.")
    ] = None,
    samples: Annotated[int, Option(help="The size of the Sobol sample, with no table.")] = 256,
    sensitivity: Annotated[
        bool, Option("--sensitivity", help="Write Sobol indices in place of the designs.")
    ] = False,
    settings: Fixed = None,
    ranges: Ranges = None,
    mesh: Mesh = None,
    case: Case = None,
    box: Box = False,
    seed: Seed = 0,
) -> None:
    """Tabulate quantities of interest over many designs."""
    space = space_of(settings, ranges, box, seed)
    if out.suffix.lower() != ".csv":
        raise InputError(f"Cannot write {out}. Give --out a name that ends in .csv.")
    if out.name.lower() == "cases.csv" or (designs and out.resolve() == designs.resolve()):
        raise InputError(f"--out {out} would take the place of an input table. Rename it.")
    if designs and (sensitivity or ranges):
        raise InputError("--sensitivity and --range draw their own designs. Leave --designs out.")

    import numpy as np

    from geo_rom import design, load
    from geo_rom.design import tables

    rom, shape = load(model), mesh_of(mesh, case)
    fields = rom.record.schema.fields
    wanted = quantity or [f"{kind}({name})" for name in fields for kind in ("mean", "min", "max")]
    if sensitivity:
        found = design.sensitivity(rom, wanted, samples, mesh=shape, progress=True, **space)
        rows = [
            (name, parameter, first, orders["total_order"][parameter])
            for name, orders in found.items()
            for parameter, first in orders["first_order"].items()
        ]
        headings = ("quantity", "parameter", "first_order", "total_order")
        tables.write_table(out, dict(zip(headings, zip(*rows, strict=True), strict=True)))
        print(f"Wrote {out}: Sobol indices of {', '.join(found)}")
        return
    texts: dict[str, list[str]] = {}
    if designs is None:
        table, files = design.sample(rom, samples, **space), None
    else:
        table, texts, files = tables.read_designs(designs, rom.record)
        if twice := [name for name in space["fixed"] if name in table]:
            raise InputError(f"Both --set and {designs} give {', '.join(twice)}. Remove one.")
        count = len(next(iter((table | texts).values())))
        table |= {name: np.full(count, value) for name, value in space["fixed"].items()}
    results = design.sweep(rom, wanted, table, mesh=shape, meshes=files, progress=True)
    tables.write_table(out, texts | table | results)
    print(f"Wrote {out}: {len(next(iter(results.values()))):,} designs")


def space_of(
    settings: list[str] | None, ranges: list[str] | None, box: bool, seed: int
) -> dict[str, Any]:
    """The keywords that say which designs may be visited."""
    bounds = {}
    for text in ranges or ():
        name, _, ends = text.rpartition("=")
        try:
            low, high = map(float, ends.split(":") if name else ())
        except ValueError:
            raise InputError(f"--range {text} is not NAME=LOW:HIGH, as in width=1:1.5.") from None
        bounds[name.strip()] = low, high
    return {"fixed": arguments.settings(settings), "bounds": bounds, "box": box, "seed": seed}


def mesh_of(mesh: Path | None, case: Path | None) -> Any:
    """The mesh file, the mesher of a generated folder's case, or None."""
    if case is None:
        return mesh
    if mesh is not None:
        raise InputError("--mesh and --case both give the geometry. Leave one out.")
    from geo_rom.cases import case_of_folder

    return case_of_folder(case).shape
