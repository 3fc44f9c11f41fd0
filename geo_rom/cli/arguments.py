"""Arguments that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from geo_rom.errors import InputError

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A folder of meshes with a cases.csv.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Split = Annotated[str, typer.Option(help="test, val, train or all.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter's value. Give one for each."),
]


def names(values: Iterable[str] | None) -> list[str] | None:
    """Names from an option that may be repeated and may hold commas; None if it is absent."""
    if values is None:
        return None
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def settings(values: Iterable[str] | None) -> dict[str, float]:
    """The values of --set."""
    parameters: dict[str, float] = {}
    for text in values or ():
        name, _, value = (part.strip() for part in text.rpartition("="))
        try:
            number = float(value if name else "")
        except ValueError:
            raise InputError(f"--set {text} is not NAME=NUMBER, as in radius=0.25.") from None
        if parameters.setdefault(name, number) is not number:
            raise InputError(f"--set gives {name} twice. Give it once.")
    return parameters
