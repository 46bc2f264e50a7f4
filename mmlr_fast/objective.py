"""The objective and its gradient, for other optimisers."""

import math
from typing import Any

import numpy as np

from ._checks.matrix import as_stored, check_rows, refuse_rows, with_adjacent_rows
from ._checks.tables import as_array, as_floats
from ._checks.targets import check_sample_weight, check_targets
from ._kernels.machine import Team
from ._machine.cpus import thread_count
from ._problem.options import Options
from ._rows.data import CheckedMatrix, TrainingData
from ._rows.layout import Layout
from ._rows.schedule import accumulators_that_pay, threads_that_pay
from ._types import Floats, Matrix

# Smoothed this sharply, a corner is itself to rounding, and the derivative is a subgradient.
_SHARP = 1e150


def objective_and_gradient(
    coef: Any,
    X: Matrix,
    y: Any,
    *,
    loss: str = "mmlr",
    C: float = 1.0,
    gamma: float | None = None,
    multi_class: str = "auto",
    sample_weight: Any = None,
) -> tuple[float, Floats]:
    """Return the objective of `fit` without an intercept, and its gradient in `coef`'s shape.

    `coef` is shaped like ``Model.coef_``, or flat, so this suits
    ``scipy.optimize.minimize(jac=True)``. For the hinge the gradient is a subgradient.
    """
    if isinstance(C, str):
        raise ValueError(f"C is {C!r}, but must be a number above 0")
    options = Options(loss=loss, C=C, gamma=gamma, multi_class=multi_class)
    stored = with_adjacent_rows(as_stored(X))
    n_rows, n_features = stored.shape
    targets = check_targets(y, n_rows)
    classes, labels, label_starts = targets[:3]
    costs = check_sample_weight(sample_weight, n_rows)
    if len(classes) < 2 or math.isinf(C):
        raise ValueError(f"2 or more classes and a finite C are needed, not {len(classes)} and {C}")
    n_columns = len(classes)
    if n_columns == 2 and not targets.is_multilabel:
        n_columns, labels = 1, labels - 1
    coef = as_floats(as_array(coef))
    if coef.shape not in ((n_columns, n_features), (n_columns * n_features,)):
        raise ValueError(f"coef has the shape {coef.shape}, not {(n_columns, n_features)} or flat")

    team = Team(thread_count(None, threads_that_pay(stored, n_columns)))
    function = options.loss_function(options.is_joint(len(classes), targets.is_multilabel))
    if function.has_corner:
        function = function.with_gamma(_SHARP)
    layout = Layout(team, n_features, n_columns, function.is_joint)
    weights = layout.empty()
    weights[:-1, :n_columns] = coef.reshape(n_columns, n_features).T
    weights[-1] = weights[:, n_columns:] = 0
    penalty = 0.5 * layout.inner(weights, weights).sum()
    if not costs.all():  # the pass checks only the rows that it reads
        check_rows(stored, team)
    ones = np.ones(n_columns)
    matrix = CheckedMatrix(stored, np.empty(0), has_duplicates=True)  # only `stored` is read
    data = TrainingData(matrix, labels, label_starts, costs, ones, ones)
    examples = layout.kernels.Examples(team, data, function, C, layout.width)
    sums = layout.empty((accumulators_that_pay(stored, team.size), *layout.shape))
    losses = layout.kernels.loss_and_dual_weights(examples, weights, sums)
    if losses is None or not np.isfinite(penalty + losses.sum()):
        refuse_rows(stored, team)
    layout.add_scaled(weights, weights, np.full(1, -1.0), sums[0])  # now the gradient
    value = penalty + layout.by_problem(losses).sum()
    return float(value), weights[:-1, :n_columns].T.reshape(coef.shape)
