"""``mmlr test``: how well a model does on labelled rows."""

import argparse
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from .._checks.targets import Targets
from .._prediction.scorecard import Scorecard
from .._types import Array
from .console import spell_label, warn
from .judged_rows import Batch, JudgedRows
from .predict import spell_accuracy

_RANKS = (1, 3, 5)


def run(arguments: argparse.Namespace) -> None:
    rows = JudgedRows(arguments)
    fitted, classes = rows.fitted, rows.labels
    if rows.classes is None:
        raise ValueError(f"the labels of {arguments.model} are text, and LIBSVM data has numbers")
    n_ranks = min(max(_RANKS), len(classes)) if fitted.rule.is_multilabel else 0
    card = Scorecard(rows.classes, n_ranks)

    def judge(batch: Batch) -> tuple[Targets, Targets, Array | None]:
        stored, team, truth, labelled = batch
        assert truth is not None
        answers, best = [], []
        for scores in fitted.weights.batches_of_scores(stored, team, labelled):
            answers.append(fitted.rule.answers(scores))
            if n_ranks:
                best.append(fitted.rule.top_k(scores, n_ranks, team)[0])
        return Targets.stacked(answers), truth, np.concatenate(best) if n_ranks else None

    with closing(rows.map(judge, needs_labels=True)) as results:
        for result in results:
            card.add(*result)
    if card.n_rows == 0:
        raise ValueError(f"{arguments.data} has no labelled rows")
    names = list(map(spell_label, [*classes, *list(card.positions)[len(classes) :]]))
    if unknown := names[len(classes) :]:
        warn(f"the model lacks {len(unknown):,} of the data's labels, such as {unknown[0]}")
    print(*_table(card, names, arguments.quiet), sep="\n")
    print(spell_accuracy(card), end="")
    for rank, precision in enumerate(card.precisions_at_ranks(), 1):
        if rank in _RANKS:
            print(f"P@{rank} = {100 * precision:g}%")


def _table(card: Scorecard, names: list[str], is_brief: bool) -> Iterator[str]:
    """The name comes last, since only it has no fixed width."""
    scores, n_true = card.by_class(), card.counts[2]

    def line(values: tuple[float, ...], n_rows: int, name: str) -> str:
        return "".join(f"{100 * value:9.2f}" for value in values) + f"{n_rows:10d}  {name}"

    yield f"{'precision':>9}{'recall':>9}{'F1':>9}{'rows':>10}  label"
    if not is_brief:
        for position, *values in zip(card.occurring, *scores, strict=True):
            yield line(tuple(values), n_true[position], names[position])
        yield ""
    means = tuple(float(values.sum()) / max(len(values), 1) for values in scores)
    yield line(means, n_true.sum(), "(macro average)")
    yield line(tuple(map(float, card.micro())), n_true.sum(), "(micro average)")
