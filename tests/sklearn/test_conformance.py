"""scikit-learn's own checks, with none expected to fail."""

from sklearn.base import clone
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from mmlr_fast.sklearn import MMLRClassifier, MMLRClassifierCV


@parametrize_with_checks(
    [
        MMLRClassifier(),
        MMLRClassifier(loss="logistic"),
        MMLRClassifier(l1_ratio=1),
        MMLRClassifierCV(Cs=[0.1, 1], cv=2),
    ]
)
def test_scikit_learns_checks(estimator, check):
    if "sample_weight_equivalence" in repr(check):  # it wants the optimum to rounding
        estimator = clone(estimator).set_params(solver="newton", tol=1e-15)
    check(estimator)


def test_column_names():
    check_dataframe_column_names_consistency("MMLRClassifier", MMLRClassifier(loss="logistic"))
