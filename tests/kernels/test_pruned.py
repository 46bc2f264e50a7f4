"""Scoring with sparse weights, and each row's largest scores."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from problems import documents, made_model, stored_as

from mmlr_fast._kernels.machine import Team
from mmlr_fast._prediction import sparse_weights
from mmlr_fast._prediction.rule import largest

X, _ = documents(70, 400)
INPUTS = {
    "csr": X,
    "duplicates": stored_as(X, "float32", "int64", order="duplicates"),
    "array": X.toarray(),
    "Fortran": np.asfortranarray(X.toarray(), np.float32),
}
# The room that scoring may take, for each of its three forms.
ROOMS = {"dense": 10**6, "starts": 400, "search": 0}


def sparse_model(n_columns, dtype, room, monkeypatch):
    monkeypatch.setattr(sparse_weights, "_ENTRIES_PER_WEIGHT", 0)
    monkeypatch.setattr(sparse_weights, "_SPARE_ENTRIES", ROOMS[room])
    rng = np.random.default_rng(0)
    coef = rng.normal(size=(n_columns, 400)).astype(dtype)
    coef[rng.random(coef.shape) > np.linspace(1.1, -0.2, 400)] = 0  # from every column to none
    model = made_model(coef, rng.normal(size=n_columns), np.arange(max(2, n_columns)))
    model.coef_ = scipy.sparse.coo_matrix(coef)
    return model, coef


@pytest.mark.parametrize("room", ROOMS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [1, 3, 37])
def test_sparse_weights_score_as_their_dense_copy(variant, n_columns, dtype, room, monkeypatch):
    model, coef = sparse_model(n_columns, dtype, room, monkeypatch)
    for rows in INPUTS.values():
        expected = rows.astype(float) @ coef.T.astype(float) + model.intercept_
        assert_allclose(model.decision_function(rows), expected.squeeze(), atol=1e-13)


@pytest.mark.parametrize("room", ROOMS)
@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_a_bad_value_is_found_in_a_feature_with_no_weight(form, room, monkeypatch):
    model, _ = sparse_model(3, np.float32, room, monkeypatch)
    rows = X.toarray()
    rows[40, 399] = np.inf
    with pytest.raises(ValueError, match="infinity in row 40, column 399"):
        model.predict(form(rows))


@pytest.mark.parametrize("width", [1, 2, 7, 8, 9, 100])
def test_the_largest_are_the_head_of_a_stable_sort(variant, width):
    values = np.random.default_rng(width).integers(-9, 2, (50, width)).astype(float)
    values[values == -9] = -np.inf
    for k in {1, (width + 1) // 2, width}:
        positions, best = largest(values, k, Team(3))
        assert_array_equal(positions, np.argsort(-values, axis=1, kind="stable")[:, :k])
        assert_array_equal(best, np.take_along_axis(values, positions, axis=1))
