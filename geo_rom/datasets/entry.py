"""The cache's file format: raw arrays, then a JSON description, its length and a signature."""

import ctypes
import json
import math
import mmap
import os
import weakref
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash

FORMAT = 1
SUFFIX = ".entry"

Slot = tuple[int, str, tuple[int, ...]]
"""Where an array is: its offset, type and shape."""

_SIGNATURE = f"georom{FORMAT:02}".encode()
_ALIGNMENT = 64
_MAPS: weakref.WeakValueDictionary[tuple[object, ...], np.ndarray] = weakref.WeakValueDictionary()


class EntryWriter:
    """Appends arrays to a stream. An array that is already there is not stored again."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._offsets: dict[bytes, int] = {}

    def add(self, array: np.ndarray, dtype: Any) -> Slot:
        array = np.ascontiguousarray(array, dtype=dtype)
        digest = xxhash.xxh3_128_digest(array.reshape(-1).view(np.uint8).data)
        if digest not in self._offsets:
            self._offsets[digest] = self._align()
            self._stream.write(array.reshape(-1).data)
        return self._offsets[digest], array.dtype.str, array.shape

    def add_history(self, spool: BinaryIO, starts: list[int], sites: int, width: int) -> Slot:
        """Store float32 [sites, width] steps at `starts` in `spool` as [sites, steps, width]."""
        offset, row = self._align(), 4 * width
        block = max(1, 2**25 // (row * len(starts)))
        for first in range(0, sites, block):
            steps = np.empty((len(starts), min(block, sites - first), width), dtype=np.float32)
            for step, start in zip(steps, starts, strict=True):
                spool.seek(start + first * row)
                step[:] = np.frombuffer(spool.read(step.nbytes), np.float32).reshape(step.shape)
            self._stream.write(np.ascontiguousarray(steps.transpose(1, 0, 2)).data)
        return offset, np.dtype(np.float32).str, (sites, len(starts), width)

    def finish(self, description: dict[str, Any]) -> None:
        text = json.dumps(description).encode()
        self._stream.write(text + len(text).to_bytes(8, "little") + _SIGNATURE)

    def _align(self) -> int:
        self._stream.write(bytes(-self._stream.tell() % _ALIGNMENT))
        return self._stream.tell()


class Entry:
    """A finished file, mapped read-only. It stays readable if the file is deleted afterwards.

    Raises OSError or ValueError for a file that is missing, cut short or of another format.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb", buffering=0) as stream:
            end = stream.seek(-16, os.SEEK_END)
            tail = stream.read(16)
            length = int.from_bytes(tail[:8], "little")
            if tail[8:] != _SIGNATURE or length > end:
                raise ValueError("damaged, or written by another version of geo-rom")
            stream.seek(end - length)
            self.description: dict[str, Any] = json.loads(stream.read(length))
            self._bytes = _map(stream.fileno())

    def array(self, slot: Slot) -> np.ndarray:
        offset, dtype, shape = slot
        return np.frombuffer(self._bytes, dtype, math.prod(shape), offset).reshape(shape)

    def write_to(self, path: Path) -> None:
        path.write_bytes(self._bytes.data)

    def __reduce__(self) -> tuple[type["Entry"], tuple[Path]]:
        return Entry, (self.path,)


def _map(descriptor: int) -> np.ndarray:
    """The bytes of an open file, through the process's one read-only map of it."""
    status = os.fstat(descriptor)
    key = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
    array = _MAPS.get(key)
    if array is None:
        array = _MAPS[key] = np.frombuffer(_mmap(descriptor, status.st_size), np.uint8)
        array.flags.writeable = False
    return array


if os.name == "nt":

    def _mmap(descriptor: int, size: int) -> Any:
        return mmap.mmap(descriptor, size, access=mmap.ACCESS_READ)

else:
    # Before Python 3.13 each `mmap.mmap` holds a descriptor, and a process often has just 1,024.
    _LIBC = ctypes.CDLL(None, use_errno=True)
    _LIBC.mmap.restype = ctypes.c_void_p
    _LIBC.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
    _LIBC.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]

    class _Mapping:
        def __init__(self, address: int, size: int) -> None:
            self.__array_interface__ = {
                "data": (address, True),
                "shape": (size,),
                "typestr": "|u1",
                "version": 3,
            }
            weakref.finalize(self, _LIBC.munmap, address, size).atexit = False

    def _mmap(descriptor: int, size: int) -> Any:
        address = _LIBC.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
        if address == ctypes.c_void_p(-1).value:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return np.asarray(_Mapping(address, size))
