import gzip
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from mmlr_fast import read_libsvm, write_libsvm
from mmlr_fast.formats import libsvm_writer


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(libsvm_writer, "_CHUNK_FIELDS", 16)
    return tmp_path / "data.svm"


def sample(dtype=np.float64):
    rng = np.random.default_rng(0)
    X = (100 * rng.normal(size=(40, 30)) * (rng.random((40, 30)) < 0.4)).astype(dtype)
    X[[0, 7, -1]] = 0
    X[:, -2:] = 0
    return X, rng.integers(-2, 3, 40)


def test_the_text(path):
    write_libsvm(path, [[0.1, 0, 3], [0, 0, 0], [1e-7, -12.5, 0.00025]], [1, -1, 1000000])
    assert path.read_text() == "1 1:0.1 3:3\n-1\n1000000 1:1e-7 2:-12.5 3:0.00025\n"


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.bool_])
@pytest.mark.parametrize(
    "container", [np.asarray, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
)
def test_round_trip(path, container, dtype):
    X, y = sample(dtype)
    write_libsvm(path, container(X), y[:, None])
    X_read, y_read = read_libsvm(path)
    assert_array_equal(X_read.toarray(), X)
    assert X_read.nnz == np.count_nonzero(X)
    assert_array_equal(y_read, y)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unused_labels", [0, 2, 5])
def test_multilabel_round_trip_keeps_empty_rows_and_columns(path, container, unused_labels):
    X, _ = sample()
    y = np.random.default_rng(1).random((40, 5)) < 0.4
    y[[0, 3, -1]] = False
    y[:, 5 - unused_labels :] = False
    write_libsvm(path, X, container(y))
    X_read, y_read = read_libsvm(path, multilabel=True)
    assert_array_equal(X_read.toarray(), X)
    assert_array_equal(y_read.toarray(), y)


def test_an_empty_row_of_one_column_names_it_once(path):
    write_libsvm(path, [[0]], [[0, 0]])
    assert path.read_text() == "# n_labels=2\n 1:0\n"


def test_no_rows(path):
    write_libsvm(path, np.empty((0, 3)), [])
    assert path.read_bytes() == b""


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
def test_compressed_round_trip(path, suffix):
    X, y = sample()
    write_libsvm(path.with_suffix(suffix), X, y)
    assert_array_equal(read_libsvm(path.with_suffix(suffix))[0].toarray(), X)


def test_gzip_does_not_record_the_draft(path):
    write_libsvm(path.with_suffix(".gz"), [[2]], [1])
    packed = path.with_suffix(".gz").read_bytes()
    assert gzip.decompress(packed) == b"1 1:2\n"
    assert b".tmp" not in packed


def test_duplicates_are_summed_and_the_input_is_untouched(path):
    X = sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3]))
    write_libsvm(path, X, [1])
    assert path.read_text() == "1 1:2 3:5\n"
    assert_array_equal(X.indices, [2, 0, 2])


def test_scikit_learn_reads_the_file(path):
    datasets = pytest.importorskip("sklearn.datasets")
    X, y = sample()
    write_libsvm(path, X, y)
    assert_array_equal(datasets.load_svmlight_file(path, zero_based=False)[0].toarray(), X)


def damaged_identity(array, position, value):
    X = sparse.csr_array(np.eye(30))
    getattr(X, array)[position] = value
    return X


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (damaged_identity("data", 25, np.nan), np.ones(30), "row 25 has nan"),
        (damaged_identity("indices", 3, 30), np.ones(30), "ind"),
        (damaged_identity("indices", 3, -1), np.ones(30), "ind"),
        (damaged_identity("indptr", 3, 9), np.ones(30), "decreasing indptr"),
        (sparse.csr_array((1, 2**31)), [1], "2147483648 columns"),
        (sparse.csr_array([[1j]]), [1], "X must hold real numbers"),
        ([1, 2], [1, 2], "must be a matrix"),
        (np.eye(2), [1], "2 rows but y has 1"),
        (np.eye(2), [1, np.inf], "row 1 has inf"),
        (np.eye(2), [1, 2**53 + 1], "row 1 has 9007199254740993"),
        (np.eye(2), ["ham", "spam"], "real numbers in y"),
        (np.eye(2), [[0, 1], [2, 0]], "only 0 and 1, but row 1 has 2"),
        (np.eye(2), 1, "vector or a 0/1 matrix"),
    ],
)
def test_bad_input_leaves_an_existing_file_whole(path, X, y, message):
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match=message):
        write_libsvm(path, X, y)
    assert path.read_bytes() == b"old"
    assert os.listdir(path.parent) == [path.name]
