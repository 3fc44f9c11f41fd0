"""Keeping freed memory at hand for the next step."""

import numpy as np


def reuse_freed_blocks() -> None:
    """Make glibc's allocator keep up to 62 MB of freed memory. Elsewhere this does nothing.

    It otherwise returns each step's activations to the system and faults them in again, which is a
    third of the step. Freeing one large block raises its thresholds: see mallopt(3).
    """
    np.empty(31 * 2**20, dtype=np.uint8)
