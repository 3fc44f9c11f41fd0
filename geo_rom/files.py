"""Writing files atomically, and telling model files from others."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from geo_rom.errors import InputError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the name of `path`, and move it there if the block succeeds.

    Files written beside the scratch path (the HDF5 half of an XDMF file, the steps of a PVD
    series) are moved too, before the file that refers to them.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-")
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror}. Choose another place."
        ) from None
    with scratch as folder:
        yield Path(folder, target.name)
        for written in sorted(Path(folder).iterdir(), key=lambda file: file.name == target.name):
            with written.open("rb+") as stream:
                os.fsync(stream.fileno())
            written.replace(target.with_name(written.name))


def is_model(path: str | os.PathLike[str]) -> bool:
    """By name, or by the start of a safetensors file: a short length, then a JSON object."""
    with suppress(OSError), Path(path).open("rb") as stream:
        return Path(path).suffix.lower() == ".rom" or stream.read(10)[4:] == b'\0\0\0\0{"'
    return False
