"""Nested data with tensors in it, as one safetensors file with a checksum. Nothing is pickled."""

import json
import os
import zlib
from collections.abc import Mapping
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from geo_rom.errors import InputError
from geo_rom.files import atomic_path

_TENSOR = "$tensor"


def write(path: str | os.PathLike[str], kind: str, version: int, content: Any) -> None:
    """Write dictionaries, lists, JSON values and tensors, atomically."""
    tensors: dict[str, torch.Tensor] = {}

    def pack(value: Any, key: str) -> Any:
        if isinstance(value, torch.Tensor):
            tensors[key] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
            return {_TENSOR: key}
        if isinstance(value, Mapping):
            return {name: pack(item, f"{key}/{name}") for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [pack(item, f"{key}/{number}") for number, item in enumerate(value)]
        return value

    text = json.dumps(pack(content, ""))
    metadata = {
        "format": f"geo-rom {kind}",
        "format_version": str(version),
        "content": text,
        "crc32": _checksum(text, tensors),
    }
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(tensors, metadata))


def read(path: str | os.PathLike[str], kind: str, version: int) -> Any:
    """The content of a file from `write`, with lists for tuples."""
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"There is no {kind} file at {path}. Check the path.")
    remedy = "Restore it from a copy, or train again."
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != f"geo-rom {kind}":
                raise InputError(f"{path} is not a geo-rom {kind}. Check the path.")
            if metadata.get("format_version") != str(version):
                raise InputError(
                    f"{path} has format version {metadata.get('format_version')}, and this release "
                    f"reads version {version}. Upgrade geo-rom."
                )
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} is damaged or not a geo-rom {kind} ({error}). {remedy}") from None
    text = metadata.get("content", "")
    if metadata.get("crc32") != _checksum(text, tensors):
        raise InputError(f"{path} is damaged: its checksum does not match. {remedy}")
    return json.loads(text, object_hook=lambda item: tensors.get(str(item.get(_TENSOR)), item))


def _checksum(text: str, tensors: dict[str, torch.Tensor]) -> str:
    value = zlib.crc32(text.encode())
    for key in sorted(tensors):
        value = zlib.crc32(f"{key}{tensors[key].shape}{tensors[key].dtype}".encode(), value)
        value = zlib.crc32(tensors[key].numpy().tobytes(), value)
    return str(value)
