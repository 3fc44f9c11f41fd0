import numpy as np
import torch

from geo_rom.geometry.curves import smoothed


def loop(points):
    numbers = np.arange(len(points))
    segments = np.column_stack([numbers, np.roll(numbers, -1)])
    segments[::3] = segments[::3, ::-1]
    return smoothed(torch.tensor(points), segments)[0].numpy()


def test_an_ellipse_is_recovered_to_better_than_second_order():
    def miss(count):
        angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
        points = loop(np.column_stack([2 * np.cos(angle), np.sin(angle)]))
        return abs(np.hypot(points[:, 0] / 2, points[:, 1]) - 1).max()

    assert miss(40) < (1 - np.cos(np.pi / 40)) / 10
    assert miss(80) < miss(40) / 7


def test_straight_sides_stay_straight_at_sharp_and_shallow_corners():
    x = np.linspace(-1, 1, 9)
    roof = np.column_stack([x, 1 - abs(x) / 5])
    x, y = loop(np.vstack([roof, [[1, 0], [-1, 0]]])).T
    assert np.min([abs(y - 1 + abs(x) / 5), abs(y), abs(abs(x) - 1)], axis=0).max() < 1e-12
