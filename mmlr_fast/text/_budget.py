"""Chooses the part of a text model that fits into a number of bytes.

Dropping a weight w raises the objective by about ½w². So at a price for each byte, a weight is kept
if its square pays for its bytes, and a term if what its weights have left pays for its own.
"""

import dataclasses

import numpy as np

from .._prediction.fitted import Fitted
from .._prediction.sparse_weights import SparseWeights, pruned
from .._terms.vocabulary import Vocabulary, line_lengths
from .._types import Array
from .._wording import Message, option
from ..formats import mmlr_model

_BYTES_PER_WEIGHT, _BYTES_PER_PHRASE, _BYTES_PER_COUNT = 5, 6, 3  # about, in a file
_BYTES_PER_LISTED_FEATURE = 5
_LONGEST_TIME = 1.2345678901234568e-05
_HALVINGS = 24
_SLACK = 0.005  # the share of the room that may go unused


def size_of(fitted: Fitted) -> int:
    """Count each time in the history at its longest, or the clock would sway the choice."""
    history = [entry._replace(seconds=_LONGEST_TIME) for entry in fitted.report.history]
    return mmlr_model.size_of(fitted._replace(report=fitted.report._replace(history=history)))


def best_part(draft: Fitted, max_bytes: int, spare: int) -> Fitted:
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
    least = size_of(best)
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
        used = size_of(tried := part(budget)) - least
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
