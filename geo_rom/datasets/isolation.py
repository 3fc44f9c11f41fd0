"""Run functions in worker processes, so that a library that crashes takes only a worker with it.

Workers are fresh interpreters that never import `__main__`, so scripts need no guard, and threads
that the caller has started do no harm. A worker ends as soon as its pipe to the caller closes.
"""

import atexit
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from geo_rom.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as m; m._serve(sys.argv[1])"


class _Worker:
    """One process, which answers one call at a time."""

    def __init__(self, preload: str = __name__) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, "-c", _START, preload, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C goes to the caller, which then stops its workers.
        )

    def call(self, name: str, fn: Callable[..., R], *args: Any) -> R:
        request = pickle.dumps((Path.cwd(), cloudpickle.dumps((fn, args))))
        try:
            self.process.stdin.write(request)
            self.process.stdin.flush()
            value, error, warned = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            raise InputError(
                f"{name} crashed the process that read it. It is damaged, or too large for this "
                "machine's memory. Export it again."
            ) from None
        except BaseException:
            self.stop()
            raise
        for warning in warned:
            warnings.warn(warning, stacklevel=3)
        if error is not None:
            raise error
        return value

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


_in_worker = threading.Event()
_idle: list[_Worker] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop().stop()


def _take() -> _Worker:
    with suppress(IndexError):
        while not (worker := _idle.pop()).alive:
            worker.stop()
        return worker
    return _Worker()


def warm_up(module: str = "geo_rom.datasets.readers") -> None:
    """Start the next call's worker now, and let it import `module` while the caller works on."""
    if not _idle:
        _idle.append(_Worker(module))


def isolated(fn: Callable[..., R], *args: Any) -> R:
    """Return `fn(*args)` from a worker. A crash is an InputError that names the first argument.

    The worker is kept for the next call, unless this one raised.
    """
    worker = _take()
    try:
        value = worker.call(str(args[0]) if args else "The input", fn, *args)
    except BaseException:
        worker.stop()  # A library that has failed may have left its memory in disorder.
        raise
    _idle.append(worker)
    return value


def isolated_map(
    fn: Callable[[T], R],
    items: Iterable[T],
    *,
    jobs: int | None = None,
    name: Callable[[T], str] = str,
) -> Iterator[tuple[T, R | InputError]]:
    """Yield `(item, fn(item))` as `jobs` workers finish them.

    Where `fn` raises an InputError or crashes, that error stands in for the result, and the other
    items go on. Any other exception is raised here.
    """
    workers: dict[int, _Worker] = {}
    closed = threading.Event()

    def run(item: T) -> tuple[T, R | InputError]:
        thread = threading.get_ident()
        used = thread in workers and workers[thread].alive
        if not used:
            workers[thread] = _take()
        if closed.is_set():
            workers[thread].stop()
        try:
            return item, workers[thread].call(name(item), fn, item)
        except InputError as error:
            if used and not workers[thread].alive and not closed.is_set():
                return run(item)  # An earlier item may have done the damage: try a fresh worker.
            return item, error

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = ThreadPoolExecutor(jobs or cores)
    try:
        for future in as_completed(threads.submit(run, item) for item in items):
            yield future.result()
    finally:
        closed.set()
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(workers.values()):
            worker.process.kill()
        threads.shutdown()
        for worker in workers.values():
            worker.stop()


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """In a worker, count it as a crash if the block uses more processor time. Elsewhere, no-op."""
    if not (_in_worker.is_set() and hasattr(signal, "setitimer")):
        yield
        return
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _serve(preload: str) -> None:
    """A worker's life: answer the calls on standard input until it closes."""
    _in_worker.set()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[tuple[Path, bytes]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        import_module(preload)
        while True:
            replies.write(_answer(*requests.get()))
            replies.flush()
    finally:
        os._exit(1)


def _answer(folder: Path, call: bytes) -> bytes:
    with warnings.catch_warnings(record=True) as warned:
        try:
            os.chdir(folder)
            fn, args = pickle.loads(call)
            return cloudpickle.dumps((fn(*args), None, [entry.message for entry in warned]))
        except Exception as error:
            if not isinstance(error, InputError):
                error.add_note(traceback.format_exc())
            return cloudpickle.dumps((None, error, []))
