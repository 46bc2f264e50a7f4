"""The defaults of `fit_text`. docs/text.md states them."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from .._problem.losses import LOSSES, Loss
from .._problem.options import Options

_FEW_TEXTS = 100  # from which too little is learnt without the words that occur once
_WORDS_AT_UNIT_DF = 4e6
_TEXTS_PER_CLASS_AND_DF = 100  # the terms of a rare class are rare themselves

_TEXTS_PER_CLASS_AT_UNIT_C = 1500
_LEAST_C, _MOST_C = 0.9, 3.0
# In a row's length. More would cost accuracy, and less would hide text outside all classes.
UNKNOWN_WEIGHT = 0.5
_PRUNED_TOL = 1e-2  # pruning itself leaves a gap of 1% to 5%


def usual_options(given: Mapping[str, Any]) -> Options:
    """Fill in all that does not depend on the texts."""
    options = Options(**{"prune": "auto", "calibrate": True, **given})
    is_coarse = options.prune == "auto" and not options.l1_ratio and options.C != math.inf
    return dataclasses.replace(options, tol=given.get("tol", _PRUNED_TOL)) if is_coarse else options


def usual_min_df(n_texts: int, n_tokens: int, texts_per_class: float) -> int:
    """A large corpus loses nothing with its rarest terms, which are most of its vocabulary."""
    if n_texts < _FEW_TEXTS:
        return 1
    by_size = math.sqrt(n_tokens / _WORDS_AT_UNIT_DF)
    return max(2, int(min(by_size, texts_per_class / _TEXTS_PER_CLASS_AND_DF)))


def usual_C(loss: Loss, texts_per_class: float) -> float:
    """Few texts must each count for more."""
    C = (_TEXTS_PER_CLASS_AT_UNIT_C / max(texts_per_class, 1)) ** (1 / 3)
    C = min(max(C, _LEAST_C), _MOST_C)
    if loss.is_likelihood:  # with no margin, only C times gamma matters
        C *= LOSSES["mmlr"].gamma / loss.gamma
    return float(f"{C:.2g}")
