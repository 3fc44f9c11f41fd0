"""The mesh of an Abaqus or CalculiX input file.

meshio keeps only the last block of nodes, and knows few of the element names.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from meshio._mesh import topological_dimension

from geo_rom.datasets.arrays import in_space, node_set
from geo_rom.datasets.readers.guards import beside, within_limit
from geo_rom.datasets.readers.meshio_formats import cells_of, rows_of
from geo_rom.datasets.readers.result import Source
from geo_rom.errors import InputError

# The pattern of a family's names, which captures the node count, and the cell type of each count.
_FAMILIES = {
    r"(?:[A-Z]*C3D|F3D|SC)(\d+)": {
        4: "tetra", 5: "pyramid", 6: "wedge", 8: "hexahedron",
        10: "tetra10", 15: "wedge15", 20: "hexahedron20",
    },
    r"(?:CPEG?|CPS|[A-Z]*CG?AX|[A-Z]*C2D|(?:SF)?M3D|R3D|STRI|D?S)(\d)": {
        3: "triangle", 4: "quad", 6: "triangle6", 8: "quad8", 9: "quad9",
    },
    r"(?:T[23]D|DC1D|R2D)(\d)": {2: "line", 3: "line3"},
}  # fmt: skip
_BEAMS = {"1": (2, "line"), "2": (3, "line3"), "3": (2, "line")}
_NO_SHAPE = ("MASS", "SPRING", "DASHPOT", "ROTARYI", "CONN", "DCOUP", "GAP")


def abaqus(path: Path) -> Source:
    """One part. Node sets, and the element sets of boundary elements, are patches."""
    files: list[Path] = []
    nodes, elements = [], []
    seen: dict[str, int] = defaultdict(int)
    sets: dict[str, dict[str, list[np.ndarray]]] = {
        "NSET": defaultdict(list),
        "ELSET": defaultdict(list),
    }
    for keyword, options, data in _keywords(_text(path, files)):
        seen[keyword] += 1
        members = None
        if (
            seen["PART"] > 1
            or seen["INSTANCE"] > 1
            or (keyword in ("INSTANCE", "SYSTEM") and _numbers(data).any())
        ):
            raise InputError(
                "it has several parts, or a part that the assembly moves. Write it flat, with "
                "'Do not use parts and assemblies in input files' set, or export VTU."
            )
        if keyword == "NODE" and not seen["END INSTANCE"]:  # Later ones are reference points.
            width = len(_numbers(data.strip().partition("\n")[0]))
            table = _numbers(data).reshape(-1, width)
            nodes.append((members := table[:, 0].astype(int), in_space(table[:, 1:4])))
        elif keyword == "ELEMENT" and not options["TYPE"].upper().startswith(_NO_SHAPE):
            size, kind = _shape(options["TYPE"].upper())
            table = _numbers(data).astype(int).reshape(-1, size + 1)
            members = table[:, 0]
            elements.append(
                (kind, members, table[:, [1, 3, 2] if kind == "line3" else slice(1, None)])
            )
        elif keyword in sets and not re.search("[A-Za-z]", data):
            members = _numbers(data).astype(int)
            if "GENERATE" in options:
                start, stop, step = [*members, 1][:3]
                members = start + step * np.arange(
                    within_limit((stop - start) // step + 1, "cells")
                )
        for key in sets.keys() & options.keys():
            if members is not None and "INTERNAL" not in options:
                sets[key][options[key]].append(members)
    if not nodes or not elements:
        raise InputError("it holds no Abaqus nodes and elements. Give the file that has the mesh.")
    tags, points = (np.concatenate(parts) for parts in zip(*nodes, strict=True))
    blocks = [(kind, own, rows_of(tags, table)) for kind, own, table in elements]
    top = max(topological_dimension[kind] for kind, _, _ in blocks)
    lower = [block for block in blocks if topological_dimension[block[0]] < top]
    body = [(kind, table) for kind, _, table in blocks if topological_dimension[kind] == top]
    source = [("", cells_of(points, body))]
    for name, parts in sets["ELSET"].items():
        chosen = [(kind, table[np.isin(own, np.concatenate(parts))]) for kind, own, table in lower]
        source += [(name, cells_of(points, [block])) for block in chosen if len(block[1])]
    for name, parts in sets["NSET"].items():
        source.append(
            (name, node_set(points, np.flatnonzero(np.isin(tags, np.concatenate(parts)))))
        )
    return Source(lambda _: source, files=files)


def _text(path: Path, files: list[Path]) -> str:
    """The file with its includes filled in and its comments taken out."""
    files.append(path)
    text = re.sub(r"^\*\*.*\n?", "", path.read_text(errors="replace"), flags=re.MULTILINE)
    include = re.compile(r"^\*include\s*,\s*input\s*=(.*)", re.MULTILINE | re.IGNORECASE)
    return include.sub(lambda match: _text(beside(path, match[1].strip(' "')), files), text)


def _keywords(text: str) -> Iterator[tuple[str, dict[str, str], str]]:
    for section in ("\n" + text).split("\n*")[1:]:
        line, _, data = section.partition("\n")
        keyword, *options = line.split(",")
        pairs = (option.partition("=") for option in options)
        yield keyword.strip().upper(), {k.strip().upper(): v.strip(' "') for k, _, v in pairs}, data


def _numbers(data: str) -> np.ndarray:
    return np.array(data.replace(",", " ").split(), float)


def _shape(name: str) -> tuple[int, str]:
    """The node count and meshio cell type of an element's name."""
    if beam := re.match(r"(?:B|PIPE)[23]([123])", name):
        return _BEAMS[beam[1]]
    for pattern, kinds in _FAMILIES.items():
        if (match := re.match(pattern, name)) and int(match[1]) in kinds:
            return int(match[1]), kinds[int(match[1])]
    raise InputError(f"elements of type {name} are not supported. Export the mesh as VTU.")
