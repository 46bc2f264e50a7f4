"""``mmlr predict``: a line for each row, as LIBLINEAR writes them, in bounded memory."""

import argparse
import sys
from contextlib import closing
from itertools import pairwise
from typing import Any

import numpy as np

from .._checks.targets import Targets
from .._prediction.accuracy import are_right
from .._types import Array
from ..formats.models import read_model
from ..model import Model
from .console import open_output, spell_label
from .rows import batches_for


def run(arguments: argparse.Namespace) -> None:
    fitted, format = read_model(arguments.model)
    model = Model(fitted)
    zero_based = model.zero_based if arguments.zero_based is None else arguments.zero_based
    if zero_based is None and format == "mmlr":
        raise ValueError(
            f"{arguments.model} was saved from Python, and does not record where indices start. "
            f"Pass --zero-based if index 0 of {arguments.data} is its first column, as "
            "scikit-learn writes, or --one-based if index 1 is, as write_libsvm and LIBSVM do"
        )
    order = np.arange(len(model.classes_)) if model.label_order is None else model.label_order
    names = {label: spell_label(label) for label in model.classes_[order].tolist()}
    if arguments.adds_probabilities and not model.has_probabilities:
        raise ValueError(
            "-b 1 needs probabilities, and this model has only margins: train with -s 0, "
            "--loss logistic or --calibrate"
        )
    n_right = n_rows = 0
    with (
        open_output(arguments.output, arguments.data, arguments.model) as file,
        closing(batches_for(model, arguments.data, zero_based)) as batches,
    ):
        if arguments.adds_probabilities:
            file.write(f"labels {' '.join(names.values())}\n".encode())
        for X, y, _, unlabelled in batches:
            answers = fitted.answers(*model._admit(X))
            lines = _spell_predictions(answers, names)
            if arguments.adds_probabilities:
                form = "%s" + " %g" * len(order)
                rows = model.predict_proba(X)[:, order].tolist()
                lines = [form % (line, *row) for line, row in zip(lines, rows, strict=True)]
            file.write("\n".join([*lines, ""]).encode())
            n_right += int(np.delete(_are_right(answers, y), unlabelled).sum())
            n_rows += len(lines) - len(unlabelled)
    # A LIBSVM file's labels are numbers, so they cannot be held against labels of text.
    if (
        not arguments.quiet
        and n_rows
        and (model.is_multilabel or model.classes_.dtype.kind in "biuf")
    ):
        sys.stdout.write(f"Accuracy = {100 * n_right / n_rows:g}% ({n_right}/{n_rows})\n")


def _spell_predictions(answers: Targets, names: dict[Any, str]) -> list[str]:
    labels = answers.classes.take(answers.labels).tolist()
    if answers.label_starts is None:
        return [names[label] for label in labels]
    tags = [repr(name) if "," in name else name for name in map(names.__getitem__, labels)]
    return [",".join(tags[start:stop]) for start, stop in pairwise(answers.label_starts.tolist())]


def _are_right(answers: Targets, y: Any) -> Array:
    if answers.label_starts is None:
        is_numeric = answers.classes.dtype.kind in "biuf"
        return answers.as_given() == y if is_numeric else np.zeros(len(y), np.bool_)
    # A file's labels are the model's columns, whatever their names.
    numbers, labels = np.unique(y.indices, return_inverse=True)
    truth = Targets(numbers, labels, y.indptr, has_tags=True)
    return are_right(answers._replace(classes=np.arange(len(answers.classes))), truth)
