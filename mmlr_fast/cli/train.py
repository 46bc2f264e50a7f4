"""``mmlr train``: from a file to a saved model."""

import argparse
import os
import sys

import numpy as np

from .._reporting import train_models
from .._types import Floats
from ..formats.liblinear_model import check_calibration, check_labels
from ..formats.models import write_model
from ..model import Model, load
from . import validation
from .console import is_standard_output, open_output, shows_progress, warn
from .recipe import Recipe
from .rows import TrainingRows, read_training_rows


def run(arguments: argparse.Namespace) -> None:
    recipe = Recipe.from_arguments(arguments)
    if arguments.folds is not None or arguments.searches_C:
        validation.check_arguments(arguments)
        rows = _read_rows(arguments)
        trainer = recipe.trainer(rows.X, rows.y, _read_weights(arguments.sample_weight))
        validation.run(arguments, recipe, trainer)
        return

    path = arguments.model or os.path.basename(os.path.abspath(arguments.data)) + ".model"
    format = arguments.format or ("mmlr" if recipe.solver is None else "liblinear")
    with open_output(path, arguments.data, arguments.sample_weight) as file:
        model = _train(arguments, recipe, format)
        write_model(model._fitted, file, format)
        summary_stream = sys.stderr if is_standard_output(file) else sys.stdout
    if model.zero_based and format == "liblinear":
        warn(f"{arguments.data} counts from index 0, which LIBLINEAR's own tools do not")
    if not arguments.quiet:
        if recipe.options.chooses_C:
            print(f"Best C = {model.options.C:g}", file=summary_stream)
        print(
            f"optimization finished, #iter = {model.n_iter_}\n"
            f"Primal objective = {model.objective_:g}, relative gap <= {model.duality_gap_:.2g}",
            file=summary_stream,
        )


def _train(arguments: argparse.Namespace, recipe: Recipe, format: str) -> Model:
    init = None if arguments.init is None else load(arguments.init)
    sample_weight = _read_weights(arguments.sample_weight)
    X, y, is_zero_based = _read_rows(arguments)
    if format == "liblinear":
        check_labels(np.unique(y) if y.ndim == 1 else np.empty(0), is_multilabel=y.ndim > 1)
    trainer = recipe.trainer(X, y, sample_weight)
    if format == "liblinear" and recipe.options.calibrate:
        check_calibration(len(trainer.data.targets.classes))
    options = trainer.options
    setting = options if options.chooses_C else recipe.options_at(float(options.C), trainer)
    (model,) = train_models(trainer, [setting], init, verbose=shows_progress(arguments.quiet))
    if recipe.solver is not None:
        recipe.describe_as_liblinear(model, trainer)
    model.zero_based = is_zero_based
    return model


def _read_rows(arguments: argparse.Namespace) -> TrainingRows:
    return read_training_rows(
        arguments.data, arguments.zero_based, arguments.multilabel, arguments.n_jobs
    )


def _read_weights(path: str | None) -> Floats | None:
    if path is None:
        return None
    try:
        return np.loadtxt(path, ndmin=1, encoding="utf-8-sig")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
