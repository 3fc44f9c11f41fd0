"""Keeping freed memory at hand for the next step."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def reuse_freed_blocks() -> None:
    """Let glibc's allocator keep up to 256 MB of freed memory, for the rest of the process.

    It otherwise returns each step's activations to the system and faults them in again, which is a
    third of the step. See mallopt(3).
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)
