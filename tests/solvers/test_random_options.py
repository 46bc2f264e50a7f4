"""Seeded combinations of options, against the reference, under each kernel variant.

The padding of the weights depends on the classes, the precision and the variant together, so a
fault in it shows only for some triples. Every count of classes is therefore tried.
"""

import functools
import random

import pytest
from problems import LOSSES, assert_honest, documents, problem_of, stored_as, uneven_weights

import mmlr_fast

pytestmark = pytest.mark.slow


def draw_options(rng, n_rows, n_classes):
    loss = rng.choice(LOSSES)
    l1_ratio = 0 if loss == "hinge" else rng.choice([0, 0, 0, 0.5, 1])
    return {
        "loss": loss,
        "l1_ratio": l1_ratio,
        "C": rng.choice([3, 10] if l1_ratio else [0.1, 1, 10]),
        "multi_class": rng.choice(["auto", "auto", "ovr"]),
        "solver": rng.choice(["auto", "auto", "auto", "newton", "auto" if l1_ratio else "gd"]),
        "fit_intercept": rng.random() < 0.7,
        "sample_weight": rng.choice([None, uneven_weights(n_rows) + 0.01]),
        "class_weight": rng.choice([None, "balanced", {n_classes - 1: 3}]),
        "tol": rng.choice([1e-2, 1e-4, 1e-4, 1e-7]),
        "prune": rng.choice([0, 1e-12, 0.02, "auto"]),
        "n_jobs": rng.choice([1, 2, 3]),
        "random_state": rng.randrange(100),
    }


@functools.cache
def drawn(n_classes, seed):
    rng = random.Random(100 * n_classes + seed)
    X, y = documents(30 + 2 * n_classes, rng.randint(4, 9), n_classes, length=20, seed=seed)
    X = stored_as(X, rng.choice(["float32", "float64"]), rng.choice(["int32", "int64"]))
    options = draw_options(rng, len(y), n_classes)
    problem = problem_of(X, y, **options)
    return X.toarray() if rng.random() < 0.3 else X, y, options, problem, problem.solve()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("n_classes", range(2, 41))
@pytest.mark.usefixtures("variant")
def test_the_objective_and_the_gap_are_true(n_classes, seed):
    X, y, options, problem, optimum = drawn(n_classes, seed)
    model = mmlr_fast.fit(X, y, **options)
    assert model.converged_, options
    assert_honest(model, problem, optimum)


@pytest.mark.parametrize("loss", ["mmlr", "hinge"])
@pytest.mark.parametrize("n_classes", range(2, 41))
@pytest.mark.usefixtures("variant")
def test_pruning_measures_the_weights_that_it_keeps(n_classes, loss):
    """A solve in float64 keeps float32 weights, and one in float32 is measured in float64."""
    X, y = documents(3 * n_classes, 300, n_classes, length=40)
    for tol in 1e-2, 1e-6:
        model = mmlr_fast.fit(X, y, loss=loss, prune=1e-12, tol=tol, n_jobs=1)
        reached = problem_of(X, y, loss=loss).objectives(model.coef_.toarray(), model.intercept_)
        assert model.objective_ == pytest.approx(reached.sum(), rel=1e-10)
