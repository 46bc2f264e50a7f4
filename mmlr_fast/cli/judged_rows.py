"""The rows that ``mmlr predict`` and ``mmlr test`` read, in a model's columns, batch by batch."""

import argparse
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from .._checks.targets import Targets, check_targets
from .._checks.texts import batches_of
from .._kernels.machine import Team
from .._machine.threads import map_in_order
from .._prediction.fitted import Fitted, TextPart
from .._rows.data import Stored
from .._types import Array
from .._wording import plain_label
from ..formats.models import read_model
from ..model import Model
from . import texts
from .rows import batches_for


class Batch(NamedTuple):
    stored: Stored
    team: Team
    truth: Targets | None  # of the labelled rows, and named as in `JudgedRows.classes`
    labelled: Array | None = None  # all, if None


class JudgedRows:
    """Reads the model, and checks that the data suits it.

    Attributes
    ----------
    labels : list
        The model's classes, to be written.
    classes : list or None
        The same as the data would have them, or None if it could not.
    """

    classes: list[Any] | None

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self.fitted, format = read_model(arguments.model)
        rule = self.fitted.rule
        self.labels = rule.classes.tolist()
        if self.fitted.text is not None:
            self._check_text()
            self.classes = list(map(plain_label, self.labels))
            return
        if rule.classes.dtype.kind == "b":
            self.labels = list(map(int, self.labels))
        self._zero_based = _check_libsvm(arguments, self.fitted, format)
        self.classes = self.labels if rule.classes.dtype.kind in "biuf" else None
        if rule.is_multilabel:  # a file's labels are the model's columns, whatever their names
            self.classes = list(range(len(rule.classes)))

    def map[Result](self, use: Callable[[Batch], Result], needs_labels: bool) -> Generator[Result]:
        if self.fitted.text is not None:
            yield from self._map_texts(use, self.fitted.text, needs_labels)
            return
        model = Model(self.fitted)
        with closing(batches_for(self.fitted, self._arguments.data, self._zero_based)) as batches:
            for X, y, _, unlabelled in batches:
                labelled = np.delete(np.arange(X.shape[0]), unlabelled) if len(unlabelled) else None
                yield use(Batch(*model._admit(X), _truth_of(y, labelled), labelled))

    def _check_text(self) -> None:
        arguments = self._arguments
        texts.refuse_flags(arguments, ["zero_based"], f"{arguments.model} is a model of text")
        if texts.holds_libsvm(arguments):
            raise ValueError(
                f"{arguments.data} is LIBSVM data, but {arguments.model} is a model of text; if "
                "the file does hold text, give its --input-format"
            )

    def _map_texts[Result](
        self, use: Callable[[Batch], Result], part: TextPart, needs_labels: bool
    ) -> Iterator[Result]:
        is_multilabel, alone = self.fitted.rule.is_multilabel, Team(1)
        waiting: deque[Any] = deque()  # the labels of the texts that have been drawn

        def run(batch: tuple[list[str], list[Any]]) -> Result:
            some, labels = batch
            truth = check_targets(labels, len(some)) if needs_labels else None
            return use(Batch(part.vocabulary.rows_of(some), alone, truth))

        source = texts.source_of(self._arguments, is_multilabel)
        with source.open(needs_labels, part.layout, self.classes or ()) as file:
            for burst in file.bursts(waiting.append):
                batches = filter(None, batches_of(burst))
                labelled = ((some, [waiting.popleft() for _ in some]) for some in batches)
                yield from map_in_order(run, labelled, self.fitted.options.n_jobs)


def _check_libsvm(arguments: argparse.Namespace, fitted: Fitted, format: str) -> bool | None:
    """Return whether the data's indices start at 0."""
    if texts.holds_text(arguments):
        raise ValueError(
            f"{arguments.data} is read as text, but {arguments.model} has no vocabulary; for "
            "LIBSVM data pass --input-format libsvm"
        )
    texts.refuse_flags(arguments, texts.READING, f"{arguments.model} is no model of text")
    zero_based = fitted.zero_based if arguments.zero_based is None else arguments.zero_based
    if zero_based is None and format == "mmlr":
        raise ValueError(
            f"{arguments.model} was saved from Python, and does not record where indices start. "
            f"Pass --zero-based if index 0 of {arguments.data} is its first column, as "
            "scikit-learn writes, or --one-based if index 1 is, as write_libsvm and LIBSVM do"
        )
    return zero_based


def _truth_of(y: Any, labelled: Array | None) -> Targets:
    if y.ndim == 1:
        return Targets(*np.unique(y if labelled is None else y[labelled], return_inverse=True))
    classes, labels = np.unique(y.indices, return_inverse=True)
    truth = Targets(classes, labels, y.indptr)
    return truth if labelled is None else truth.of_rows(labelled)
