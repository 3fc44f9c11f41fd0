"""`geo-rom inspect` and `geo-rom pack`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from geo_rom.cli import arguments
from geo_rom.errors import InputError
from geo_rom.files import is_model

Fields = Annotated[
    list[str] | None, typer.Option("--field", help="A field of a data folder. Repeat for more.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes that read a data folder.")]

_RANGES = ("points", "time_range")


def inspect(
    path: Annotated[Path, typer.Argument(help="A mesh file, a data folder or a model.")],
    as_json: arguments.Json = False,
    field: Fields = None,
    jobs: Jobs = None,
) -> None:
    """Describe a mesh file or a model, or check a whole data folder."""
    facts = _facts(path, field, jobs)
    if as_json:
        print(json.dumps(facts))
        return
    width = max(map(len, facts)) + 2
    for key, value in facts.items():
        if value not in (None, [], {}):
            print(
                key.replace("_", " ").ljust(width) + ("\n" + " " * width).join(_lines(key, value))
            )


def pack(
    data: Annotated[Path, typer.Argument(help="A data folder.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    field: Fields = None,
    jobs: Jobs = None,
) -> None:
    """Copy a data folder into one that trains with no mesh files and no VTK."""
    from geo_rom.datasets.dataset import MeshDataset

    dataset = MeshDataset(data, fields=field or None, jobs=jobs)
    dataset.pack(out)
    print(f"Packed {len(dataset.cases)} cases into {out}")


def _facts(path: Path, fields: list[str] | None, jobs: int | None) -> dict[str, Any]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a mesh file, a data folder or a model.")
    if path.name.lower() == "cases.csv":
        path = path.parent
    is_openfoam = (path / "system" / "controlDict").is_file() and not (path / "cases.csv").exists()
    if path.is_dir() and not is_openfoam:
        from geo_rom.datasets.dataset import MeshDataset
        from geo_rom.datasets.summary import summarise_dataset

        return summarise_dataset(MeshDataset(path, fields=fields or None, jobs=jobs))

    if is_model(path):
        from geo_rom.surrogate import describe

        return describe(path)

    from geo_rom.datasets.meshes import summarise

    return summarise(path)


def _lines(key: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        width = max(len(str(name)) for name in value)
        return [
            f"{name!s:{width}}  {_text(item, is_range=key == 'parameters')}"
            for name, item in value.items()
        ]
    if key == "times" and len(value) > 6:
        return [f"{len(value)} steps from {_text(value[0])} to {_text(value[-1])}"]
    return [_text(value, is_range=key in _RANGES)]


def _text(value: Any, *, is_range: bool = False) -> str:
    if isinstance(value, list | tuple):
        items = list(map(_text, value))
        return " to ".join(dict.fromkeys(items)) if is_range else ", ".join(items)
    return f"{value:.6g}" if isinstance(value, float) else str(value)
