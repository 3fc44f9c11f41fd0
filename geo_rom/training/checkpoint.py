"""The state of a run, on disk, and the signals that ask for it to be written."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geo_rom import tensorfile
from geo_rom.errors import InputError

_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    """A file, and the settings of the only run that may continue from it."""

    path: Path
    settings: dict[str, str]

    def write(self, state: dict[str, Any]) -> None:
        """Replace the file atomically."""
        content = {"settings": self.settings, "state": state}
        tensorfile.write(self.path, "checkpoint", _VERSION, content)

    def read(self) -> dict[str, Any]:
        """The state that `write` was given."""
        if not self.path.exists():
            raise InputError(f"There is no checkpoint at {self.path}. Train without --resume.")
        stored = tensorfile.read(self.path, "checkpoint", _VERSION)
        if changed := [k for k, v in self.settings.items() if stored["settings"].get(k) != v]:
            raise InputError(
                f"{self.path} is from a run with another {' and '.join(changed)}. "
                "Repeat that run's options, or train without --resume."
            )
        return stored["state"]


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Hold back Ctrl-C and SIGTERM until a step is whole. The list fills when one arrives.

    On leaving, the signal is raised again, so it has the effect it always has.
    """
    received: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in ((signal.SIGINT, signal.SIGTERM) if main else ())
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
