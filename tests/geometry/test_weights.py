from math import factorial, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_rom.geometry.weights import gauss_points


@given(st.lists(st.integers(0, 3), min_size=1, max_size=3))
def test_gauss_points_integrate_monomials_over_a_simplex(powers):
    points, weight = gauss_points((len(powers),), sum(powers) // 2 + 1)
    exact = prod(map(factorial, powers)) / factorial(sum(powers) + len(powers))
    assert weight @ np.prod(points**powers, axis=1) == pytest.approx(exact)


def test_a_wedge_is_a_triangle_times_a_line():
    points, weight = gauss_points((2, 1), 2)
    assert weight @ (points[:, 0] * points[:, 1] * points[:, 2] ** 3) == pytest.approx(1 / 24 / 4)
