"""Every form that labels and weights may take, and what bad ones get."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from problems import assert_same_bits, documents

import mmlr_fast
from mmlr_fast._checks.targets import check_targets

X, Y = documents(30, 6, 3)
CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "array": np.array,
    "objects": lambda y: np.array(y, object),
    "strided": lambda y: np.repeat(y, 2)[::2],
    "column": lambda y: np.array(y)[:, None],
    "nested": lambda y: y if isinstance(y[0], str) else [[label] for label in y],  # or else tags
    "Series": lambda y: pd.Series(y, index=range(len(y), 0, -1)),
    "nullable": lambda y: pd.Series(y).convert_dtypes(),
    "categorical": lambda y: pd.Series(pd.Categorical(y, sorted(set(y), reverse=True))),
    "frame": lambda y: pd.DataFrame({"label": y}),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "classes",
    [[-7, 2, 10], [2**62, 2**62 + 1, 2**62 + 2], [-1.0, 0.0, 3.0], ["", "10", "é"], [False, True]],
    ids=str,
)
def test_every_form_of_labels_gives_the_same_model(container, classes):
    codes = Y % len(classes)
    y = CONTAINERS[container]([classes[code] for code in codes])
    model, plain = mmlr_fast.fit(X, y), mmlr_fast.fit(X, codes)
    assert model.classes_.tolist() == classes
    assert_same_bits(model, plain)
    assert type(model.predict(X)) is np.ndarray
    assert model.predict(X).tolist() == [classes[code] for code in plain.predict(X)]
    assert model.score(X, y) == plain.score(X, codes)


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "u8", "f2", "f4", "longdouble", "S3", ">U2"])
def test_every_type_of_array_holds_labels(dtype):
    assert_same_bits(mmlr_fast.fit(X, Y.astype(dtype)), mmlr_fast.fit(X, Y))


def test_an_unused_category_is_no_class():
    y = pd.Categorical.from_codes(Y, ["a", "b", "c", "d"])
    assert mmlr_fast.fit(X, y).classes_.tolist() == ["a", "b", "c"]


def test_the_two_zeros_are_one_class():
    assert mmlr_fast.fit(X, np.array([0.0, -0.0, 1.0])[Y]).classes_.tolist() == [0, 1]


@given(st.integers(1, 6000), st.sampled_from([1, 2**32, 31]), st.sampled_from(["i8", "U20", "O"]))
def test_many_labels_are_grouped_as_numpy_does(n_labels, spacing, dtype):
    y = (spacing * np.random.default_rng(0).integers(n_labels, size=5000)).astype(dtype)
    targets = check_targets(y, len(y))
    classes, codes = np.unique(y, return_inverse=True)
    assert targets.classes.tolist() == classes.tolist()
    assert_array_equal(targets.labels, codes)


def with_row_7(values, value):
    return [value if row == 7 else other for row, other in enumerate(values.tolist())]


@pytest.mark.parametrize(
    "y",
    [
        *(with_row_7(Y, bad) for bad in (np.nan, np.inf, -np.inf, None, pd.NA, 0.5)),
        *(with_row_7(Y.astype(str), bad) for bad in (np.nan, None, pd.NA, pd.NaT, 1, b"1")),
        *(pd.Series(with_row_7(Y, None), dtype=t) for t in ("Int64", "Float64", "category")),
        *(
            pd.Series(with_row_7(Y.astype(str), None), dtype=t)
            for t in (None, "string", "category")
        ),
        pd.Series(with_row_7(Y > 0, None), dtype="boolean"),
        np.ma.array(Y, mask=np.arange(30) == 7),
        [[label] for label in with_row_7(Y.astype(str), np.nan)],
        np.array(with_row_7(Y, np.nan))[:, None] * [0, 0],
        np.array(with_row_7(0 * Y, 2))[:, None] * [1, 0],
        np.ma.array(np.eye(3)[Y], mask=np.outer(np.arange(30) == 7, [1, 0, 0])),
        pd.DataFrame({"a": Y > 0, "b": pd.array(with_row_7(Y > 1, None), dtype="boolean")}),
    ],
)
def test_a_bad_label_is_located(y):
    with pytest.raises(ValueError, match=r"row 7\b"):
        mmlr_fast.fit(X, y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.where(Y, 0.2, 0.7), r"continuous, with 0\.[27]"),
        (["spam"] * 30, "one class, 'spam'"),
        (Y[:-1], "30 rows but y has 29"),
        ([], "30 rows but y has 0"),
        (None, "None"),
        (3, r"shape \(\)"),
        (np.zeros((30, 0)), r"shape \(30, 0\)"),
        (np.zeros((30, 2, 2)), r"shape \(30, 2, 2\)"),
        (Y + 1j, "complex"),
        (Y.astype("datetime64[D]"), "datetime"),
        ([{0, 1}, 1] * 15, "sets of labels, but row 1 is 1"),
        ([["a"], None] * 15, "sets of labels, but row 1 is None"),
        ([None, ["a"]] * 15, "sets of labels, but row 0 is None"),
        (pd.Series([np.nan, ["a"]] * 15), "sets of labels, but row 0 is nan"),
        (pd.Series([[1], [2, 3]] * 15), "as a set"),
        ([["a"], "ab"] * 15, "sets of labels, but row 1 is 'ab'"),
        ([["a"], ["b"], ["a", None]] * 10, "None, in row 2"),
        ([{"a"}, {"b"}, {3}] * 10, "mixes types.* row 2"),
        ([{"a"}, set()] * 15, "only one class"),
        ([set()] * 30, "no label"),
        ([list(range(label)) for label in Y], "0/1 matrix"),
        (np.array([["a", "b"]] * 30), "0 and 1"),
    ],
)
def test_unusable_labels_are_described(y, message):
    with pytest.raises(ValueError, match=message):
        mmlr_fast.fit(X, y)


@pytest.mark.parametrize(
    "form",
    [np.ndarray.tolist, np.bool_, pd.DataFrame, scipy.sparse.csr_array, scipy.sparse.coo_matrix],
)
def test_every_form_of_label_sets_gives_the_same_model(form):
    labels = np.column_stack([Y > 0, Y < 2, Y == 1]).astype(int)
    assert_same_bits(mmlr_fast.fit(X, form(labels)), mmlr_fast.fit(X, labels))


def test_stored_zeros_are_no_labels():
    labels = np.eye(3)[Y]
    stored = scipy.sparse.csr_array(labels + 1)
    stored.data -= 1
    assert_same_bits(mmlr_fast.fit(X, stored), mmlr_fast.fit(X, labels))
    assert stored.nnz == labels.size


@pytest.mark.parametrize(
    "container", ["list", "array", "objects", "strided", "Series", "nullable", "categorical"]
)
def test_every_form_of_weights_gives_the_same_model(container):
    weights = 1 + np.arange(30) % 3
    model = mmlr_fast.fit(X, Y, sample_weight=CONTAINERS[container](weights.tolist()))
    assert_same_bits(model, mmlr_fast.fit(X, Y, sample_weight=1.0 * weights))


def test_weights_are_left_alone():
    weights = np.linspace(0, 2, 30)
    weights.flags.writeable = False
    assert mmlr_fast.fit(X, Y, sample_weight=weights, class_weight="balanced").converged_


@pytest.mark.parametrize(
    "weights",
    [
        *(with_row_7(np.ones(30), bad) for bad in (np.nan, np.inf, -1, -1e-300, None, pd.NA)),
        pd.Series(with_row_7(np.ones(30), None), dtype="Float64"),
        np.ma.array(np.ones(30), mask=np.arange(30) == 7),
    ],
)
def test_a_bad_weight_is_located(weights):
    with pytest.raises(ValueError, match=r"row 7\b.*at least 0"):
        mmlr_fast.fit(X, Y, sample_weight=weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": np.ones(29)}, r"30 rows.*\(29,\)"),
        ({"sample_weight": np.ones((30, 2))}, "shape"),
        ({"sample_weight": ["heavy"] * 30}, "numbers"),
        ({"sample_weight": np.full(30, 1j)}, "numbers"),
        ({"sample_weight": np.zeros(30)}, "zero"),
        ({"sample_weight": np.zeros(30), "class_weight": "balanced"}, "zero"),
        ({"class_weight": {0: 0, 1: 0, 2: 0}}, "zero"),
        ({"class_weight": {0: 0}, "sample_weight": Y == 0}, "zero"),
        ({"class_weight": {"0": 2}}, r"names '0'.*\[0, 1, 2\]"),
        ({"sample_weight": np.full(30, 1e308)}, "scale"),
        ({"sample_weight": np.full(30, 1e308), "class_weight": "balanced"}, "scale"),
        ({"sample_weight": np.full(30, 1e-320)}, "scale"),
        ({"class_weight": {0: 1e100}, "sample_weight": 1e100}, "scale"),
    ],
)
def test_unusable_weights_are_described(options, message):
    with pytest.raises(ValueError, match=message):
        mmlr_fast.fit(X, Y, **options)


def test_class_weight_may_name_an_absent_class_if_it_names_every_present_one():
    X, y = np.eye(2), ["a", "b"]
    model = mmlr_fast.fit(X, y, class_weight={"a": 1, "b": 3, "c": 9})
    np.testing.assert_array_equal(model.coef_, mmlr_fast.fit(X, y, class_weight={"b": 3}).coef_)
    with pytest.raises(ValueError, match=r"names 'c'.*weight to \['a'\]"):
        mmlr_fast.fit(X, y, class_weight={"b": 3, "c": 9})


def test_label_numbers_with_huge_gaps_are_refused():
    Y = scipy.sparse.csr_array(([1, 1], [0, 10**7], [0, 1, 2]))
    with pytest.raises(ValueError, match=r"up to 10,000,000.*without gaps"):
        mmlr_fast.fit(np.eye(2), Y)


def test_messages_stay_short_however_many_the_classes():
    X, y = np.eye(300), np.array([f"a rather long name of a class, {i % 150}" for i in range(300)])
    model = mmlr_fast.fit(X, y, tol=0.5)
    for mistake in (
        lambda: mmlr_fast.fit(X[:, :9], y, init=model),
        lambda: mmlr_fast.fit(X, np.char.upper(y), init=model),
        lambda: mmlr_fast.fit(X, y, class_weight={"other": 1}),
        lambda: mmlr_fast.fit(X, y, class_weight=dict.fromkeys(y, -1)),
        lambda: model.score(X, np.arange(300)),
    ):
        with pytest.raises(ValueError) as caught:
            mistake()
        assert len(str(caught.value)) < 300
