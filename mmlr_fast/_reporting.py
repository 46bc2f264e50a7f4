"""The public edge of a fit, which shows its progress and warns. Nothing below does either."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from ._problem.options import Options
from ._solvers.monitor import OnProgress, Progress
from ._training.evidence import Evidence
from ._training.sequence import train
from ._training.trainer import Trainer
from .model import Model


class ConvergenceWarning(UserWarning):
    """A fit stopped before its proven duality gap reached ``tol``."""


def train_models(
    trainer: Trainer[Any],
    settings: Sequence[Options],
    init: Model | None = None,
    *,
    evidence: Sequence[Sequence[Evidence]] | None = None,
    shows_progress: bool = False,
    category: type[Warning] = ConvergenceWarning,
) -> list[Model]:
    """Run `train` for a public function, to whose caller any warning points."""
    if not (init is None or isinstance(init, Model)):
        raise ValueError(f"init must be a Model or None, not a {type(init).__name__}")
    with _progress_bar(shows_progress or trainer.options.verbose) as on_progress:
        fits = train(trainer, settings, init._fitted if init else None, on_progress, evidence)
    models = [Model(fitted) for fitted in fits]
    for model in models:
        _warn_if_short(model, category)
    return models


def _warn_if_short(model: Model, category: type[Warning]) -> None:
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
        stacklevel=4,
    )


@contextlib.contextmanager
def _progress_bar(is_shown: bool) -> Iterator[OnProgress | None]:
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
