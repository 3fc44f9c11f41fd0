"""Which parameters move together in the training cases, and the ellipsoid that they fill."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_FREE_SHARE = 0.1
"""A parameter is tied if the others leave less than this share of its variance unexplained."""
_HELD_SHARE = 0.95


def ties_of(names: Sequence[str], table: np.ndarray) -> dict[str, Any] | None:
    """`names`, `centre` and `axes` of the tied columns of [cases, parameters]; None if none are.

    The values centre + u · axes with |u| ≤ 1 hold 95% of the cases. Most corners of the box of
    ranges are then nothing like a training case, as with the radii of a smooth outline.
    """
    varying = np.flatnonzero(np.ptp(table, axis=0) > 0)
    scores = (table[:, varying] - table[:, varying].mean(axis=0)) / table[:, varying].std(axis=0)
    cases, count = scores.shape
    unexplained = 1 / np.linalg.inv(scores.T @ scores / cases + 1e-9 * np.eye(count)).diagonal()
    tied = unexplained * (cases - 1) / max(cases - count, 1) < _FREE_SHARE
    if not tied.any():
        return None
    left, sizes, right = np.linalg.svd(scores[:, tied], full_matrices=False)
    kept, columns = sizes > 1e-3 * sizes[0], table[:, varying[tied]]
    radius = np.quantile(np.linalg.norm(left[:, kept], axis=1), _HELD_SHARE)
    return {
        "names": [names[index] for index in varying[tied]],
        "centre": columns.mean(axis=0).tolist(),
        "axes": (radius * sizes[kept, None] * right[kept] * columns.std(axis=0)).tolist(),
    }
