"""The bound on rounding that lets a certificate skip the duals' weights."""

import numpy as np
import pytest
from problems import documents, every_form

import mmlr_fast
from mmlr_fast._solvers.dual.ascent import Ascent

pytestmark = pytest.mark.slow


def row_multiples(shard):
    data, n_columns = shard.data, shard.data.n_columns
    duals = shard.duals[:, :n_columns].astype(np.longdouble)
    is_own = data.labels[:, None] == np.arange(n_columns)
    signs = -1 if shard.loss.is_joint else np.where(is_own, 1, -1)
    return shard.C * signs * duals


@every_form
@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("tol", [1e-4, 1e-7], ids=["float32", "float64"])
def test_the_bound_covers_the_true_drift(monkeypatch, loss, n_classes, multi_class, n_jobs, tol):
    X, y = documents(12_000, 40, n_classes, length=30)
    order = np.argsort(y, kind="stable")  # sorted classes make the partial sums large
    X, y = X[order], y[order]
    dense, sweep, shares = X.toarray().T.astype(np.longdouble), Ascent.sweep, []

    def checked_sweep(ascent, seed):
        work = sweep(ascent, seed)
        bound = ascent.distance_bound(np.inf)
        multiples = row_multiples(ascent._rows)
        lost_pull = ascent._intercept.signed_mass[: multiples.shape[1]] - multiples.sum(axis=0)
        assert (np.abs(lost_pull) < 1e-5 * np.abs(multiples).sum(axis=0)).all()
        if bound is not None:
            exact = dense @ multiples
            drift = np.sqrt(((ascent.weights[:-1, : exact.shape[1]] - exact) ** 2).sum(axis=0))
            shares.append((drift / bound[: exact.shape[1]]).max())
        return work

    monkeypatch.setattr(Ascent, "sweep", checked_sweep)
    options = {"loss": loss, "multi_class": multi_class, "n_jobs": n_jobs, "tol": tol}
    with pytest.warns(mmlr_fast.ConvergenceWarning):
        mmlr_fast.fit_path(X, y, Cs=[0.1, 0.2, 0.4], solver="cd", max_iter=2, **options)
    assert len(shares) >= 3
    assert max(shares) < 1
