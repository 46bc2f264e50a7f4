"""Data frames, Arrow tables and masked arrays."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from problems import documents

import mmlr_fast

X, y = documents(n_features=3, n_classes=3, length=2)
DENSE = X.toarray()


def table_of(kind, names, values=DENSE):
    columns = dict(zip(names, values.T, strict=True))
    return {"pandas": pd.DataFrame, "table": pa.table, "batch": pa.record_batch}[kind](columns)


@pytest.mark.parametrize("fitted_on", ["pandas", "table", "batch"])
@pytest.mark.parametrize("kind", ["pandas", "table", "batch"])
def test_reordered_columns_are_refused(fitted_on, kind):
    model = mmlr_fast.fit(table_of(fitted_on, "abc"), y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert_array_equal(model.predict(table_of(kind, "abc")), model.predict(X))
    with pytest.raises(ValueError, match="column 0 of X is 'c'"):
        model.predict(table_of(kind, "cba"))


@pytest.mark.parametrize(
    "names", [["a", 1, pd.NA], ["a", 1, 2], [("a", 1), ("a", 2), ("b", 1)]], ids=str
)
def test_names_of_any_types_are_checked_as_text(names):
    estimators = pytest.importorskip("mmlr_fast.sklearn")
    frame = table_of("pandas", names)
    search = estimators.MMLRClassifierCV(Cs=[1], scoring="accuracy")
    for model in mmlr_fast.fit(frame, y), search.fit(frame, y):
        assert_array_equal(model.predict(frame), mmlr_fast.fit(X, y).predict(X))
        with pytest.raises(ValueError, match="column 0 of X"):
            model.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("word", ["_mask", "mask", "sparse", "column_names", "columns", "format"])
def test_a_column_may_be_named_like_an_attribute(word):
    frame = table_of("pandas", [word, "b", "c"])
    model = mmlr_fast.fit(frame, pd.Series(y, index=[word, *range(1, len(y))]))
    assert model.feature_names_in_.tolist() == [word, "b", "c"]
    assert_array_equal(model.coef_, mmlr_fast.fit(DENSE, y).coef_)


@pytest.mark.parametrize("fill", [0, np.nan])
@pytest.mark.parametrize("n_sparse", [2, 3])
def test_entries_that_a_sparse_column_leaves_out_are_zeros(fill, n_sparse):
    frame = pd.DataFrame(DENSE)
    for column in range(n_sparse):
        frame[column] = frame[column].replace(0, fill).astype(pd.SparseDtype(float, fill))
    assert_array_equal(mmlr_fast.fit(frame, y).coef_, mmlr_fast.fit(X, y).coef_)


@pytest.mark.parametrize("columns", [[[0, np.nan, 1]], [[2, np.nan, 1], [1, 2, 3], [4, 5, 6]]])
def test_beside_stored_zeros_or_in_a_nearly_full_frame_they_are_missing(columns):
    frame = pd.DataFrame(np.transpose(columns)).astype(pd.SparseDtype(float, np.nan))
    with pytest.raises(ValueError, match="NaN in row 1"):
        mmlr_fast.fit(frame, [0, 1, 1])


@pytest.mark.parametrize("kind", ["pandas", "table"])
def test_a_table_of_tags_names_the_classes(kind, tmp_path):
    Y, names = np.eye(3, dtype=int)[y], ["wheat", "corn", "rice"]
    model = mmlr_fast.fit(X, table_of(kind, names, Y), class_weight={"corn": 3})
    plain = mmlr_fast.fit(X, Y, class_weight={1: 3})
    assert_array_equal(model.coef_, plain.coef_)
    model.save(tmp_path / "model")
    assert mmlr_fast.load(tmp_path / "model").classes_.tolist() == names
    assert_array_equal(model.predict_top_k(X, 1)[0], np.take(names, plain.predict_top_k(X, 1)[0]))
    assert model.score(X, table_of(kind, names, Y)) == model.score(X, Y) == plain.score(X, Y)
    with pytest.raises(ValueError, match="in their order"):
        model.score(X, table_of(kind, names[::-1], Y))


def test_tags_must_differ():
    with pytest.raises(ValueError, match="several columns named 'a'"):
        mmlr_fast.fit(np.eye(2), pd.DataFrame(np.eye(2), columns=["a", "a"]))


def test_masked_values_are_never_data(tmp_path):
    masked, path = np.ma.masked_equal([[1.0, -9], [2, 3]], -9), tmp_path / "a.svm"
    for use in (
        lambda: mmlr_fast.fit(list(masked), [0, 1]),
        lambda: mmlr_fast.write_libsvm(path, masked, [0, 1]),
        lambda: mmlr_fast.write_libsvm(path, np.eye(2), masked[0]),
        lambda: mmlr_fast.write_libsvm(path, np.eye(2), np.ma.masked_equal(np.eye(2), 1)),
        lambda: mmlr_fast.objective_and_gradient(masked[0], np.eye(2), [0, 1]),
    ):
        with pytest.raises(ValueError, match=r"(?i)nan|None"):
            use()
    assert not path.exists()


def test_a_null_among_arrow_categories_is_missing():
    whole, holed = (
        pa.chunked_array([pa.array([*y[:5].tolist(), fifth, *y[6:].tolist()])]).dictionary_encode()
        for fifth in (int(y[5]), None)
    )
    assert_array_equal(mmlr_fast.fit(X, whole).coef_, mmlr_fast.fit(X, y).coef_)
    for rows, labels, weights in (
        (X, holed, None),
        (X, pa.table({"label": holed}), None),
        (pa.table({"a": whole, "b": holed}), y, None),
        (X, y, holed),
    ):
        with pytest.raises(ValueError, match="in row 5"):
            mmlr_fast.fit(rows, labels, sample_weight=weights)


@pytest.mark.parametrize("kind", ["String", "Categorical"])
def test_labels_that_polars_hands_to_arrow(kind):
    pl = pytest.importorskip("polars")
    names, dtype = [f"class {label}" for label in y], getattr(pl, kind)
    columns = {
        "one": pl.Series(names, dtype=dtype),
        "tags": pl.Series([[name] for name in names], dtype=pl.List(dtype)),
        "gap": pl.Series([None, *names[1:]], dtype=dtype),
    }
    table = pa.table(pl.DataFrame(columns))
    for labels in (
        table["one"],
        table["one"].chunk(0),
        columns["one"],
        table["tags"],
        columns["tags"],
    ):
        assert mmlr_fast.fit(X, labels).classes_.tolist() == sorted(set(names))
    with pytest.raises(ValueError, match="missing"):
        mmlr_fast.fit(X, table["gap"])
