import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import every_loss

from mmlr_fast import losses

Z = np.linspace(-4, 4, 8001)


def test_values_are_the_formulas():
    assert_allclose(losses.value(Z, "logistic"), np.log1p(np.exp(-Z)))
    assert_allclose(losses.value(Z, "logistic", 3), np.log1p(np.exp(-3 * Z)) / 3)
    assert_allclose(losses.value(Z), np.log1p(np.exp(10 * (1 - Z))) / 10)
    assert_array_equal(losses.value([-1, 0.5, 2], "hinge"), [2, 0.5, 0])
    assert_array_equal(losses.value([-1, 0.5, 2], "squared_hinge"), [4, 0.25, 0])


@every_loss
def test_derivatives_match_finite_differences(loss):
    z = Z + 1e-4  # off the hinge's corner
    slopes = (losses.value(z + 1e-6, loss) - losses.value(z - 1e-6, loss)) / 2e-6
    assert_allclose(losses.derivative(z, loss), slopes, atol=1e-8)


@pytest.mark.parametrize(
    ("loss", "gamma", "expected"),
    [("mmlr", None, 2.5), ("mmlr", 3, 0.75), ("logistic", None, 0.25), ("squared_hinge", None, 2)],
)
def test_sharpness_is_the_largest_second_derivative(loss, gamma, expected):
    assert losses.sharpness(loss, gamma) == expected
    curvature = np.gradient(losses.derivative(Z, loss, gamma), Z)
    assert curvature.max() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("gamma", [1, 10, 1e3, 1e6])
def test_mmlr_tends_to_the_hinge(gamma):
    excess = losses.value(Z, "mmlr", gamma) - losses.value(Z, "hinge")
    assert excess.min() > -1e-15
    assert excess.max() == pytest.approx(math.log(2) / gamma)
    assert losses.sharpness("hinge") == math.inf


@pytest.mark.parametrize("loss", ["mmlr", "logistic", "hinge"])
def test_far_margins_do_not_overflow(loss):
    z = np.array([[-1e200], [1e200]])
    assert_allclose(losses.value(z, loss), [[1e200], [0]])
    assert_array_equal(losses.derivative(z, loss), [[-1], [0]])


@pytest.mark.parametrize("options", [{"loss": "log"}, {"gamma": 0}, {"loss": "hinge", "gamma": 2}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match="must be"):
        losses.value(0, **options)
