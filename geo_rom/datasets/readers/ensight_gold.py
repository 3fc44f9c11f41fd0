"""Walking through an EnSight Gold geometry, to see that it holds all that it declares.

VTK takes the end of a cut file for the end of the geometry, or waits for ever for the rest.
"""

import os
import re
from collections import deque
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

_SHAPE = re.compile(rb"(?:g_)?(?:point|(?:bar|tria|quad|tetra|pyramid|penta|hexa)(\d+))")
_LEVELS = {b"nsided": 1, b"nfaced": 2}
"""The lists of sizes that come before the nodes of polygons and of polyhedra."""


def count_parts(file: Path) -> int | None:
    """The number of parts; EOFError if the file ends inside one.

    None for what is not walked: Fortran records, structured blocks, and several steps in a file.
    """
    with file.open("rb") as stream:
        binary = stream.read(80).lower().startswith(b"c binary")
        stream.seek(80 * binary)
        try:
            return _walk(_Binary(stream) if binary else _Text(stream))
        except ValueError:
            return None


class _Text:
    """A line for each word, value or element."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream

    def word(self) -> bytes | None:
        line = self.stream.readline()
        return line.strip().lower() if line else None

    def total(self, count: int = 1) -> int:
        """The sum of the next `count` integers."""
        lines = list(islice(self.stream, count))
        if sum(not line.isspace() for line in lines) < count:
            raise EOFError
        return sum(map(int, lines))

    def skip(self, rows: int, values: int) -> None:
        last = deque(enumerate(islice(self.stream, rows), 1), maxlen=1)
        if rows and not (last and last[0][0] == rows and last[0][1].strip()):
            raise EOFError


class _Binary:
    """Words of 80 bytes, and numbers of 4."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.size = stream, os.fstat(stream.fileno()).st_size
        self.order: Literal["<", ">"] | None = None

    def word(self) -> bytes | None:
        if self.stream.tell() == self.size:
            return None
        return self._take(80).partition(b"\0")[0].strip().lower()

    def total(self, count: int = 1) -> int:
        content = self._take(4 * count)
        # The first integer is a part's number, which is small.
        self.order = self.order or ("<" if content[2:4] == b"\0\0" else ">")
        return int(np.frombuffer(content, f"{self.order}u4").sum())

    def skip(self, rows: int, values: int) -> None:
        if self.stream.seek(4 * values, os.SEEK_CUR) > self.size:
            raise EOFError

    def _take(self, size: int) -> bytes:
        if self.stream.tell() + size > self.size:
            raise EOFError
        return self.stream.read(size)


def _walk(cursor: _Text | _Binary) -> int | None:
    *_, node_ids, element_ids = (cursor.word() or b"" for _ in range(4))
    if not node_ids.startswith(b"node id"):
        return None
    parts, lacks_cells = 0, False
    while (word := cursor.word()) is not None:
        if word == b"extents":
            cursor.skip(3, 6)
        elif word == b"part":
            parts += 1
            cursor.total()
            cursor.word()
            if (cursor.word() or b"").startswith(b"block"):
                return None
            nodes = cursor.total()
            values = nodes * (3 + _listed(node_ids))
            cursor.skip(values, values)
            lacks_cells = nodes > 0
        elif _SHAPE.fullmatch(word) or word.removeprefix(b"g_") in _LEVELS:
            _skip_elements(cursor, word, _listed(element_ids))
            lacks_cells = False
        elif word and cursor.word() is None:
            raise EOFError
        elif word:
            return None
    if not parts or (lacks_cells and parts > 1):
        raise EOFError
    return parts


def _skip_elements(cursor: _Text | _Binary, kind: bytes, has_ids: bool) -> None:
    rows = values = cursor.total()
    cursor.skip(rows * has_ids, rows * has_ids)
    if shape := _SHAPE.fullmatch(kind):
        values *= int(shape[1] or 1)
    for _ in range(_LEVELS.get(kind.removeprefix(b"g_"), 0)):
        rows, values = values, cursor.total(values)
    cursor.skip(rows, values)


def _listed(ids: bytes) -> bool:
    return ids.endswith((b"given", b"ignore"))
