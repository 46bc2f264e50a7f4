"""``mmlr predict``: a line for each row, as LIBLINEAR writes them, in bounded memory."""

import argparse
import sys
from contextlib import closing
from typing import Any

import numpy as np

from .._types import Array
from ..formats.models import load
from .console import open_output, spell_label
from .rows import batches_for, shifted


def run(arguments: argparse.Namespace) -> None:
    model = load(arguments.model)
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
        closing(batches_for(model, arguments.data, arguments.zero_based)) as batches,
    ):
        if arguments.adds_probabilities:
            file.write(f"labels {' '.join(names.values())}\n".encode())
        for X, y in batches:
            predicted = model.predict(X)
            lines = _spell_predictions(predicted, names)
            if arguments.adds_probabilities:
                form = "%s" + " %g" * len(order)
                rows = model.predict_proba(X)[:, order].tolist()
                lines = [form % (line, *row) for line, row in zip(lines, rows, strict=True)]
            file.write("\n".join([*lines, ""]).encode())
            n_right += _count_right(predicted, y)
            n_rows += len(predicted)
    # A LIBSVM file's labels are numbers, so they cannot be held against labels of text.
    if not arguments.quiet and n_rows and model.classes_.dtype.kind in "biuf":
        sys.stdout.write(f"Accuracy = {100 * n_right / n_rows:g}% ({n_right}/{n_rows})\n")


def _spell_predictions(predicted: Array, names: dict[Any, str]) -> list[str]:
    if predicted.ndim == 1:
        return [names[label] for label in predicted.tolist()]
    return [",".join(map(str, np.flatnonzero(row))) for row in predicted]


def _count_right(predicted: Array, y: Any) -> int:
    if predicted.ndim == 1:
        return int(np.count_nonzero(predicted == y)) if predicted.dtype.kind in "biuf" else 0
    known = shifted(y, 0, predicted.shape[1])
    has_only_known = np.diff(known.indptr) == np.diff(y.indptr)
    return int(np.count_nonzero((predicted == known.toarray()).all(axis=1) & has_only_known))
