"""Between solutions and models, and what the user is told about a fit."""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np

from .._problem.options import Options
from .._solvers.monitor import OnProgress, Progress
from .._solvers.solve import Solution
from .._types import Array, Floats
from .._wording import brief
from ..model import Model
from .columns import Columns


class ConvergenceWarning(UserWarning):
    """A fit stopped before its proven duality gap reached ``tol``."""


def build_model(
    weights: Floats,
    solution: Solution,
    columns: Columns,
    options: Options,
    feature_names: Array | None,
) -> Model:
    """Wrap the weights that `Columns.to_model` gave."""
    return Model(
        coef_=weights[:-1].T,
        intercept_=weights[-1].copy(),
        classes_=columns.classes,
        options=options,
        is_joint=columns.is_softmax,
        is_multilabel=columns.is_multilabel,
        feature_names_in_=feature_names,
        objective_=solution.objective,
        duality_gap_=solution.gap,
        converged_=solution.has_converged,
        n_iter_=solution.n_iter,
        solver_=solution.solver,
        history_=solution.history,
    )


def initial_weights(
    init: Model, columns: Columns, n_features: int, feature_names: Array | None
) -> Floats:
    """Check `init`, and return its weights in the solved columns."""
    if not isinstance(init, Model):
        raise ValueError(f"init must be a Model or None, not a {type(init).__name__}")
    shape = (columns.n_model_columns, n_features)
    had, needed = init.classes_.tolist(), columns.classes.tolist()
    if had != needed:
        lacking = sorted(set(needed) - set(had))
        difference = f"lacks {brief(lacking)}" if lacking else f"has {brief(had)}"
        raise ValueError(f"init must have this fit's {len(needed):,} classes, but it {difference}")
    if init.coef_.shape != shape:
        raise ValueError(
            f"init has weights of shape {init.coef_.shape}, but this fit needs {shape}"
        )
    init.check_feature_names(feature_names)
    weights = np.vstack([init.coef_.T, init.intercept_])
    if not np.isfinite(weights).all():
        raise ValueError("init has weights that are NaN or infinite")
    return columns.from_model(weights)


def warn_if_short(
    model: Model, category: type[Warning] = ConvergenceWarning, stacklevel: int = 3
) -> None:
    if model.converged_:
        return
    options = model.options
    if options.max_iter is not None and model.n_iter_ >= options.max_iter:
        advice = f"It reached max_iter={options.max_iter}: raise that, or leave it as None"
    elif options.solver != "auto":
        advice = f"solver={options.solver!r} stopped making progress: use solver='auto'"
    else:
        advice = "Progress stopped: rescale the features, lower C or gamma, or raise tol"
    warnings.warn(
        f"The fit stopped at a relative duality gap of {model.duality_gap_:.3g}, above "
        f"tol={options.tol:g}. {advice}.",
        category,
        stacklevel=stacklevel,
    )


@contextlib.contextmanager
def progress_bar(is_shown: bool) -> Iterator[OnProgress | None]:
    if not is_shown:
        yield None
        return
    from tqdm.auto import tqdm  # imported late, since it would double the package's import time

    with tqdm(desc="fit", unit=" iterations") as bar:

        def show(progress: Progress) -> None:
            relation = "<=" if progress.is_proven else "~"
            bar.set_postfix_str(f"{progress.solver}, gap {relation} {progress.gap:.2e}", False)
            bar.update(0 if progress.is_proven else 1)

        yield show
