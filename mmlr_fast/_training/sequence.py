"""The sequence of a fit, whoever asks for it."""

from collections.abc import Sequence
from typing import Any

from .._prediction.fitted import Fitted
from .._problem.options import Options
from .calibration import Calibrator
from .folds import Fold
from .search import choose_C
from .trainer import Trainer
from .warm_start import check_init


def train(
    trainer: Trainer[Any],
    settings: Sequence[Options],
    init: Fitted | None = None,
    folds: Sequence[Fold] | None = None,
) -> list[Fitted]:
    """Fit the settings in turn, each from the last, and do what else the options ask.

    Any `folds` take the place of the default ones.
    """
    if init is not None:
        check_init(init, trainer.data, trainer.columns)
    uses_folds = any(setting.uses_folds for setting in settings)
    settings = [choose_C(trainer, each) if each.chooses_C else each for each in settings]
    if not uses_folds:
        return _fit_in_turn(trainer, settings, init)
    calibrator = Calibrator(trainer)
    calibrator.check_memory(len(settings))
    findings = calibrator.cross_validate(settings, folds)
    fits = _fit_in_turn(trainer, settings, None if trainer.has_start else init)
    return [calibrator.calibrate(*pair) for pair in zip(fits, findings, strict=True)]


def _fit_in_turn(
    trainer: Trainer[Any], settings: Sequence[Options], init: Fitted | None
) -> list[Fitted]:
    footprint = trainer.footprint(
        len(settings), has_init=init is not None, is_path=len(settings) > 1
    )
    fits: list[Fitted] = []
    for setting in settings:
        fits.append(trainer.fit(setting, footprint, None if fits else init))
    if len(fits) == 1:
        fits = [trainer.with_duals(fits[0])]
    trainer.release()
    return fits
