import numpy as np
import pytest
import torch

from geo_rom import metrics


def test_measures_follow_their_definitions_and_leave_out_zero_snapshots():
    rng = np.random.default_rng(0)
    truth, guess, weight = rng.normal(size=(50, 4, 3)), rng.normal(size=(50, 4, 3)), rng.random(50)
    truth[:, 0] = 0
    parts = [
        metrics.error_sums(*(torch.tensor(array[rows]) for array in (guess, truth, weight)))
        for rows in (slice(20), slice(20, None))
    ]
    errors = metrics.summarise(metrics.merge_sums(parts), {"v": 2, "p": 1})

    def mean_ratio(scale, columns):
        error, size = (scale * u[:, 1:, columns] for u in (guess - truth, truth))
        return np.mean(np.linalg.norm(error, axis=(0, 2)) / np.linalg.norm(size, axis=(0, 2)))

    assert errors.relative_error == pytest.approx(mean_ratio(1, [0, 1, 2]))
    assert errors.fields["p"].relative_error == pytest.approx(mean_ratio(1, [2]))
    root = np.sqrt(weight)[:, None, None]
    assert errors.fields["v"].weighted_error == pytest.approx(mean_ratio(root, [0, 1]))
    assert errors.global_error == pytest.approx(
        np.linalg.norm(guess - truth) / np.linalg.norm(truth)
    )
    assert errors.max_error == pytest.approx(abs(guess - truth).max())
    assert (errors.snapshots, errors.zero_snapshots) == (4, 1)
