"""``solver="auto"`` ends at the optimum if either of its methods can get there."""

import numpy as np
import pytest
from problems import counts, every_form, fit_and_verify

import mmlr_fast
from mmlr_fast._solvers import auto
from mmlr_fast._solvers.dual.cd import CoordinateAscent
from mmlr_fast._solvers.primal.newton import Newton


@pytest.fixture
def early_turn(monkeypatch):
    """Make ascent give way after two passes, and both methods' turns short."""
    run = CoordinateAscent.run

    def hasty(self, n_passes=2, most_work_left=None):
        return run(self, n_passes)

    monkeypatch.setattr(CoordinateAscent, "run", hasty)
    monkeypatch.setattr(auto, "_FIRST_TURN", 0.02)


def methods_of(model):
    names = [step.solver for step in model.history_]
    return [name for name, last in zip(names, ["", *names], strict=False) if name != last]


@every_form
@pytest.mark.usefixtures("early_turn")
def test_the_methods_resume_where_they_stopped(loss, n_classes, multi_class):
    X, y = counts(100, 12, n_classes, length=40)
    model = fit_and_verify(X, y, loss=loss, multi_class=multi_class, tol=1e-8)
    assert methods_of(model)[:4] == ["cd", "newton", "cd", "newton"]


@every_form
@pytest.mark.usefixtures("early_turn")
def test_ascent_finishes_what_newton_cannot(loss, n_classes, multi_class, monkeypatch):
    monkeypatch.setattr(Newton, "_find_direction", lambda self: self._point.layout.zeros())
    model = fit_and_verify(*counts(100, 12, n_classes), loss=loss, multi_class=multi_class)
    assert methods_of(model)[:3] == ["cd", "newton", "cd"]


@pytest.mark.slow
def test_an_objective_that_falls_from_far_above_is_progress():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 17
    X = rng.poisson(np.exp(rng.normal(size=(17, 15)))[y]) * (rng.random((120, 15)) < 0.5)
    model = mmlr_fast.fit(X, y, loss="hinge", C=1000, fit_intercept=False, solver="newton")
    assert model.converged_
    assert sum(step.is_proven and step.gap > 0.7 for step in model.history_) > Newton.patience
