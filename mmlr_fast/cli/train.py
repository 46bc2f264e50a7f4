"""``mmlr train``: from a file to a saved model."""

import argparse
import contextlib
import os
import sys
from typing import Any, TextIO

import numpy as np

from .._prediction.fitted import Fitted
from .._problem.options import N_FOLDS
from .._reporting import checked_init, train_with_progress, warn_about
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from .._types import Floats
from .._wording import Message
from ..formats.compression import open_output
from ..formats.liblinear_model import check_calibration, check_labels
from ..formats.libsvm import FirstLineError
from ..formats.models import write_model
from ..loading import load
from ..text._job import TextJob
from . import texts, validation
from .console import check_replaceable, is_standard_output, shows_progress, warn
from .recipe import Recipe, text_options
from .rows import TrainingRows, read_training_rows
from .suspects import SuspectsTable


def run(arguments: argparse.Namespace) -> None:
    job = _OnText(arguments) if texts.holds_text(arguments) else _OnMatrix(arguments)
    if arguments.n_validation_folds is not None or arguments.searches_C:
        validation.check_arguments(arguments)
        validation.run(arguments, *job.for_validation(sys.stdout))
        return

    path = arguments.model or os.path.basename(os.path.abspath(arguments.data)) + ".model"
    check_replaceable(path, arguments.data, arguments.sample_weight, with_model=True)
    outputs = [path]
    if arguments.suspects is not None:
        inputs = arguments.data, arguments.sample_weight, arguments.init
        check_replaceable(arguments.suspects, *inputs, with_model=False)
        if os.path.realpath(arguments.suspects) == os.path.realpath(path):
            raise ValueError(f"--suspects and the model would both be written to {path}")
        outputs.append(arguments.suspects)
    with contextlib.ExitStack() as stack:
        file, *tables = files = [stack.enter_context(open_output(each)) for each in outputs]
        summary_stream = sys.stderr if any(map(is_standard_output, files)) else sys.stdout
        fitted = job.train(summary_stream)
        warn_about([fitted])
        write_model(fitted, file, job.format)
        if isinstance(job, _OnText) and job.suspects is not None:
            job.suspects.write(fitted.validation, *tables)
    if fitted.zero_based and job.format == "liblinear":
        warn(f"{arguments.data} counts from index 0, which LIBLINEAR's own tools do not")
    if not arguments.quiet:
        if arguments.C == "auto":
            print(f"Best C = {fitted.options.C:g}", file=summary_stream)
        print(job.summary(fitted), file=summary_stream)
        if (least := fitted.rule.min_probability) is not None:
            print(f"answers need a probability of {least:.4g}", file=summary_stream)
        if fitted.validation is not None:
            print(fitted.validation.summary(), file=summary_stream)


class _OnMatrix:
    def __init__(self, arguments: argparse.Namespace) -> None:
        texts.refuse_flags(
            arguments,
            [*texts.READING, *texts.VECTORISING, "max_bytes", "suspects"],
            f"{arguments.data} is read as LIBSVM data; see --input-format",
        )
        self._arguments, self._recipe = arguments, Recipe.from_arguments(arguments)
        self.format = arguments.format or ("mmlr" if self._recipe.solver is None else "liblinear")

    def for_validation(self, summary_stream: TextIO) -> tuple[Recipe, Trainer[LocalSet]]:
        X, y, _ = self._read_rows()
        return self._recipe, self._recipe.trainer(X, y, _read_weights(self._arguments))

    def train(self, summary_stream: TextIO) -> Fitted:
        arguments, recipe = self._arguments, self._recipe
        init, sample_weight = _read_init(arguments), _read_weights(arguments)
        X, y, is_zero_based = self._read_rows()
        if self.format == "liblinear":
            check_labels(np.unique(y) if y.ndim == 1 else np.empty(0), is_multilabel=y.ndim > 1)
        trainer = recipe.trainer(X, y, sample_weight)
        if self.format == "liblinear" and recipe.options.calibrate:
            check_calibration(len(trainer.data.targets.classes))
        options = trainer.options
        setting = options if options.chooses_C else recipe.options_at(float(options.C), trainer)
        verbose = shows_progress(arguments.quiet)
        (fitted,) = train_with_progress(trainer, [setting], checked_init(init), verbose=verbose)
        return recipe.described(fitted, trainer)._replace(zero_based=is_zero_based)

    def summary(self, fitted: Fitted) -> str:
        report = fitted.report
        return (
            f"optimization finished, #iter = {report.n_iter}\n"
            f"Primal objective = {report.objective:g}, relative gap <= {report.duality_gap:.2g}"
        )

    def _read_rows(self) -> TrainingRows:
        arguments = self._arguments
        try:
            return read_training_rows(
                arguments.data, arguments.zero_based, arguments.multilabel, arguments.n_jobs
            )
        except FirstLineError as error:
            if arguments.input_format:
                raise
            advice = ". If the file holds text, give its --input-format"
            raise ValueError(Message(error, advice)) from error


class _OnText:
    format = "mmlr"

    def __init__(self, arguments: argparse.Namespace) -> None:
        texts.refuse_flags(arguments, ["zero_based"], f"{arguments.data} is read as text")
        self._arguments, vectorizer = arguments, texts.vectorizer_of(arguments)
        self._source = texts.source_of(arguments, arguments.multilabel)
        options, init = text_options(arguments), _read_init(arguments)
        self.suspects = None if arguments.suspects is None else SuspectsTable()
        if self.suspects is not None:
            options.setdefault("folds", N_FOLDS)  # so that every row is judged
        self._job = TextJob(options, vectorizer, arguments.max_bytes, init)
        self._job.chooses_min_df = arguments.min_df is None
        self._job.verbose = shows_progress(arguments.quiet)

    def for_validation(self, summary_stream: TextIO) -> tuple[Recipe, Trainer[LocalSet]]:
        texts.refuse_flags(self._arguments, ["max_bytes"], "-v and -C save no model")
        self._read(summary_stream)
        return Recipe(self._job.options), self._job.trainer()

    def train(self, summary_stream: TextIO) -> Fitted:
        self._read(summary_stream)
        return self._job.run()

    def summary(self, fitted: Fitted) -> str:
        report, kind = fitted.report, "labels" if fitted.rule.is_multilabel else "classes"
        summary = (
            f"{self._n_texts:,} texts, {len(fitted.rule.classes):,} {kind}, "
            f"{fitted.weights.n_features:,} features, C = {fitted.options.C:g}\n"
            f"relative gap <= {report.history[-1].gap if report.history else 0:.2g} "
            f"after {report.n_iter} iterations"
        )
        if fitted.options.prune:
            n_weights = fitted.weights.stored_values.size
            summary += f", and <= {report.duality_gap:.2g} for the {n_weights:,} weights kept"
        return summary

    def _read(self, summary_stream: TextIO) -> None:
        """Stream the texts, so that threads split them while they are parsed."""
        labels: list[Any] = []
        sample_weight = _read_weights(self._arguments)
        with self._source.open() as file:
            self._job.layout = file.layout
            stream = file.texts(labels.append, needs_some=True)
            if self.suspects is not None:
                stream = self.suspects.noting(stream, file)
            self._job.read(stream, labels, sample_weight)
        self._n_texts = len(labels)
        if not self._arguments.quiet:
            print(f"Read {file.describe()}", file=summary_stream, flush=True)


def _read_init(arguments: argparse.Namespace) -> Any:
    return None if arguments.init is None else load(arguments.init)


def _read_weights(arguments: argparse.Namespace) -> Floats | None:
    if (path := arguments.sample_weight) is None:
        return None
    try:
        return np.loadtxt(path, ndmin=1, encoding="utf-8-sig")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
