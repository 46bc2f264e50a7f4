"""Every form that X may take, and what a bad one gets."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import assert_optimal, assert_same_bits, counts, documents, problem_of, stored_as

import mmlr_fast
from mmlr_fast._checks.matrix import as_stored
from mmlr_fast._rows.data import Dense

X, Y = counts(40, 6, 3, length=3)
DENSE = X.toarray()


def strided(matrix):
    matrix = matrix.copy()
    for name in "data", "indices", "indptr":
        setattr(matrix, name, np.repeat(getattr(matrix, name), 2)[::2])
    return matrix


def misaligned(matrix):
    matrix = matrix.copy()
    matrix.data = np.frombuffer(b"." + matrix.data.tobytes(), offset=1)
    return matrix


def with_spare_room(matrix):
    matrix = matrix.copy()
    matrix.data, matrix.indices = np.append(matrix.data, np.nan), np.append(matrix.indices, [-5])
    return matrix


FORMS = {
    **{
        f"{name}_{kind}": getattr(scipy.sparse, f"{name}_{kind}")
        for name in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")
        for kind in ("array", "matrix")
    },
    "list": lambda X: X.toarray().tolist(),
    "Fortran": lambda X: np.asfortranarray(X.toarray()),
    "matrix": lambda X: scipy.sparse.csr_matrix(X).todense(),
    "masked": lambda X: np.ma.array(X.toarray()),
    **{
        f"dense {dtype}": lambda X, dtype=dtype: X.toarray().astype(dtype)
        for dtype in ("f2", "f4", "f8", ">f8", "longdouble", "u1", "i8", "O")
    },
    **{f"CSR {dtype}": lambda X, dtype=dtype: stored_as(X, dtype) for dtype in ("u1", "i8", ">f4")},
    "short indices": lambda X: stored_as(X, indices="int16"),
    "unsigned indices": lambda X: stored_as(X, indices="uint64"),
    "strided": strided,
    "misaligned": misaligned,
    "spare room": with_spare_room,
    "COO duplicates": lambda X: stored_as(X, order="duplicates").tocoo(),
    "frame": lambda X: pd.DataFrame(X.toarray()),
    "nullable frame": lambda X: pd.DataFrame(X.toarray()).convert_dtypes(),
    "sparse frame": lambda X: pd.DataFrame(X.toarray()).astype(pd.SparseDtype(float, 0)),
    "sparse frame of ones": lambda X: pd.DataFrame(X.toarray()).astype(pd.SparseDtype(float, 1)),
    "frame from SciPy": lambda X: pd.DataFrame.sparse.from_spmatrix(X.astype(int)),
}


@pytest.fixture(scope="module")
def model():
    return mmlr_fast.fit(X, Y)


@pytest.fixture(params=["fit", "predict", "predict two classes", "top k", "objective"])
def use(request, model):
    """Each way in which a matrix reaches the kernels."""
    return {
        "fit": lambda X: mmlr_fast.fit(X, Y),
        "predict": model.predict,
        "predict two classes": mmlr_fast.fit(X, Y == 1).predict,
        "top k": lambda X: model.predict_top_k(X, 2),
        "objective": lambda X: mmlr_fast.objective_and_gradient(model.coef_, X, Y),
    }[request.param]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(form, model):
    given = FORMS[form](X)
    is_dense = isinstance(as_stored(given), Dense)
    assert_same_bits(mmlr_fast.fit(given, Y), mmlr_fast.fit(DENSE, Y) if is_dense else model)
    assert_allclose(model.decision_function(given), model.decision_function(X), atol=1e-14)


def test_booleans_count_as_zero_and_one():
    assert_same_bits(mmlr_fast.fit(X > 0, Y), mmlr_fast.fit(1.0 * (X > 0), Y))
    assert_same_bits(mmlr_fast.fit(DENSE > 0, Y), mmlr_fast.fit(1.0 * (DENSE > 0), Y))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_duplicates_that_pile_up_or_cancel_mean_their_sum(n_classes):
    X, y = documents(n_classes=n_classes)
    for parts in np.full(40, 1 / 40), np.array([64.0, -64.0, 1.0]):
        entries = np.outer(X.data, parts).ravel(), X.indices.repeat(len(parts))
        split = scipy.sparse.csr_array((*entries, X.indptr * len(parts)), X.shape)
        assert_optimal(mmlr_fast.fit(split, y), problem_of(X, y))


@pytest.mark.parametrize("storage", [("float32", "int32"), ("float64", "int64")], ids="-".join)
@pytest.mark.parametrize("order", ["shuffled", "duplicates"])
@pytest.mark.parametrize("solver", ["cd", "newton"])
def test_a_read_only_mapped_matrix_is_used_as_it_is(storage, order, solver, tmp_path):
    mapped = stored_as(X, *storage, order=order)
    for name in "data", "indices", "indptr":
        np.save(tmp_path / name, getattr(mapped, name))
        setattr(mapped, name, np.load(tmp_path / f"{name}.npy", mmap_mode="r"))
    model = mmlr_fast.fit(mapped, Y, solver=solver)
    assert_optimal(model, problem_of(X, Y))
    assert_array_equal(model.predict(mapped), model.predict(X))
    assert isinstance(mapped.data, np.memmap)


@pytest.mark.parametrize("values", ["float32", "float64"])
@pytest.mark.parametrize("indices", ["int32", "int64"])
def test_csr_is_neither_copied_nor_changed(values, indices):
    X, y = documents(1000, 800, length=1000)
    X = stored_as(X, values, indices, order="shuffled")
    before = X.data.copy(), X.indices.copy()
    tracemalloc.start()
    try:
        mmlr_fast.fit(X, y).predict(X)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * X.nnz
    assert_array_equal(X.data, before[0])
    assert_array_equal(X.indices, before[1])


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")])
@pytest.mark.parametrize(
    "form", [np.array, np.float32, scipy.sparse.csr_array, scipy.sparse.coo_array, pd.DataFrame]
)
def test_a_value_that_is_not_finite_is_located(use, value, name, form):
    bad = DENSE.copy()
    bad[17, 4] = value
    with pytest.raises(ValueError, match=f"{name}.* row 17"):
        use(form(bad))


def test_a_missing_value_is_located(use):
    frame, masked, listed = pd.DataFrame(DENSE).convert_dtypes(), np.ma.array(DENSE), DENSE.tolist()
    frame.iloc[17, 4], masked[17, 4], listed[17][4] = pd.NA, np.ma.masked, None
    for bad in frame, masked, listed, frame.to_numpy():
        with pytest.raises(ValueError, match="NaN in row 17"):
            use(bad)


def test_a_bad_row_is_found_even_if_it_has_no_weight():
    bad = DENSE.copy()
    bad[17, 4] = np.nan
    weights = np.arange(len(Y)) != 17
    with pytest.raises(ValueError, match="row 17"):
        mmlr_fast.fit(bad, Y, sample_weight=weights)
    with pytest.raises(ValueError, match="row 17"):
        mmlr_fast.objective_and_gradient(np.zeros(18), bad, Y, sample_weight=weights)


@pytest.mark.parametrize(
    ("dtype", "index"),
    [
        *(("int32", index) for index in (6, -1, 2**31 - 1, -(2**31))),
        *(("int64", index) for index in (6, -1, 2**32, 2**63 - 1, -(2**63))),
        ("uint64", 2**64 - 1),
    ],
)
def test_an_index_out_of_range_is_refused(use, dtype, index):
    for position in 0, X.nnz // 2, X.nnz - 1:
        bad = stored_as(X, indices=dtype)
        bad.indices[position] = index
        with pytest.raises(ValueError, match=f"row {X.tocoo().row[position]} has the column"):
            use(bad)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("row", [0, 1, 20, 40])
def test_a_broken_indptr_is_refused(use, dtype, row):
    for value in -1, X.nnz + 1, np.iinfo(dtype).max, np.iinfo(dtype).min:
        bad = stored_as(X, indices=dtype)
        bad.indptr[row] = value
        with pytest.raises(ValueError, match="indptr"):
            use(bad)


@pytest.mark.parametrize("name", ["data", "indices", "indptr"])
def test_an_array_cut_short_is_refused(use, name):
    bad = X.copy()
    setattr(bad, name, getattr(bad, name)[:-1])
    with pytest.raises(ValueError, match="malformed"):
        use(bad)


@pytest.mark.parametrize(
    ("form", "name"),
    [("csc", "indices"), ("csc", "indptr"), ("bsr", "indices"), ("coo", "row"), ("coo", "col")],
)
@pytest.mark.parametrize("value", [-1, 10**6])
def test_other_malformed_formats_are_refused(use, form, name, value):
    bad = X.copy().asformat(form)
    getattr(bad, name)[3] = value
    with pytest.raises(ValueError, match="malformed"):
        use(bad)


@settings(max_examples=150)
@given(
    st.sampled_from(["int32", "int64"]),
    st.lists(
        st.tuples(st.sampled_from(["indices", "indptr"]), st.integers(0, 40), st.integers(-2, 90)),
        max_size=3,
    ),
)
def test_a_damaged_matrix_is_refused_or_means_what_scipy_says(model, dtype, edits):
    damaged = stored_as(X, indices=dtype)
    for name, position, value in edits:
        getattr(damaged, name)[position] = value
    starts, columns = damaged.indptr, damaged.indices[: damaged.indptr[-1]]
    is_ordered = starts[0] == 0 and np.diff(starts).min() >= 0 and starts[-1] <= X.nnz
    if is_ordered and np.isin(columns, range(X.shape[1])).all():
        expected = damaged @ model.coef_.T + model.intercept_
        assert_allclose(model.decision_function(damaged), expected, atol=1e-12)
    else:
        with pytest.raises(ValueError, match="malformed"):
            model.decision_function(damaged)
        with pytest.raises(ValueError, match="malformed"):
            mmlr_fast.fit(damaged, Y)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (DENSE[:, 0], r"shape \(40,\)"),
        (DENSE[..., None], r"shape \(40, 6, 1\)"),
        (None, r"shape \(\)"),
        (["a document"] * 40, "vectoriser"),
        (pd.Series(["a document"] * 40), "vectoriser"),
        (pd.DataFrame({"text": ["a document"] * 40}), "vectoriser"),
        (DENSE + 1j, "Complex"),
        (X * 1j, "Complex"),
        (DENSE.astype("datetime64[s]"), "real numbers"),
    ],
    ids=range(9),
)
def test_what_is_no_matrix_of_numbers_is_refused(use, bad, message):
    with pytest.raises(ValueError, match=message):
        use(bad)


@pytest.mark.parametrize(("shape", "message"), [((0, 6), "0 row"), ((40, 0), "0 feature")])
def test_an_empty_matrix_is_refused_by_fit(shape, message):
    with pytest.raises(ValueError, match=message):
        mmlr_fast.fit(np.zeros(shape), Y[: shape[0]])


@pytest.mark.parametrize("width", [0, 5, 7])
def test_another_width_is_refused_by_predict(model, width):
    with pytest.raises(ValueError, match=f"{width} features.*6"):
        model.predict(np.ones((3, width)))


@pytest.mark.parametrize("scale", [1e30, 1e150, 1e300])
def test_an_enormous_scale_is_refused(scale):
    with pytest.raises(ValueError, match="scale"):
        mmlr_fast.fit(X * scale, Y)


def test_column_names_are_kept_and_checked():
    frame = pd.DataFrame(DENSE, columns=list("abcdef"))
    model = mmlr_fast.fit(frame, Y)
    assert model.feature_names_in_.tolist() == list("abcdef")
    assert_array_equal(model.predict(frame), model.predict(DENSE))
    with pytest.raises(ValueError, match=r"column 1 of X is 'c'.*'b'"):
        model.predict(frame[list("acbdef")])
