"""What the runs of a data set have in common, and a message for each way in which they differ."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from geo_rom.datasets.problems import listed

Fields = dict[str, list[Any]]
"""[location, components, is floating-point] by name."""


def common_fields(available: dict[str, Fields], problems: list[str]) -> tuple[str, ...]:
    """The floating-point fields of every file, or none if the user has to choose."""
    counts = Counter(name for fields in available.values() for name in fields if fields[name][2])
    common = sorted(name for name, count in counts.items() if count == len(available))
    lacking = "; ".join(
        f"{name} is missing from {listed((f for f in available if name not in available[f]), 5)}"
        for name in sorted(counts.keys() - common)[:5]
    )
    first = next(iter(available.values()), {})
    kinds = {
        kind: [name for name in common if first[name][0] == kind] for kind in ("point", "cell")
    }
    choose = 'Choose with --field NAME, or with fields = ["NAME"] in geo-rom.toml.'
    if all(kinds.values()):
        problems.append(
            f"The files have point fields ({listed(kinds['point'], 30)}) and cell fields "
            f"({listed(kinds['cell'], 30)}), and a model learns one kind. {choose}"
        )
        return ()
    if available and not common:
        cause = lacking or "the files hold meshes but no results"
        remedy = "Export the same results from every case."
        if first and not lacking:
            cause, remedy = f"there are only whole numbers ({listed(first)})", choose
        problems.append(f"No floating-point field is in every file: {cause}. {remedy}")
    elif lacking:
        warnings.warn(f"Only fields of every case are learned: {lacking}.", stacklevel=2)
    return tuple(common)


def disagreements(descriptions: dict[str, dict[str, Any]]) -> list[str]:
    """Problems among the entries of a data set, which are given by file name."""
    pieces = [(file, piece) for file, entry in descriptions.items() for piece in entry["pieces"]]
    problems = _differences(
        "Mixed dimensions",
        ((file, (piece["dimension"], *piece["axes"])) for file, piece in pieces),
        lambda key: f"{_shape(key[0])} in {', '.join('xyz'[axis] for axis in key[1:])}",
    )
    for name in next(iter(descriptions.values()), {}).get("fields", ()):
        problems += _differences(
            f"The field {name} differs",
            ((file, tuple(entry["available"][name][:2])) for file, entry in descriptions.items()),
            lambda key: f"{key[0]} data with {key[1]} component{'s' * (key[1] != 1)}",
        )
    if any(map(is_unsteady, descriptions.values())) and (
        timeless := [file for file, piece in pieces if not piece["timed"]]
    ):
        problems.append(
            f"Some cases are time series, but there is no time in {listed(timeless, 5)}. Give "
            'every case its times, or put steps = "last" in geo-rom.toml to learn the last step.'
        )
    return problems


def is_unsteady(description: dict[str, Any]) -> bool:
    return sum(len(piece["times"]) for piece in description["pieces"]) > 1


def common_patches(descriptions: Iterable[dict[str, Any]]) -> tuple[str, ...] | None:
    """The patches of every mesh, or None if some mesh has no boundary."""
    pieces = [piece for description in descriptions for piece in description["pieces"]]
    if not all(piece["boundary"] for piece in pieces):
        return None
    return tuple(sorted(set.intersection(*(set(piece["patches"]) for piece in pieces))))


def _shape(dimension: int) -> str:
    return f"a {dimension}D mesh" if dimension else "a point cloud"


def _differences(title: str, items: Iterable[tuple[str, Hashable]], describe: Any) -> list[str]:
    files: dict[Hashable, dict[str, None]] = {}
    for file, key in items:
        files.setdefault(key, {})[file] = None
    if len(files) < 2:
        return []
    kinds = "; ".join(f"{describe(key)} ({listed(names, 3)})" for key, names in files.items())
    return [f"{title}: {kinds}. Export all cases alike, or remove the odd rows."]
