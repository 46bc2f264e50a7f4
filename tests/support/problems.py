"""Seeded training sets, and the check that a model's certificate is true."""

import functools
import warnings

import numpy as np
import pytest
import reference
import scipy.sparse
from numpy.testing import assert_array_equal

import mmlr_fast
from mmlr_fast._prediction.fitted import Fitted, Report
from mmlr_fast._prediction.rule import Rule
from mmlr_fast._prediction.weights import DenseWeights
from mmlr_fast._problem.options import Options
from mmlr_fast._training.local_set import LocalSet
from mmlr_fast._training.trainer import Trainer

LOSSES = ("mmlr", "logistic", "hinge", "squared_hinge")
SOLVERS = ("auto", "cd", "gd", "newton")
# Each loss in each mode that it has: (loss, classes, multi_class).
FORMS = [
    *((loss, 2, "auto") for loss in LOSSES),
    *((loss, 4, "crammer_singer") for loss in LOSSES[:3]),
    *((loss, 3, "ovr") for loss in LOSSES),
]
every_form = pytest.mark.parametrize(("loss", "n_classes", "multi_class"), FORMS)
every_loss = pytest.mark.parametrize("loss", LOSSES)
every_solver = pytest.mark.parametrize("solver", SOLVERS)
either_intercept = pytest.mark.parametrize("fit_intercept", [True, False], ids=["free", "absent"])

ROUNDING = 1e-12  # of an objective, as the reference adds it up
_SOLVER_OPTIONS = {"solver", "tol", "max_iter", "init", "n_jobs", "random_state", "prune"}


def counts(n_rows=80, n_features=12, n_classes=2, *, length=8, seed=0):
    """Draw word counts for overlapping classes of unequal size. Every class has a row."""
    rng = np.random.default_rng(seed)
    shares = np.linspace(2, 1, n_classes)
    y = rng.choice(n_classes, n_rows, p=shares / shares.sum())
    y[rng.choice(n_rows, n_classes, replace=False)] = np.arange(n_classes)
    topics = rng.gamma(2, size=(n_classes, n_features)) / np.sqrt(1 + np.arange(n_features))
    topics /= topics.sum(axis=1, keepdims=True)
    return scipy.sparse.csr_array(rng.poisson(length * topics[y]).astype(float)), y


def documents(*args, **kwargs):
    """Draw `counts`, and scale each row to length 1 as TF-IDF does."""
    X, y = counts(*args, **kwargs)
    X.data /= np.repeat(np.sqrt(X.multiply(X).sum(axis=1)), np.diff(X.indptr))
    return X, y


def tagged(n_rows=400, n_features=30, n_labels=6, *, seed=0):
    """Draw `documents`, and a 0/1 matrix in which each row has its class and perhaps the next."""
    X, y = documents(n_rows, n_features, n_labels, length=30, seed=seed)
    Y = np.eye(n_labels, dtype=int)[y]
    return X, Y | np.roll(Y, 1, axis=1) * (X.toarray()[:, [0]] > 0.35)


def separable(n_rows=60, n_features=6, n_classes=2, *, seed=0):
    """Draw classes that hyperplanes through the origin separate, with room to spare."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    X = rng.uniform(-1, 1, (n_rows, n_features))
    X[np.arange(n_rows), y] += 2.2
    return scipy.sparse.csr_array(X), y


def uneven_weights(n_rows, seed=0):
    """Draw weights over two orders of magnitude, with every seventh zero."""
    weights = 10 ** np.random.default_rng(seed).uniform(-1.3, 0.7, n_rows)
    weights[::7] = 0
    return weights


def stored_as(X, values="float64", indices="int32", indptr=None, order="sorted"):
    """Copy a CSR matrix into these types, its rows "sorted", "shuffled" or with "duplicates"."""
    data, columns, starts = X.data, X.indices, X.indptr
    if order == "duplicates":  # halves, which add up exactly
        data, columns, starts = np.repeat(data / 2, 2), np.repeat(columns, 2), 2 * starts
    if order != "sorted":
        rows = np.repeat(np.arange(X.shape[0]), np.diff(starts))
        shuffle = np.lexsort([np.random.default_rng(0).random(len(rows)), rows])
        data, columns = data[shuffle], columns[shuffle]
    stored = scipy.sparse.csr_array(X.shape)  # its constructor would choose the index type
    stored.data, stored.indices = data.astype(values), columns.astype(indices)
    stored.indptr = starts.astype(indptr or indices)
    return stored


def problem_of(X, y, **options):
    """Make the reference's problem from the arguments of `fit`."""
    return reference.Problem(X, y, **{k: v for k, v in options.items() if k not in _SOLVER_OPTIONS})


def fit_quietly(X, y, **options):
    """Fit a model that may stop short, and check that it warns exactly if it does."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", mmlr_fast.ConvergenceWarning)
        warnings.filterwarnings("ignore", "Every weight is zero")
        model = mmlr_fast.fit(X, y, **options)
    expected = [] if model.converged_ else [mmlr_fast.ConvergenceWarning]
    assert [warning.category for warning in caught] == expected
    return model


@functools.cache
def solved(loss, n_classes, multi_class, fit_intercept=True, is_weighted=False, **options):
    """Give a way to fit a small problem, the reference's problem, and its optimum."""
    X, y = documents(n_classes=n_classes)
    options |= {"loss": loss, "multi_class": multi_class, "fit_intercept": fit_intercept}
    if is_weighted:
        options |= {"sample_weight": uneven_weights(len(y)), "class_weight": {1: 2.5}}
    problem = problem_of(X, y, **options)
    return functools.partial(fit_quietly, X, y, **options), problem, problem.solve()


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def assert_honest(model, problem, optimum=None):
    """Check the model's objective, and that its gap covers its distance from the optimum."""
    best = (optimum or problem.solve()).objectives
    reached = problem.objectives(dense(model.coef_), model.intercept_)
    assert model.objective_ == pytest.approx(reached.sum(), rel=1e-10, abs=0)
    errors = (reached - best) / reached
    assert errors.min() > -1e-9, "the model beats the reference, which is therefore wrong"
    assert errors.max() <= model.duality_gap_ + ROUNDING
    if not problem.fit_intercept:
        assert not model.intercept_.any()
    elif problem.is_joint:
        assert abs(model.intercept_.sum()) <= 1e-9 * (1 + np.abs(model.intercept_).max())


def assert_optimal(model, problem, optimum=None):
    assert model.converged_
    assert model.duality_gap_ <= model.options.tol
    assert_honest(model, problem, optimum)


def fit_and_verify(X, y, **options):
    """Fit a model, and hold it against the reference."""
    model = mmlr_fast.fit(X, y, **options)
    assert_optimal(model, problem_of(X, y, **options))
    return model


def assert_same_bits(model, other):
    assert_array_equal(dense(model.coef_), dense(other.coef_))
    assert_array_equal(model.intercept_, other.intercept_)
    assert (model.objective_, model.duality_gap_) == (other.objective_, other.duality_gap_)


def made_model(coef, intercept, classes, options=None, **attributes):
    """Make a model without a fit."""
    options = options or Options()
    rule = Rule.of(options, np.asarray(classes), is_joint=False, is_multilabel=False)
    model = mmlr_fast.Model(
        Fitted(DenseWeights(coef.T, intercept), rule, options, Report(history=[]))
    )
    for name, value in attributes.items():
        assert hasattr(model, name)
        setattr(model, name, value)
    return model


def trainer_of(X, y, options, **settings):
    return Trainer(LocalSet(X, y, None, options.n_jobs), options, **settings)
