"""Size limits, and the one place where the failures of reading libraries become InputErrors."""

import io
import os
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow

from geo_rom.errors import InputError

LIMITS = {"points": 100_000_000, "cells": 500_000_000, "time steps": 1_000_000, "values": 4 * 10**9}
_REMEDY = "It is cut short, damaged, or not in the format that its name says. Export it again."
_FATAL = re.compile(r"^ERROR|error reading|premature|unexpected (end|eof)|mismatch", re.I | re.M)
_LOCK = threading.RLock()


def within_limit(count: float, what: str) -> int:
    """`count`, if one mesh file may have that many of `what`."""
    if not 0 <= count <= LIMITS[what]:
        raise InputError(
            f"it declares {count:,.0f} {what}, and the limit is {LIMITS[what]:,}. "
            "Export fewer, or export it again if it is damaged."
        )
    return int(count)


def existing(path: Path, *, may_be_empty: bool = False) -> Path:
    """`path`, if it is a file with something in it."""
    if not path.is_file():
        raise InputError(f"the file {path} is missing. Check its name, or copy it there.")
    if not may_be_empty and not path.stat().st_size:
        raise InputError(f"the file {path.name} is empty. Export it again.")
    return path


def cut_short(path: object) -> InputError:
    """The error for a file that ends early."""
    return InputError(f"the file {path} is cut short. Export or copy it again.")


def end_of(path: Path, size: int = 4096) -> bytes:
    """The last bytes of a file."""
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - size))
        return stream.read()


def beside(path: Path, name: str) -> Path:
    """The file that `path` refers to as `name`, even if a Windows program wrote that."""
    return existing(path.parent / name.strip().replace("\\", "/"))


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put `name` before the message of any InputError, in place of an inner block's name."""
    try:
        yield
    except InputError as error:
        cause = getattr(error, "cause", str(error))
        named = InputError(f"{name}: {cause}")
        named.__dict__["cause"] = cause
        raise named from error.__cause__


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Silence the libraries, and turn what they raise or only log into an InputError."""
    with _LOCK, about(path), _silence():
        previous, log = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
        vtkOutputWindow.SetInstance(log)
        failure: BaseException | None = None
        try:
            yield
        except (Exception, SystemExit) as error:
            failure = error
        finally:
            vtkOutputWindow.SetInstance(previous)
        text = log.GetOutput()
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
        if logged := [entry for entry in text.split("\n\n") if _FATAL.search(entry)]:
            cause = re.sub(r"^.*\n(vtk\w+ ?\(\w+\): )?", "", logged[0].strip())
        elif isinstance(failure, InputError):
            raise failure
        elif failure is not None:
            cause = f"{type(failure).__name__}: {failure}"
        else:
            return
        cause = "".join(filter(str.isprintable, " ".join(cause.split())))[:200].rstrip(".: ")
        raise InputError(f"it cannot be read ({cause}). {_REMEDY}") from failure


@contextmanager
def _silence() -> Iterator[None]:
    """Discard what Python and C code write to standard output and standard error."""
    with ExitStack() as stack:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        nowhere = os.open(os.devnull, os.O_WRONLY)
        stack.callback(os.close, nowhere)
        for descriptor in 1, 2:
            saved = os.dup(descriptor)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(nowhere, descriptor)
        stack.enter_context(redirect_stdout(io.StringIO()))
        stack.enter_context(redirect_stderr(io.StringIO()))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        yield
