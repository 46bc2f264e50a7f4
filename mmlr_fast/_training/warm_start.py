"""An earlier model as the start of a fit."""

import numpy as np

from .._prediction.fitted import Duals, Fitted
from .._prediction.weights import Weights, as_slice
from .._rows.interface import Rows
from .._solvers.problem import Problem, Start
from .._types import Array, Floats
from .._wording import brief
from .columns import CERTAIN, Columns
from .features import UsedFeatures
from .origin import Origin
from .training_set import TrainingSet

# A model keeps its duals, for a later `init`, if they are no larger than this or than it.
_KEPT_DUAL_BYTES = 1 << 24


def check_init(init: Fitted, data: TrainingSet, columns: Columns) -> None:
    had, needed = init.rule.classes.tolist(), columns.classes.tolist()
    if had != needed:
        lacking = sorted(set(needed) - set(had))
        difference = f"lacks {brief(lacking)}" if lacking else f"has {brief(had)}"
        raise ValueError(f"init must have this fit's {len(needed):,} classes, but it {difference}")
    found, shape = init.weights.shape, (columns.n_model_columns, data.n_features)
    if found != shape:
        raise ValueError(f"init has weights of shape {found}, but this fit needs {shape}")
    init.check_feature_names(data.feature_names)


def start_from(
    init: Fitted, problem: Problem[Rows], columns: Columns, features: UsedFeatures, origin: Origin
) -> Start:
    """Give the rows the model's duals too, if it has kept those of the same rows and loss."""
    table = solved_table(init.weights, columns, features, np.arange(columns.n_solved))
    old_loss = init.options.loss_function(init.rule.is_joint and columns.n_solved > 1)
    is_same_loss = old_loss.with_gamma(problem.loss.gamma) == problem.loss
    if init.duals is not None and is_same_loss and problem.rows.adopt_duals(init.duals.of_rows):
        return Start(origin.to_solved(table), init.duals.C)
    return Start(origin.to_solved(table), None)


def with_duals(fitted: Fitted, rows: Rows, dual_C: float | None) -> Fitted:
    needs_none = fitted.options.prune or fitted.options.l1_ratio  # it resumes from the weights
    duals = None if needs_none else rows.export_duals()
    most_bytes = max(_KEPT_DUAL_BYTES, fitted.weights.stored_values.nbytes)
    if duals is None or duals.values.nbytes > most_bytes:
        return fitted
    return fitted._replace(duals=Duals(duals, dual_C))


def solved_table(weights: Weights, columns: Columns, features: UsedFeatures, some: Array) -> Floats:
    """Give these solved columns of a model, which may have left out other classes, as a start."""
    signs = columns.pair_signs
    in_model = columns.live_model_columns[some if signs is None else [1]]
    chosen = weights.of_columns(as_slice(in_model))
    table = np.vstack([chosen.of_features(features.all_listed()), chosen.intercept], dtype=float)
    if not np.isfinite(table).all():
        raise ValueError("init has weights that are NaN or infinite")
    table[-1, np.abs(table[-1]) == CERTAIN] = 0
    return table if signs is None else table / signs[1]
