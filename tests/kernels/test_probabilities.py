"""The compiled curves, softmax and sigmoids, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from mmlr_fast._kernels import load_kernels
from mmlr_fast._prediction.calibration import LEAST_TRUST, Calibration

any_width = pytest.mark.parametrize("width", [1, 2, 3, 8, 9, 33])


@any_width
@pytest.mark.parametrize("weak_scores", [None, np.array([0.0, 3.0])])
def test_logits(variant, width, weak_scores):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(40, width)) * 10.0 ** rng.integers(-3, 3, size=(40, 1))
    scores[0, 0] = -1e30
    means, offsets = rng.normal(size=(2, width))
    knees, slopes = rng.lognormal(size=(2, width))
    expected = slopes * np.arcsinh((scores - means) / knees) + offsets
    if weak_scores is not None:
        expected *= np.clip(scores.max(axis=1, keepdims=True) / 3, LEAST_TRUST, 1)
    found = Calibration(means, knees, slopes, offsets, None, weak_scores).logits(scores)
    assert_allclose(found, expected, rtol=1e-13, atol=1e-14)
    assert_allclose(Calibration.linear(slopes, 0 * offsets).logits(scores), slopes * scores, 1e-14)


@any_width
def test_probabilities(variant, width):
    logits, kernels = 30 * np.random.default_rng(0).normal(size=(21, width)), load_kernels()
    logits[0, 0], logits[1, 0] = -1e30, 1e30
    assert_allclose(kernels.softmax_in_place(logits.copy()), softmax(logits, axis=1), rtol=1e-13)
    assert_allclose(kernels.sigmoids(logits, False), expit(logits), rtol=1e-13)
    first = logits[:, :1].copy()
    assert_allclose(kernels.sigmoids(first, True), expit(first * [-1, 1]), rtol=1e-13)
