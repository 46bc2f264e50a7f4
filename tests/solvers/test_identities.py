"""What Rennie (2005) and Wang (2018) say of these models."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import LOSSES, documents, every_solver, fit_and_verify, problem_of

import mmlr_fast
from mmlr_fast._checks.matrix import as_csr, check_rows
from mmlr_fast._kernels.machine import Team
from mmlr_fast._problem.options import Options
from mmlr_fast._rows.data import TrainingData
from mmlr_fast._rows.shard import Shard
from mmlr_fast._solvers.problem import FREE, Problem
from mmlr_fast._solvers.solve import solve


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_generalised_logistic_is_logistic_regression_rescaled(n_classes):
    X, y = documents(n_classes=n_classes)
    plain = mmlr_fast.fit(X, y, loss="logistic", gamma=1, C=6.0, tol=1e-11)
    sharp = mmlr_fast.fit(X, y, loss="logistic", gamma=3, C=2.0, tol=1e-11)
    assert_allclose(3 * sharp.coef_, plain.coef_, atol=1e-4)
    assert_allclose(sharp.predict_proba(X), plain.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_mmlr_tends_to_the_hinge(n_classes):
    X, y = documents(n_classes=n_classes)
    hinge = problem_of(X, y, loss="hinge").solve()
    gammas = [1, 10, 100, 1000, 10_000]
    models = mmlr_fast.fit_path(X, y, gammas=gammas, tol=1e-9)
    for gamma, model in zip(gammas, models, strict=True):
        excess = model.objective_ - hinge.objectives[0]
        assert 0 < excess <= len(y) * math.log(n_classes) / gamma
    assert_allclose(models[-1].coef_, hinge.coef, atol=0.01)


@every_solver
@pytest.mark.parametrize("loss", LOSSES[:3])
def test_two_classes_jointly_give_the_binary_weights_at_twice_the_C(loss, solver):
    X, y = documents()
    binary = mmlr_fast.fit(X, y, loss=loss, C=2.0, tol=1e-10)
    joint = solve_jointly(X, y, Options(loss=loss, C=1.0, solver=solver, tol=1e-9))
    assert joint.objective == pytest.approx(binary.objective_ / 2, rel=1e-8)
    assert_allclose(joint.weights[:-1, 1] - joint.weights[:-1, 0], binary.coef_[0], atol=1e-3)


@pytest.mark.parametrize("loss", LOSSES[:3])
def test_joint_weights_sum_to_zero_over_the_classes(loss):
    model = fit_and_verify(*documents(n_classes=5), loss=loss, tol=1e-9)
    assert_allclose(model.coef_.sum(axis=0), 0, atol=1e-3)


def solve_jointly(X, y, options):
    """Go below `fit`, which always gives two classes one column."""
    team, ones, loss = Team(1), np.ones(2), options.loss_function(is_joint=True)
    matrix = check_rows(as_csr(X), team)
    data = TrainingData(matrix, y.astype(np.int32), None, np.ones(len(y)), ones, ones)
    problem = Problem(Shard(team, data, loss, options.C), loss, options.C, FREE)
    return solve(problem, options, None, None)
