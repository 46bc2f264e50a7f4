"""Shrinks a text model: to the terms that an L1 penalty selects, or into a number of bytes.

Dropping a weight w raises the objective by about ½w². So at a price for each byte, a weight is kept
if its square pays for its bytes, and a term if what its weights have left pays for its own. The
terms that are kept get a fit of their own, since a row's length changes with the vocabulary.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from .._prediction.fitted import Fitted
from .._prediction.sparse_weights import SparseWeights, pruned
from .._problem.options import Options
from .._rows.data import Csr
from .._terms.vocabulary import Vocabulary, line_lengths
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from .._types import Array
from .._wording import Message, option
from ..formats.mmlr_model import size_of

_BYTES_PER_WEIGHT, _BYTES_PER_PHRASE, _BYTES_PER_COUNT = 5, 6, 3  # about, in a file
_BYTES_PER_LISTED_FEATURE = 5
_LONGEST_TIME = 1.2345678901234568e-05
_HALVINGS = 24
_SLACK = 0.005  # the share of the room that may go unused
_NEGLIGIBLE = 1e-3  # of the largest weight
# Room for a longer history, and for calibration and thresholds.
_SPARE_BYTES, _RULE_BYTES, _RULE_BYTES_PER_COLUMN = 400, 600, 48


def selected_terms(draft: Fitted, trainer: Trainer[LocalSet]) -> tuple[Vocabulary, Options]:
    """Give the terms that have a weight, unless none has, and the options to fit them with."""
    assert draft.text is not None
    vocabulary, used, options = draft.text.vocabulary, pruned(draft.weights).features, draft.options
    if not len(used):
        return vocabulary, options
    if trainer.options.chooses_C:  # without the others their values are larger, as C would be
        X = trainer.data.stored
        assert isinstance(X, Csr)
        squares = np.bincount(X.indices, np.square(X.data), X.shape[1])
        C = float(options.C) * (squares[used].sum() / squares.sum()) ** 0.5
        options = dataclasses.replace(options, C=float(f"{C:.3g}"))
    return vocabulary.keeping(used), options


def fit_within(
    max_bytes: int,
    fit: Callable[[Vocabulary, Options], Fitted],
    vocabulary: Vocabulary,
    options: Options,
) -> Fitted:
    draft = fit(vocabulary, _plain(options))
    options = dataclasses.replace(options, C=draft.options.C)
    if _size_of(draft) <= max_bytes:
        whole = fit(vocabulary, options) if options.needs_folds else draft
        if _size_of(whole) <= max_bytes:
            return whole
    spare = _SPARE_BYTES
    if options.needs_folds:
        spare += _RULE_BYTES + _RULE_BYTES_PER_COLUMN * draft.weights.n_columns
    while True:
        plan = _best_part(draft, max_bytes, spare)
        assert plan.text is not None
        kept, n_weights = plan.text.vocabulary, plan.weights.stored_values.size
        prune, sizes = options.prune, np.abs(plan.weights.stored_values)
        if plan.weights.n_columns > 1:  # the solve is repeatable, so a trial shows its weights
            sizes = np.abs(fit(kept, _plain(options)).weights.stored_values.ravel())
            if n_weights < len(sizes):
                prune = float(np.partition(sizes, -n_weights)[-n_weights])
        elif prune == "auto":  # which would drop weights that take no room
            prune = _NEGLIGIBLE * float(sizes.max())
        fitted = fit(kept, dataclasses.replace(options, prune=prune))
        if (excess := _size_of(fitted) - max_bytes) <= 0:
            return fitted
        spare = 2 * spare + excess


def _size_of(fitted: Fitted) -> int:
    """Count each time in the history at its longest, or the clock would sway the choice."""
    history = [entry._replace(seconds=_LONGEST_TIME) for entry in fitted.report.history]
    return size_of(fitted._replace(report=fitted.report._replace(history=history)))


def _plain(options: Options) -> Options:
    return dataclasses.replace(options, calibrate=False, tune_thresholds=None)


def _best_part(draft: Fitted, max_bytes: int, spare: int) -> Fitted:
    """Choose by estimated sizes, and search for the sum of them whose true size fills the room."""
    assert draft.text is not None
    vocabulary, weights = draft.text.vocabulary, _largest(pruned(draft.weights), max_bytes)
    if not len(weights.values):
        raise ValueError("the model has no weights, by which to choose terms for its size")
    term_bytes = _bytes_of_terms(vocabulary)[weights.features]
    term_bytes += _BYTES_PER_LISTED_FEATURE * (weights.n_columns > 1)

    def part(budget: float) -> Fitted:
        assert draft.text is not None
        kept = weights.without(~_are_worthwhile(weights, term_bytes, budget))
        columns = np.arange(len(kept.features))
        text = draft.text._replace(vocabulary=vocabulary.keeping(kept.features))
        kept = dataclasses.replace(kept, width=len(columns), features=columns)
        return draft._replace(weights=kept, text=text)

    best = part(0)
    least = _size_of(best)
    if (room := max_bytes - spare - least) < 0:
        raise ValueError(
            Message(
                t"{option('max_bytes')} is {max_bytes:,}, but a model of these labels with a "
                t"single term takes up to {least + spare:,}"
            )
        )
    # The size rises with the budget, but in steps, and not at all once everything is kept.
    low, high = 0.0, float(term_bytes.sum() + _BYTES_PER_WEIGHT * len(weights.values))
    budget = min(room, high)
    while high - low > _SLACK * high + 1:
        used = _size_of(tried := part(budget)) - least
        if used > room:
            high = budget
        else:
            best, low = tried, budget
        if (1 - _SLACK) * room <= used <= room:
            break
        # Scale the budget by the miss, but never so close to a bound that little is learnt.
        margin = _SLACK * high / 2 if low == 0 else (high - low) / 4
        budget = min(
            max(budget * (1 - _SLACK / 2) * room / max(used, 1), low + margin), high - margin
        )
    return best


def _largest(weights: SparseWeights, max_bytes: int) -> SparseWeights:
    """Leave out at once those that could never be kept."""
    count = max_bytes // 4 + 1
    if count >= len(weights.values):
        return weights
    return pruned(weights, np.partition(np.abs(weights.values), -count)[-count])


def _bytes_of_terms(vocabulary: Vocabulary) -> Array:
    phrases = np.full(len(vocabulary.pairs), _BYTES_PER_PHRASE)
    sizes = line_lengths(vocabulary.words), phrases, line_lengths(vocabulary.grams)
    return np.concatenate(sizes)[vocabulary.terms] + _BYTES_PER_COUNT


def _are_worthwhile(weights: SparseWeights, term_bytes: Array, budget: float) -> Array:
    """Mark the weights at the lowest price that keeps within the budget; at least the largest."""
    squares, starts = np.square(weights.values, dtype=float), np.cumsum(weights.counts)
    starts -= weights.counts
    squares *= 1 + np.linspace(1e-3, 0, len(squares))  # no price could part equal ones
    best = squares == squares.max()
    low, high = np.log(squares.max()) - np.array([30, 0])
    for _ in range(_HALVINGS):
        price = np.exp((low + high) / 2)
        profits = np.maximum(squares - price * _BYTES_PER_WEIGHT, 0)
        is_term_kept = np.add.reduceat(profits, starts) > price * term_bytes
        is_kept = (profits > 0) & np.repeat(is_term_kept, weights.counts)
        if term_bytes[is_term_kept].sum() + _BYTES_PER_WEIGHT * is_kept.sum() > budget:
            low = (low + high) / 2
        else:
            high, best = (low + high) / 2, is_kept if is_kept.any() else best
    return best
