"""The public edge of a fit, which shows its progress and warns. Nothing below does either."""

import warnings
from collections.abc import Sequence
from typing import Any

from ._problem.options import Options
from ._progress import progress_bar
from ._training.evidence import Evidence
from ._training.sequence import train
from ._training.trainer import Trainer
from ._wording import brief
from .model import Model


class ConvergenceWarning(UserWarning):
    """A fit stopped before its proven duality gap reached ``tol``."""


def train_models(
    trainer: Trainer[Any],
    settings: Sequence[Options],
    init: Model | None = None,
    *,
    evidence: Sequence[Sequence[Evidence]] | None = None,
    verbose: bool | None = None,
    category: type[Warning] = ConvergenceWarning,
) -> list[Model]:
    """Run `train` for a public function, to whose caller any warning points.

    `verbose` takes the place of that option, and is not kept with the models.
    """
    if not (init is None or isinstance(init, Model)):
        raise ValueError(f"init must be a Model or None, not a {type(init).__name__}")
    with progress_bar(trainer.options.verbose if verbose is None else verbose) as watcher:
        trainer.watcher = watcher
        fits = train(trainer, settings, init._fitted if init else None, evidence)
    models = [Model(fitted) for fitted in fits]
    for model in models:
        _warn_if_short(model, category)
        prune, is_empty = model.options.prune, not model._fitted.weights.stored_values.size
        if prune and prune != "auto" and model.n_iter_ and is_empty:
            warnings.warn(f"prune={prune:g} dropped every weight: lower it.", stacklevel=3)
    return models


def _warn_if_short(model: Model, category: type[Warning]) -> None:
    if model.converged_:
        return
    options = model.options  # the gap is the solve's, which pruning does not change
    if options.max_iter is not None and model.n_iter_ >= options.max_iter:
        advice = f"It reached max_iter={options.max_iter}: raise that, or leave it as None"
    elif options.solver != "auto":
        advice = f"solver={options.solver!r} stopped making progress: use solver='auto'"
    else:
        advice = "Progress stopped: rescale the features, lower C or gamma, or raise tol"
    short = model.classes_[list(model._fitted.report.short_columns)]
    which = ""
    if len(short):
        which = f" for {len(short):,} of {len(model.classes_):,} labels, {brief(short)}"
    warnings.warn(
        f"The fit stopped at a relative duality gap of {model.history_[-1].gap:.3g}, above "
        f"tol={options.tol:g}{which}. {advice}.",
        category,
        stacklevel=4,
    )
