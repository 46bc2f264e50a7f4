"""``mmlr train -v`` and ``-C``: cross-validation, reported in LIBLINEAR's words."""

import argparse
import math

import numpy as np

from .._problem.options import Options
from .._training.calibration import validate
from .._training.folds import stratified_folds
from .._training.grids import first_power_of_two
from .._training.held_out import HeldOut
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from .._types import Floats
from .console import flag_of, shows_progress, warn
from .recipe import Recipe

_DEFAULT_FOLDS = 5
_LARGEST_C = 1024.0


def check_arguments(arguments: argparse.Namespace) -> None:
    if (n_folds := arguments.n_validation_folds) is not None and n_folds < 2:
        raise ValueError(f"-v is {n_folds}, but cross-validation needs at least 2 folds")
    for name in "init", "folds", "min_precision", "suspects":
        if getattr(arguments, name) is not None:
            raise ValueError(f"{flag_of(name)} cannot go with -v or -C")
    if arguments.C == "auto":
        raise ValueError("-c auto cannot go with -v or -C; it chooses C and saves the model")


def run(arguments: argparse.Namespace, recipe: Recipe, trainer: Trainer[LocalSet]) -> None:
    n_folds, n_rows = arguments.n_validation_folds or _DEFAULT_FOLDS, trainer.data.stored.shape[0]
    if n_folds > n_rows:
        warn(f"there are more folds than rows, so each of the {n_rows} rows is a fold")
    Cs = [float(recipe.options.C)]
    if arguments.searches_C:
        Cs = _doublings(arguments.C or first_power_of_two(trainer, recipe.bias or 0))
    settings = [recipe.options_at(C, trainer) for C in Cs]
    percents = 100 * _accuracies(trainer, settings, min(n_folds, n_rows), arguments.quiet)
    if not arguments.searches_C:
        print(f"Cross Validation Accuracy = {percents[0]:g}%")
        return
    if not arguments.quiet:
        for C, percent in zip(Cs, percents, strict=True):
            print(f"log2c={math.log2(C):7.2f}\trate={percent:g}")
    best = int(percents.argmax())
    print(f"Best C = {Cs[best]:g}  CV accuracy = {percents[best]:g}%")


def _doublings(first: float) -> list[float]:
    if first > _LARGEST_C:
        warn(
            f"the search would start at C = {first:g}, but -C stops at {_LARGEST_C:g}: scale the "
            "features up, or try each larger C with -v and -c"
        )
        return [_LARGEST_C]
    return [first * 2.0**step for step in range(int(math.log2(_LARGEST_C / first)) + 1)]


def _accuracies(
    trainer: Trainer[LocalSet], settings: list[Options], n_folds: int, is_quiet: bool
) -> Floats:
    """Return the share of rows, by weight, that each setting predicts right when held out."""
    from tqdm import tqdm  # imported late, since a plain training run has no use for it

    targets, weights = trainer.data.targets, trainer.data.sample_weight
    seed = trainer.options.random_state
    folds = stratified_folds(targets, n_folds, seed, wordings=trainer.data.wordings)

    def judge(held_out: HeldOut) -> tuple[float, bool]:
        bar.update()
        right = weights[held_out.rows][held_out.are_right(targets)].sum()
        return float(right), not held_out.fitted.report.converged

    is_hidden = not shows_progress(is_quiet)
    with tqdm(total=n_folds * len(settings), unit=" fits", disable=is_hidden) as bar:
        right, short = np.sum(validate(trainer, folds, settings, judge), axis=0).T
    if short.any():
        warn(f"{short.sum():g} of the fits stopped before their gap reached {settings[0].tol:g}")
    accuracies: Floats = right / weights.sum()
    return accuracies
