"""The sequence of a fit, whoever asks for it."""

from collections.abc import Sequence
from typing import Any

from .._prediction.fitted import Fitted
from .._problem.options import Options
from .calibration import Calibrator
from .out_of_fold import OutOfFoldScores
from .search import choose_C
from .trainer import Trainer
from .warm_start import check_init


def train(
    trainer: Trainer[Any],
    settings: Sequence[Options],
    init: Fitted | None = None,
    out_of_fold: Sequence[Sequence[OutOfFoldScores]] | None = None,
) -> list[Fitted]:
    """Fit the settings in turn, each from the last, and do what else the options ask.

    With each setting's `out_of_fold` scores, as a search gathers them, calibration fits no folds.
    """
    if init is not None:
        check_init(init, trainer.data, trainer.columns)
    if settings and settings[0].chooses_C:
        settings, out_of_fold = zip(
            *(choose_C(trainer, setting) for setting in settings), strict=True
        )
    calibrator = Calibrator(trainer) if trainer.options.needs_folds and settings else None
    footprint = trainer.footprint(
        len(settings), has_init=init is not None, is_path=len(settings) > 1
    )
    if calibrator is not None and out_of_fold is None:
        calibrator.check_memory(len(settings))
    fits: list[Fitted] = []
    for setting in settings:
        fits.append(trainer.fit(setting, footprint, None if fits else init))
    if len(fits) == 1:
        fits = [trainer.with_duals(fits[0])]
    trainer.release()
    if calibrator is None:
        return fits
    by_setting = calibrator.cross_validate(settings) if out_of_fold is None else out_of_fold
    return [calibrator.calibrate(*pair) for pair in zip(fits, by_setting, strict=True)]
