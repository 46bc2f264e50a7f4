"""``mmlr test``: how well a model does on labelled rows."""

import argparse
from contextlib import closing

import numpy as np

from .._checks.targets import Targets
from .._prediction.scorecard import Scorecard, table_of_scores
from .._types import Array
from .._wording import spell_label
from .console import warn
from .judged_rows import Batch, JudgedRows
from .predict import spell_accuracy, spell_share

_RANKS = (1, 3, 5)


def run(arguments: argparse.Namespace) -> None:
    rows = JudgedRows(arguments)
    fitted, classes = rows.fitted, rows.labels
    if rows.classes is None:
        raise ValueError(f"the labels of {arguments.model} are text, and LIBSVM data has numbers")
    n_ranks = min(max(_RANKS), len(classes)) if fitted.rule.is_multilabel else 0
    card = Scorecard(rows.classes, n_ranks)

    def judge(batch: Batch) -> tuple[Targets, Targets, Array | None, Array | None]:
        stored, team, truth, labelled = batch
        assert truth is not None
        answers, best, is_sure = [], [], []
        for scores in fitted.weights.batches_of_scores(stored, team, labelled):
            answers.append(fitted.rule.answers(scores))
            if fitted.rule.min_probability is not None:
                is_sure.append(fitted.rule.are_sure(scores, answers[-1]))
            if n_ranks:
                best.append(fitted.rule.top_k(scores, n_ranks, team)[0])
        ranked, sure = (np.concatenate(parts) if parts else None for parts in (best, is_sure))
        return Targets.stacked(answers), truth, ranked, sure

    with closing(rows.map(judge, needs_labels=True)) as results:
        for result in results:
            card.add(*result)
    if card.n_rows == 0:
        raise ValueError(f"{arguments.data} has no labelled rows")
    names = list(map(spell_label, [*classes, *list(card.positions)[len(classes) :]]))
    if unknown := names[len(classes) :]:
        warn(f"the model lacks {len(unknown):,} of the data's labels, such as {unknown[0]}")
    print(*table_of_scores(card.counts, names, arguments.quiet), sep="\n")
    print(spell_accuracy(card), end="")
    for rank, precision in enumerate(card.precisions_at_ranks(), 1):
        if rank in _RANKS:
            print(f"P@{rank} = {100 * precision:g}%")
    if fitted.rule.min_probability is not None:
        print(f"Precision = {spell_share(card.n_sure_right, card.n_sure)}")
        print(f"Coverage = {spell_share(card.n_sure, card.n_rows)}")
