"""``mmlr predict``: a line for each row, in bounded memory."""

import argparse
import sys
from contextlib import closing
from typing import Any

import numpy as np

from .._checks.targets import Targets
from .._kernels.machine import Team
from .._prediction.fitted import Fitted
from .._prediction.scorecard import Scorecard
from .._types import Floats
from .._wording import spell_label
from ..formats.compression import open_output, plain_suffix
from .console import check_replaceable, without_formulas
from .judged_rows import Batch, JudgedRows


def run(arguments: argparse.Namespace) -> None:
    rows = JudgedRows(arguments)
    weights, rule = rows.fitted.weights, rows.fitted.rule
    speller = _Speller(rows.fitted, rows.labels, arguments)
    card = Scorecard(rows.classes, 0) if rows.classes and not arguments.quiet else None

    def answer(batch: Batch) -> tuple[bytes, Batch, list[Targets]]:
        is_judged = card is not None and batch.truth is not None
        lines, answers = [], []
        for scores in weights.batches_of_scores(batch.stored, batch.team):
            if is_judged or not speller.k:
                answers.append(rule.answers(scores))
            if speller.k:
                lines += speller.best_labels(scores, batch.team)
            else:
                lines += speller.answers(scores, answers[-1])
        return "\n".join([*lines, ""]).encode(), batch, answers

    check_replaceable(arguments.output, arguments.data, arguments.model, with_model=False)
    with (
        open_output(arguments.output) as file,
        closing(rows.map(answer, needs_labels=False)) as results,
    ):
        file.write(speller.header().encode())
        for lines, (_, _, truth, labelled), parts in results:
            file.write(lines)
            file.flush()  # a program may be waiting for this answer
            if card is not None and truth is not None:
                answers = Targets.stacked(parts)
                card.add(answers if labelled is None else answers.of_rows(labelled), truth, None)
    if card is not None and card.n_rows:
        sys.stdout.write(spell_accuracy(card))


def spell_accuracy(card: Scorecard) -> str:
    return f"Accuracy = {spell_share(card.n_right, card.n_rows)}\n"


def spell_share(part: int, whole: int) -> str:
    return f"{100 * part / max(whole, 1):g}% ({part}/{whole})"


class _Speller:
    """Writes as LIBLINEAR does, but with tabs where it has no such output, or labels are text."""

    def __init__(self, fitted: Fitted, labels: list[Any], arguments: argparse.Namespace) -> None:
        rule, k, adds_probabilities = fitted.rule, arguments.top_k, arguments.adds_probabilities
        if adds_probabilities and not rule.has_probabilities:
            first = "-s 0, " * (fitted.text is None)
            raise ValueError(
                f"-b 1 needs probabilities, and this model has only margins: train with {first}"
                "--loss logistic or --calibrate"
            )
        if k is not None and k < 1:
            raise ValueError(f"--top-k is {k}, but must be at least 1")
        self._rule, self._adds_probabilities = rule, adds_probabilities
        self.k = min(k or 0, len(rule.classes))
        are_tags = rule.is_multilabel and k is None
        names = [spell_label(label, are_tags) for label in labels]
        if plain_suffix(arguments.output) in (".csv", ".tsv"):
            names = list(map(without_formulas, names))
        self._names = np.array(names, object)
        self._order = np.arange(len(self._names)) if rule.label_order is None else rule.label_order
        self._gap = " " if fitted.text is None and k is None else "\t"

    def header(self) -> str:
        if not self._adds_probabilities or self.k:
            return ""
        return self._gap.join(["labels", *self._names[self._order]]) + "\n"

    def answers(self, scores: Floats, answers: Targets) -> list[str]:
        lines = answers.by_row(self._names)
        if answers.is_multilabel:
            lines = list(map(",".join, lines))
        if self._rule.min_probability is not None:
            lines = np.where(
                self._rule.are_sure(scores, answers), np.array(lines, object), ""
            ).tolist()
        if not self._adds_probabilities:
            return lines
        form = "%s" + f"{self._gap}%g" * len(self._order)
        rows = self._rule.probabilities(scores)[:, self._order].tolist()
        return [form % (line, *row) for line, row in zip(lines, rows, strict=True)]

    def best_labels(self, scores: Floats, team: Team) -> list[str]:
        k = self.k
        best, chances = self._rule.top_k(scores, k, team, bool(self._adds_probabilities))
        cells, form = self._names[best], ["%s"] * k
        if self._adds_probabilities:
            cells, form = np.dstack([cells, chances]).reshape(-1, 2 * k), ["%s", "%g"] * k
        return list(map(self._gap.join(form).__mod__, map(tuple, cells.tolist())))
