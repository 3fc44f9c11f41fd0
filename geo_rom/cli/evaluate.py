"""`geo-rom evaluate`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from geo_rom.cli import arguments
from geo_rom.errors import InputError

if TYPE_CHECKING:
    from geo_rom.metrics import Errors

_MEASURES = ("relative_error", "global_error", "weighted_error", "max_error")


def evaluate(
    model: arguments.Model,
    data: arguments.Data,
    split: arguments.Split = "test",
    fraction: Annotated[float, Option(help="The share of each mesh's nodes to compare.")] = 1.0,
    as_json: arguments.Json = False,
) -> None:
    """Measure a model's errors on a data folder."""
    from geo_rom import load

    rom = load(model)
    cases = rom.open(data, split)
    if not len(cases):
        raise InputError(f"{data} has no case in the {split} split. Try --split all.")
    errors = rom.evaluate(cases, fraction=fraction)
    if as_json:
        # JSON has no NaN, which is the relative error of a field that is zero throughout.
        print(json.dumps(json.loads(json.dumps(asdict(errors)), parse_constant=lambda _: None)))
    else:
        print_errors(errors)


def print_errors(errors: "Errors") -> None:
    """A table with a row for each field."""
    from rich.console import Console
    from rich.table import Table

    caption = f"{errors.snapshots} snapshots"
    if errors.zero_snapshots:
        caption += f", of which {errors.zero_snapshots} are zero and left out of the means"
    measures = _MEASURES if errors.coverage is None else (*_MEASURES, "coverage")
    table = Table("field", *measures, box=None, caption=caption, caption_justify="left")
    rows = [*errors.fields.items(), *([("all", errors)] if len(errors.fields) > 1 else [])]
    for name, row in rows:
        table.add_row(name, *(f"{getattr(row, measure):.3g}" for measure in measures))
    Console(markup=False, highlight=False, emoji=False).print(table)
