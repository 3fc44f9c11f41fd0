"""Time stepping for linear problems M u' + A(t) u = f."""

from collections.abc import Callable, Iterator

import numpy as np


def bdf2(
    initial: np.ndarray, times: np.ndarray, solve: Callable[[float, float, np.ndarray], np.ndarray]
) -> Iterator[np.ndarray]:
    """Yield u at evenly spaced `times` after 0, by one backward Euler step and then BDF2.

    `solve(t, rate, history)` returns the u of (rate M + A(t)) u = M history + f.
    """
    dt = times[0]
    before, now = initial, solve(dt, 1 / dt, initial / dt)
    yield now
    for t in times[1:]:
        before, now = now, solve(t, 1.5 / dt, (2 * now - 0.5 * before) / dt)
        yield now
