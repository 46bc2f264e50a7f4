"""The public edge of a fit, which shows its progress and warns. Nothing below does either."""

import warnings
from collections.abc import Sequence
from typing import Any

from ._prediction.fitted import Fitted
from ._problem.options import Options
from ._progress import progress_bar
from ._training.folds import Fold
from ._training.sequence import train
from ._training.trainer import Trainer
from ._wording import Message, brief, option
from .model import Model, fitted_of


class ConvergenceWarning(UserWarning):
    """A fit stopped before its proven duality gap reached ``tol``."""


def train_models(
    trainer: Trainer[Any],
    settings: Sequence[Options],
    init: Model | None = None,
    *,
    folds: Sequence[Fold] | None = None,
    category: type[Warning] = ConvergenceWarning,
) -> list[Model]:
    """Run `train` for a public function, to whose caller any warning points."""
    fits = train_with_progress(trainer, settings, checked_init(init), folds)
    warn_about(fits, category, stacklevel=4)
    return list(map(Model, fits))


def train_with_progress(
    trainer: Trainer[Any],
    settings: Sequence[Options],
    init: Fitted | None,
    folds: Sequence[Fold] | None = None,
    verbose: bool | None = None,
) -> list[Fitted]:
    """`verbose` takes the place of that option, and is not kept with the models."""
    with progress_bar(trainer.options.verbose if verbose is None else verbose) as watcher:
        trainer.watcher = watcher
        return train(trainer, settings, init, folds)


def checked_init(init: object) -> Fitted | None:
    if not (init is None or isinstance(init, Model)):
        raise ValueError(f"init must be a Model or None, not a {type(init).__name__}")
    return None if init is None else fitted_of(init)


def warn_about(
    fits: Sequence[Fitted], category: type[Warning] = ConvergenceWarning, stacklevel: int = 3
) -> None:
    for fitted in fits:
        if not fitted.report.converged:
            warnings.warn(_describe_shortfall(fitted), category, stacklevel)
    # A path may well start with no weights.
    if fits and not any(fitted.weights.stored_values.any() for fitted in fits):
        warnings.warn(_describe_emptiness(fits[-1]), stacklevel=stacklevel)


def _describe_emptiness(fitted: Fitted) -> str:
    options = fitted.options
    if options.prune and options.prune != "auto" and fitted.report.n_iter:
        return Message(t"{option(prune=options.prune)} dropped every weight: lower it.")
    advice: object = "Check that the labels and the features vary between the rows"
    if options.l1_ratio:
        advice = t"With an L1 penalty, {option(C=options.C)} may be too small: raise it"
    return Message(t"Every weight is zero, so the model gives all rows the same answer. {advice}.")


def _describe_shortfall(fitted: Fitted) -> str:
    options, report, classes = fitted.options, fitted.report, fitted.rule.classes
    if options.max_iter is not None and report.n_iter >= options.max_iter:
        advice = t"It reached {option(max_iter=options.max_iter)}: raise that, or leave it out"
    elif options.solver != "auto":
        advice = (
            t"{option(solver=options.solver)} stopped making progress: use {option(solver='auto')}"
        )
    else:
        advice = t"Progress stopped: rescale the features, lower C or gamma, or raise tol"
    short = classes[list(report.short_columns)]
    which = f" for {len(short):,} of {len(classes):,} labels, {brief(short)}" if len(short) else ""
    gap = report.history[-1].gap  # the solve's, which pruning does not change
    return Message(
        t"The fit stopped at a relative duality gap of {gap:.3g}, above "
        t"{option(tol=options.tol)}{which}. {advice}."
    )
