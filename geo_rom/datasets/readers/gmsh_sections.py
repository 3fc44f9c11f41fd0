"""The sections of a Gmsh file, versions 2.2 and 4.1, as text or binary.

meshio drops the node and element tags that fields refer to, and all time steps but the last.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from meshio._common import num_nodes_per_cell
from meshio.gmsh import gmsh_to_meshio_type

from geo_rom.datasets.readers.guards import within_limit
from geo_rom.errors import InputError

INT, SIZE, REAL = "i4", "u8", "f8"


@dataclass(frozen=True, eq=False)
class Elements:
    """Elements of one type."""

    kind: str
    """meshio's name for the type"""
    tags: np.ndarray
    nodes: np.ndarray
    """[elements, m] node tags"""
    groups: tuple[int, ...]
    """The physical groups that they are in."""


class Numbers:
    """The numbers of one section, taken in order."""

    def __init__(self, body: bytes, *, binary: bool) -> None:
        self.binary, self.at = binary, 0
        self._bytes = np.frombuffer(body, np.uint8)
        if not binary:
            whole = not any(mark in body for mark in (b".", b"e", b"E", b"n", b"N"))
            self._numbers = np.fromstring(body, np.int64 if whole else float, sep=" ")

    def take(self, dtype: str, count: int) -> np.ndarray:
        return self.records(count, (dtype, 1))[0].ravel()

    def records(self, count: int, *columns: tuple[str, int]) -> list[np.ndarray]:
        """`count` rows, as one [count, width] array for each (type, width) in `columns`."""
        widths = [width * (int(dtype[1]) if self.binary else 1) for dtype, width in columns]
        source = self._bytes if self.binary else self._numbers
        end = self.at + int(count) * sum(widths)
        rows = source[self.at : end].reshape(count, sum(widths))
        self.at = end
        parts = np.split(rows, np.cumsum(widths)[:-1], axis=1)
        return [
            (part.copy().view(dtype) if self.binary else part).astype(
                float if dtype == REAL else int
            )
            for part, (dtype, _) in zip(parts, columns, strict=True)
        ]

    def ahead(self) -> np.ndarray:
        """The numbers of a text section that are still to come."""
        return self._numbers[self.at :]


def sections(content: bytes) -> Iterator[tuple[str, bytes]]:
    """The name and body of each section."""
    at, opening = 0, re.compile(rb"\s*\$(\w+)[ \t\r]*\n")
    while match := opening.match(content, at):
        end = content.find(closing := b"$End" + match[1], match.end())
        if end < 0:
            break
        yield match[1].decode(), content[match.end() : end]
        at = end + len(closing)
    if content[at:].strip():
        raise InputError("it is cut short, or is no Gmsh file. Export it again from Gmsh.")


def nodes_2(body: bytes, *, binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """Node tags [n] and coordinates [n, 3]."""
    count, _, rest = body.partition(b"\n")
    n = within_limit(int(count), "points")
    tags, points = Numbers(rest, binary=binary).records(n, (INT, 1), (REAL, 3))
    return tags.ravel(), points


def elements_2(body: bytes, *, binary: bool) -> Iterator[Elements]:
    count, _, rest = body.partition(b"\n")
    left, numbers = within_limit(int(count), "cells"), Numbers(rest, binary=binary)
    while left > 0:
        if binary:
            kind, run, extra = numbers.take(INT, 3)
        else:
            kind, extra = numbers.ahead()[1:3]
        name = gmsh_to_meshio_type[kind]
        head, size = 1 if binary else 3, num_nodes_per_cell[name]
        if not binary:
            run = _run_length(numbers.ahead(), head + extra + size)
        start, labels, nodes = numbers.records(run, (INT, head), (INT, extra), (INT, size))
        group = labels[:, 0] if extra else np.zeros(run, int)
        for rows in np.split(np.arange(run), np.flatnonzero(np.diff(group)) + 1):
            first = int(group[rows[0]])
            yield Elements(name, start[rows, 0], nodes[rows], (first,) if first else ())
        left -= run


def _run_length(numbers: np.ndarray, width: int) -> int:
    """How many rows of `width` numbers have the type and tag count of the first."""
    window = 16
    while True:
        count = min(window, len(numbers) // width)
        heads = numbers[: count * width].reshape(count, width)[:, 1:3]
        differs = (heads != heads[0]).any(axis=1)
        if differs.any() or count < window:
            return int(differs.argmax()) or count
        window *= 4


def entities_4(body: bytes, *, binary: bool) -> dict[tuple[int, int], tuple[int, ...]]:
    """The physical groups of each (dimension, tag)."""
    numbers, groups = Numbers(body, binary=binary), {}
    for dimension, count in enumerate(numbers.take(SIZE, 4)):
        for _ in range(count):
            tag, _, size = numbers.records(1, (INT, 1), (REAL, 6 if dimension else 3), (SIZE, 1))
            groups[dimension, tag.item()] = tuple(np.abs(numbers.take(INT, size.item())).tolist())
            if dimension:
                numbers.take(INT, numbers.take(SIZE, 1).item())
    return groups


def nodes_4(body: bytes, *, binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """Node tags [n] and coordinates [n, 3]."""
    numbers, tags, points = Numbers(body, binary=binary), [], []
    blocks, total, _, _ = numbers.take(SIZE, 4)
    within_limit(total, "points")
    for _ in range(blocks):
        (dimension, _, parametric), count = numbers.take(INT, 3), numbers.take(SIZE, 1).item()
        tags.append(numbers.take(SIZE, count))
        points.append(numbers.records(count, (REAL, 3), (REAL, dimension * parametric))[0])
    return np.concatenate(tags), np.concatenate(points)


def elements_4(
    body: bytes, groups: dict[tuple[int, int], tuple[int, ...]], *, binary: bool
) -> Iterator[Elements]:
    numbers = Numbers(body, binary=binary)
    blocks, total, _, _ = numbers.take(SIZE, 4)
    within_limit(total, "cells")
    for _ in range(blocks):
        (dimension, entity, kind), count = numbers.take(INT, 3), numbers.take(SIZE, 1).item()
        name = gmsh_to_meshio_type[kind]
        tags, nodes = numbers.records(count, (SIZE, 1), (SIZE, num_nodes_per_cell[name]))
        yield Elements(name, tags.ravel(), nodes, groups.get((dimension, entity), ()))


@dataclass(frozen=True)
class View:
    """One step of one field, or one partition's part of that."""

    name: str
    time: float
    step: int
    components: int
    count: int
    body: bytes

    @classmethod
    def of(cls, body: bytes) -> "View":
        lines, at = [], 0
        for _ in "strings", "reals", "integers":
            group: list[bytes] = []
            while not group or len(group) <= int(group[0]):
                end = body.index(b"\n", at)
                group.append(body[at:end].strip())
                at = end + 1
            lines.append(group[1:])
        strings, reals, integers = lines
        name = strings[0].decode(errors="replace").strip('"') if strings else "view"
        step, components, count = map(int, integers[:3])
        return cls(name, float(reals[0]) if reals else 0.0, step, components, count, body[at:])
