"""A fixed, random share of a case's sites."""

import zlib

import numpy as np

from geo_rom.datasets.trajectory import Trajectory
from geo_rom.errors import InputError


def subset(case: Trajectory, fraction: float, seed: int) -> np.ndarray | None:
    """Sorted site numbers, or None for all. A smaller fraction is a subset of a larger one."""
    if not 0 < fraction <= 1:
        raise InputError(f"--fraction is {fraction}. Give a share above 0 and at most 1.")
    if fraction == 1:
        return None
    order = np.random.default_rng([seed, zlib.crc32(case.name.encode())]).permutation(len(case.pos))
    return np.sort(order[: max(1, round(fraction * len(order)))])
