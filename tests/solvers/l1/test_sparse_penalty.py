"""The penalty's value, slopes and gap on a working set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mmlr_fast._kernels.machine import Team
from mmlr_fast._rows.layout import Layout
from mmlr_fast._rows.working_set import WorkingSet
from mmlr_fast._solvers.sparse_penalty import SparsePenalty

every_ratio = pytest.mark.parametrize("l1_ratio", [0.3, 1])


def penalty_on(n_weights, l1_ratio, strength=1.0):
    layout, places = Layout(Team(1), n_weights, 1, False), np.arange(n_weights)
    chosen = WorkingSet(layout, np.array([0, n_weights]), places, places, np.ones(n_weights))
    return SparsePenalty(l1_ratio, chosen, np.full(1, strength))


@every_ratio
@pytest.mark.parametrize("side", [-1, 1])
def test_the_slope_is_that_of_the_value_on_one_side(l1_ratio, side):
    weights, direction = np.array([0, 0, 2, -1.0]), np.array([1, -2, 3, 0.5])
    penalty = penalty_on(4, l1_ratio, strength=3.0)
    value, slope = penalty.along(weights, direction, side)
    assert_allclose(value, 3 * (3 * l1_ratio + 2.5 * (1 - l1_ratio)))
    nearby, _ = penalty.along(weights + side * 1e-7 * direction, direction, side)
    assert_allclose(slope, side * (nearby - value) / 1e-7, rtol=1e-5)


@every_ratio
def test_the_gap_and_the_violations_vanish_only_at_a_slope(l1_ratio):
    weights, loss = np.array([0, 0, 2, -1.0]), np.ones(1)
    slopes = l1_ratio * np.array([0.4, -1, 1, -1]) + (1 - l1_ratio) * weights
    penalty = penalty_on(4, l1_ratio)
    assert_allclose(penalty.terms(weights, slopes, loss)[1], 0, atol=1e-15)
    assert_allclose(penalty.violations(weights, slopes), 0, atol=1e-15)
    assert penalty.terms(weights, slopes - 0.1, loss)[1] > 0.01
    assert_allclose(penalty.violations(weights, slopes - 0.1), [0, 0.1, 0.1, 0.1])


@every_ratio
@pytest.mark.parametrize("wild", [np.nan, np.inf])
def test_a_dual_weight_that_overflowed_proves_nothing(l1_ratio, wild):
    _, gap, _ = penalty_on(2, l1_ratio).terms(np.zeros(2), np.array([wild, 0.5]), np.ones(1))
    assert not np.isfinite(gap)
