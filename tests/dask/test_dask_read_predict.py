import numpy as np
import pytest
from scipy import sparse

import mmlr_fast
import mmlr_fast.dask

pytestmark = pytest.mark.slow


@pytest.fixture(params=["cluster", "threads"])
def maybe_client(request, client):
    return client if request.param == "cluster" else None


def test_files_of_different_widths_make_one_array(tmp_path, maybe_client):
    for name, text in {"b": "", "a": "1 1:2\n-1 2:3\n", "c": "-1 4:5\n"}.items():
        (tmp_path / f"{name}.svm").write_text(text)
    X, y = mmlr_fast.dask.read_libsvm(tmp_path / "*.svm", client=maybe_client)
    assert X.shape == (3, 4)
    blocks = [block.compute(scheduler=maybe_client) for block in X.to_delayed().ravel()]
    assert sparse.vstack(blocks).toarray().tolist() == [[2, 0, 0, 0], [0, 3, 0, 0], [0, 0, 0, 5]]
    assert y.compute(scheduler=maybe_client).tolist() == [1, -1, -1]
    model = mmlr_fast.dask.fit(X, y, client=maybe_client, loss="logistic", C=10)
    assert mmlr_fast.dask.predict(model, X).compute(scheduler=maybe_client).tolist() == [1, -1, -1]


def test_a_list_of_files_with_label_sets(tmp_path, maybe_client):
    paths = [tmp_path / "z", tmp_path / "a"]
    paths[0].write_text("0 0:1\n")
    paths[1].write_text("1,2 1:1\n")
    X, Y = mmlr_fast.dask.read_libsvm(
        paths, zero_based=True, n_features=7, multilabel=True, client=maybe_client
    )
    assert (X.shape, Y.shape) == ((2, 7), (2, 3))
    model = mmlr_fast.dask.fit(X, Y, client=maybe_client)
    predicted = mmlr_fast.dask.predict(model, X).compute(scheduler=maybe_client)
    assert predicted.toarray().tolist() == [[1, 0, 0], [0, 1, 1]]


def test_a_bad_or_missing_file_is_named(tmp_path, maybe_client):
    with pytest.raises(FileNotFoundError, match=r"\*\.svm"):
        mmlr_fast.dask.read_libsvm(tmp_path / "*.svm", client=maybe_client)
    (tmp_path / "bad.svm").write_text("1 1:1\n1 x\n")
    with pytest.raises(ValueError, match=r"bad\.svm, line 2"):
        mmlr_fast.dask.read_libsvm(tmp_path / "*.svm", client=maybe_client)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
def test_predictions_are_the_models(client, corpus, in_blocks, method, n_classes):
    X, y = corpus(n_classes)
    model = mmlr_fast.fit(X, np.array(["a", "bb", "c"])[y], loss="logistic")
    lazy = mmlr_fast.dask.predict(model, in_blocks(X, [0, 100]), method=method)
    expected = getattr(model, method)(X)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert np.array_equal(lazy.compute(scheduler=client), expected)


def test_predict_is_lazy_but_checks_what_it_can(corpus, in_blocks):
    X, y = corpus(2)
    model = mmlr_fast.fit(X, y)
    lazy = mmlr_fast.dask.predict(model, in_blocks(X).map_blocks(lambda _: 1 / 0, meta=X[:0]))
    with pytest.raises(ZeroDivisionError):
        lazy.compute()
    with pytest.raises(ValueError, match="59 features"):
        mmlr_fast.dask.predict(model, in_blocks(X[:, 1:]))
    with pytest.raises(ValueError, match="must be one of"):
        mmlr_fast.dask.predict(model, in_blocks(X), method="save")


def test_a_double_star_spans_folders(tmp_path):
    for label, folder in enumerate(["", "a", "a/b.svm"]):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "part.svm").write_text(f"{label} 1:1\n")
    assert mmlr_fast.dask.read_libsvm(tmp_path / "**/*.svm")[1].compute().tolist() == [2, 1, 0]


@pytest.mark.parametrize("paths", ["s3://bucket/*.svm", ["s3://bucket/a.svm"]])
def test_a_url_is_refused(paths):
    with pytest.raises(ValueError, match="is a URL"):
        mmlr_fast.dask.read_libsvm(paths)
