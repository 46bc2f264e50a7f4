"""The text itself. tests/cli holds it against LIBLINEAR's programs."""

import numpy as np
import pytest
from problems import made_model

import mmlr_fast

TEXT = (
    "solver_type L2R_LR\nnr_class 3\nlabel 7 -1 2\nnr_feature 2\nbias 2\nw\n"
    "1 2 3 \n0.5 0 -1e-05 \n4 5 6.25 \n"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.mark.parametrize(
    "text",
    [
        *(TEXT.replace("\n", line_end) for line_end in ("\n", "\r", "\r\n\r\n")),
        "\ufeff" + TEXT,
        TEXT.replace(" ", "\t "),
        TEXT[:-1],
    ],
)
def test_classes_are_sorted_with_their_weights(path, text):
    path.write_bytes(text.encode())
    model = mmlr_fast.load(path)
    assert model.classes_.tolist() == [-1, 2, 7]
    assert model.coef_.tolist() == [[2, 0], [3, -1e-5], [1, 0.5]]
    assert model.intercept_.tolist() == [10, 12.5, 8]


def test_any_cut_is_detected(path):
    for length in range(len(TEXT) - 1):
        path.write_text(TEXT[:length])
        with pytest.raises(ValueError, match=r"cut short|not a model|header|not a finite"):
            mmlr_fast.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("L2R_LR", "L2R_L2LOSS_SVR", "classifiers"),
        ("nr_class 3", "nr_class 0", "no classifier"),
        ("nr_class 3", "nr_class 4", "label has 3"),
        ("7 -1 2", "7 2 2", "twice"),
        ("7 -1 2", "7 a 2", "label is malformed"),
        ("7 -1 2", f"7 {10**30} 2", "32-bit"),
        ("nr_feature 2", f"nr_feature {10**15}", "but there are 9"),
        ("bias 2", "bias nan", "no classifier"),
        ("bias 2", "bias -1", "calls for 6"),
        ("bias 2", "offset 2", "line 5: 'offset'"),
        ("0.5", "0,5", "line 8: '0,5'"),
        ("6.25", "nan", "line 9: 'nan'"),
        ("6.25", "1:2", "line 9: '1:2'"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_fault_is_named(path, old, new, message, line_end):
    path.write_text(TEXT.replace(old, new), newline=line_end)
    with pytest.raises(ValueError, match=message):
        mmlr_fast.load(path)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("zero_based", [None, True])
def test_weights_read_back_exactly_across_chunks(path, n_classes, zero_based):
    rng, shape = np.random.default_rng(0), (1 if n_classes == 2 else n_classes, 50_000)
    coef = rng.normal(size=shape) * 10.0 ** rng.integers(-300, 300, shape)
    model = made_model(coef, coef[:, 0], np.arange(n_classes), zero_based=zero_based)
    model.save(path, format="liblinear")
    loaded = mmlr_fast.load(path)
    np.testing.assert_array_equal(loaded.coef_, coef)
    np.testing.assert_array_equal(loaded.intercept_, model.intercept_)
    assert loaded.zero_based is zero_based


@pytest.mark.parametrize(
    ("options", "n_classes", "name"),
    [
        ({"loss": "logistic"}, 2, "L2R_LR"),
        ({"loss": "logistic", "multi_class": "ovr"}, 3, "L2R_LR"),
        ({"loss": "logistic"}, 3, "MCSVM_CS"),
        ({"loss": "logistic", "gamma": 2}, 2, "L2R_L1LOSS_SVC_DUAL"),
        ({"loss": "mmlr", "gamma": 1}, 2, "L2R_L1LOSS_SVC_DUAL"),
    ],
)
def test_a_logistic_name_is_given_only_where_b_1_would_be_right(path, options, n_classes, name):
    mmlr_fast.fit(np.eye(n_classes), range(n_classes), **options).save(path, format="liblinear")
    assert path.read_text().startswith(f"solver_type {name}\n")


@pytest.mark.parametrize(
    ("y", "message"), [(["a", "b"], "not 'a'"), ([0, 2**31], "32-bit"), (np.eye(2), "multi-label")]
)
def test_what_the_format_cannot_hold_is_refused(path, y, message):
    with pytest.raises(ValueError, match=message):
        mmlr_fast.fit(np.eye(2), y).save(path, format="liblinear")
    assert not path.exists()


@pytest.mark.parametrize("solver", ["L2R_LR", "MCSVM_CS"])
@pytest.mark.parametrize("format", ["mmlr", "liblinear"])
def test_a_model_of_one_class_always_predicts_it(tmp_path, solver, format):
    path, X = tmp_path / "model", [[1, 0], [0, 1]]
    path.write_text(f"solver_type {solver}\nnr_class 1\nlabel 7\nnr_feature 2\nbias -1\nw\n2\n-3\n")
    mmlr_fast.load(path).save(path, format)
    model = mmlr_fast.load(path)
    assert model.predict(X).tolist() == [7, 7]
    assert [part.tolist() for part in model.predict_top_k(X, 1)] == [[[7], [7]], [[2], [-3]]]
    assert model.has_probabilities == (solver == "L2R_LR")
    if solver == "L2R_LR":
        assert model.predict_proba(X).tolist() == [[1], [1]]


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_calibrated_model_predicts_the_same_or_is_refused(tmp_path, fit_intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = (X + rng.gumbel(size=X.shape) + [2, 0, 0]).argmax(axis=1)
    model = mmlr_fast.fit(X, y > 0, calibrate=True, fit_intercept=fit_intercept, C=0.01)
    model.save(tmp_path / "model", "liblinear")
    np.testing.assert_array_equal(mmlr_fast.load(tmp_path / "model").predict(X), model.predict(X))
    with pytest.raises(ValueError, match="leave out calibrate=True"):
        mmlr_fast.fit(X, y, calibrate=True).save(tmp_path / "model", "liblinear")
