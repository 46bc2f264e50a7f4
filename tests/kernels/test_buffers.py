"""A kernel refuses an array that it would misread."""

import numpy as np
import pytest
from problems import documents, trainer_of

from mmlr_fast._checks.matrix import as_csr, as_stored
from mmlr_fast._kernels import load_kernels
from mmlr_fast._kernels.machine import Team
from mmlr_fast._problem.options import Options

X = documents(6, 4)[0]
CSR = as_csr(X)


def score(**changes):
    arguments = {"matrix": CSR, "weights": np.ones((4, 1)), "intercepts": np.zeros(1)}
    arguments |= {"scores": np.empty((2, 1)), "rows": np.array([5, 0]), **changes}
    assert load_kernels().score(Team(1), is_checked=False, **arguments)
    return arguments["scores"][:, 0]


def test_the_right_types_are_read():
    np.testing.assert_allclose(score(), X.toarray().sum(axis=1)[[5, 0]])


@pytest.mark.parametrize(
    "changes",
    [
        {"rows": np.array([5, 0], np.int32)},
        {"rows": np.array([5.0, 0])},
        {"weights": np.ones((4, 1), np.float32)},
        {"weights": np.ones((4, 1), np.int64)},
        {"weights": np.ones((4, 1), np.dtype(float).newbyteorder())},
        {"matrix": CSR._replace(indices=CSR.indices.astype(np.int16))},
        {"matrix": CSR._replace(data=CSR.data.astype(np.int64))},
    ],
)
def test_another_type_is_refused(changes):
    with pytest.raises(TypeError, match="kernel"):
        score(**changes)


@pytest.mark.parametrize("row", [-1, 6])
def test_a_row_outside_the_matrix_is_refused(row):
    with pytest.raises(IndexError):
        score(rows=np.array([0, row]))


def test_only_scoring_takes_rows_whose_values_lie_apart():
    dense = as_stored(np.asfortranarray(X.toarray()))
    np.testing.assert_allclose(score(matrix=dense), score())
    with pytest.raises(TypeError, match="adjacent"):
        load_kernels().squared_norms(Team(1), dense)


@pytest.mark.parametrize(
    "changes",
    [
        {"weights": np.ones((4, 2))},
        {"weights": np.ones((3, 1))},
        {"weights": np.ones((1, 4))},
        {"scores": np.empty((2, 4))},
        {"scores": np.empty((1, 1))},
    ],
)
def test_a_table_of_another_shape_is_refused(changes):
    with pytest.raises(TypeError, match="shape"):
        score(**changes)


@pytest.mark.parametrize("change", [-1, 1])
def test_a_shard_refuses_weights_of_another_padding(change):
    X, y = documents(30, 4, 10)
    trainer = trainer_of(X, y, Options())
    rows = trainer.data.open(trainer.columns, trainer.task(Options()), trainer.footprint())
    n_rows, width = rows.layout.shape
    assert rows.loss_at(np.zeros((n_rows, width))).sum() > 0
    with pytest.raises(TypeError, match="shape"):
        rows.loss_at(np.zeros((n_rows, width + change)))
