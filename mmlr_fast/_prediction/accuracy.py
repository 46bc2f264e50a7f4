"""Holds predictions against the truth."""

from typing import Any

import numpy as np

from .._checks.targets import Targets, check_sample_weight, check_targets
from .._types import Array
from .._wording import brief

_TEXT = {str, bytes}  # which equal no other type


def accuracy(
    answers: Targets, y: Any, sample_weight: Any, rows_name: str = "X", name: str = "y"
) -> float:
    """Give the share of rows, by weight, that are wholly right."""
    if (n_rows := answers.n_rows) == 0:
        raise ValueError(f"{rows_name} has no rows, so there is no accuracy")
    is_right = are_right(answers, check_targets(y, n_rows, rows_name, name))
    weights = check_sample_weight(sample_weight, n_rows)
    if not weights.any():
        raise ValueError("every row's weight is zero; at least one must be positive")
    return float(np.average(is_right, weights=weights))


def are_right(answers: Targets, truth: Targets) -> Array:
    """Say of each row whether its label, or its whole set of labels, is the true one."""
    _check_forms(answers, truth)
    if answers.label_starts is None or truth.label_starts is None:
        is_equal: Array = answers.as_given() == truth.as_given()
        return is_equal
    labels = truth.labels
    if truth.has_tags:  # of which some may be unknown to the model, or missing
        positions = {tag: position for position, tag in enumerate(answers.classes.tolist())}
        labels = np.array([positions.get(tag, -1) for tag in truth.classes.tolist()], int)[labels]
    n_true, rows = np.diff(truth.label_starts), truth.label_rows()
    n_found = np.bincount(rows[answers.has(rows, labels)], minlength=len(n_true))
    is_right: Array = (n_found == n_true) & (n_found == np.diff(answers.label_starts))
    return is_right


def _check_forms(answers: Targets, truth: Targets) -> None:
    width, needed = (len(t.classes) if t.is_multilabel else 1 for t in (truth, answers))
    if truth.is_multilabel != answers.is_multilabel or (width != needed and not truth.has_tags):
        raise ValueError(f"y has {width} column(s), unlike the y that the model was fitted on")
    kinds = {type(label) for each in (truth, answers) for label in each.classes[:1].tolist()}
    if truth.is_multilabel and not truth.has_tags:
        if kinds <= _TEXT and not np.array_equal(truth.classes, answers.classes):
            raise ValueError(
                f"y has the columns {brief(truth.classes)}, not the model's "
                f"{brief(answers.classes)} in their order"
            )
    elif len(kinds) > 1 and kinds & _TEXT:
        raise ValueError(
            f"y holds {brief(truth.classes)}, but the model predicts {brief(answers.classes)}"
        )
