"""Optima against LIBLINEAR's and scikit-learn's, which also vouch for the reference."""

import numpy as np
import pytest
import scipy.sparse
from liblinear import liblinearutil
from numpy.testing import assert_allclose
from problems import documents, fit_and_verify, problem_of, uneven_weights
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC


@pytest.mark.parametrize(
    ("solver_type", "loss", "multi_class"),
    [
        (0, "logistic", "ovr"),
        (1, "squared_hinge", "ovr"),
        (2, "squared_hinge", "ovr"),
        (3, "hinge", "ovr"),
        (4, "hinge", "crammer_singer"),
        (7, "logistic", "ovr"),
    ],
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_liblinear_finds_the_same_weights(solver_type, loss, multi_class, n_classes):
    X, y = documents(150, 40, n_classes)
    flags = f"-s {solver_type} -c 0.5 -e 1e-7 -q"
    peer = liblinearutil.train(y, scipy.sparse.csr_matrix(X), flags)
    n_columns = 1 if n_classes == 2 and solver_type != 4 else n_classes
    coef = np.array(peer.w[: X.shape[1] * n_columns]).reshape(-1, n_columns).T
    labels, C = peer.get_labels(), 0.5
    if n_columns > 1:
        coef = coef[np.argsort(labels)]
    elif labels[0] == 0:  # LIBLINEAR's positive class is its first
        coef = -coef
    if n_columns == 2:  # joint training of two classes is the binary problem at twice the C
        coef, C = coef[1:] - coef[:1], 2 * C
    options = {"loss": loss, "multi_class": multi_class, "C": C, "fit_intercept": False}
    model = fit_and_verify(X, y, tol=1e-10, **options)
    assert_allclose(model.coef_, coef, atol=1e-3)
    assert model.objective_ <= problem_of(X, y, **options).objectives(coef).sum() * (1 + 1e-10)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
def test_logistic_regression_finds_the_same_model(n_classes, class_weight):
    X, y = documents(150, 20, n_classes)
    weights, options = uneven_weights(len(y)), {"C": 3.0, "class_weight": class_weight}
    if class_weight == "balanced":  # by weight, as scikit-learn does only from 1.7 on
        class_weight = dict(enumerate(weights.sum() / n_classes / np.bincount(y, weights)))
    peer = LogisticRegression(solver="newton-cg", tol=1e-10, C=3.0, class_weight=class_weight)
    peer.fit(X, y, weights)
    model = fit_and_verify(X, y, loss="logistic", sample_weight=weights, tol=1e-11, **options)
    assert_allclose(model.coef_, peer.coef_, atol=1e-4)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-4)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)


def test_libsvm_finds_the_same_free_intercept():
    X, y = documents(150, 20)
    peer = SVC(kernel="linear", C=2.0, tol=1e-9).fit(X.toarray(), y)
    model = fit_and_verify(X, y, loss="hinge", C=2.0, tol=1e-10)
    assert_allclose(model.coef_, peer.coef_, atol=1e-3)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-3)


def test_linear_svc_finds_the_same_weights_under_sample_weights():
    X, y = documents(150, 20, 3)
    weights = uneven_weights(len(y))
    peer = LinearSVC(fit_intercept=False, dual=False, tol=1e-9).fit(X.toarray(), y, weights)
    model = fit_and_verify(
        X, y, loss="squared_hinge", fit_intercept=False, sample_weight=weights, tol=1e-11
    )
    assert_allclose(model.coef_, peer.coef_, atol=1e-4)
