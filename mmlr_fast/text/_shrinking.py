"""Shrinks a text model: to the terms that an L1 penalty selects, or into a number of bytes.

The terms that are kept get a fit of their own, since a row's length changes with the vocabulary.
Each fold chooses its own terms too, or it would flatter those that its held-out labels had chosen.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._kernels.machine import Team
from .._prediction.fitted import Fitted, TextPart
from .._prediction.sparse_weights import pruned
from .._problem.options import Options
from .._rows.data import Stored
from .._terms.vocabulary import Vocabulary
from .._training.calibration import Calibrator, Findings, Trial
from .._training.cross_validation import for_calibration
from .._training.folds import Fold
from .._training.held_out import HeldOut
from .._training.local_set import LocalSet
from .._training.search import choose_C
from .._training.trainer import Trainer
from .._types import Floats
from ._budget import best_part, size_of

_NEGLIGIBLE = 1e-3  # of the largest weight
_SPARE_BYTES = 400  # for a longer history
_SCORE_BYTES, _SCORE_BYTES_PER_CLASS = 600, 16  # a first guess at a validation's size
_ROOM_ERROR = 0.02
_BELOW_ROUNDING = 1 - 1e-6


class _Shrunk(NamedTuple):
    fitted: Fitted
    stored: Stored  # the texts, in its terms


def _added_bytes(calibrator: Calibrator, draft: _Shrunk, findings: Findings) -> int:
    calibrated = calibrator.calibrate(draft.fitted, findings, draft.stored)
    return size_of(calibrated) - size_of(draft.fitted)


class Shrinker:
    """`trainer` has the `whole` vocabulary, and `trainer_for` makes one for a part of it.

    That also gives the part as it must be saved.
    """

    def __init__(
        self,
        trainer: Trainer[LocalSet],
        whole: TextPart,
        trainer_for: Callable[[Vocabulary, Floats], tuple[Trainer[LocalSet], Vocabulary]],
        selects_terms: bool,
        max_bytes: int | None,
    ) -> None:
        self._trainer, self._whole, self._trainer_for = trainer, whole, trainer_for
        self._selects_terms, self._max_bytes = selects_terms, max_bytes

    def train(self, init: Fitted | None) -> Fitted:
        trainer, options = self._trainer, self._trainer.options
        uses_folds = options.uses_folds
        if options.chooses_C:
            options = choose_C(trainer, options)
        draft = self._first_fit(trainer, options, init)
        if not uses_folds:
            return self._within_size(draft, trainer.data.sample_weight, 0).fitted
        calibrator = Calibrator(trainer)
        # A fold's model must have the room that the final one will, which its scores use up.
        n_added = _added_bytes(calibrator, draft, Findings()) + _SCORE_BYTES
        n_added += _SCORE_BYTES_PER_CLASS * len(trainer.data.classes)
        while True:
            n_reserved, folds = n_added, calibrator.folds
            findings = calibrator.findings(
                [self._trial(calibrator, fold, options, n_reserved) for fold in folds]
            )
            n_added = _added_bytes(calibrator, draft, findings)
            if n_added - n_reserved <= _ROOM_ERROR * max(
                (self._max_bytes or math.inf) - n_added, 0
            ):
                break
        fitted, stored = self._within_size(draft, trainer.data.sample_weight, n_added)
        return calibrator.calibrate(fitted, findings, stored)

    def _trial(
        self, calibrator: Calibrator, fold: Fold, options: Options, n_reserved: int
    ) -> Trial:
        data = self._trainer.data
        weights = fold.weights(data)
        trainer = self._trainer.over(data.for_fold(weights, options.n_jobs, None))
        draft = self._first_fit(trainer, for_calibration(options), None)
        if draft.fitted.weights.stored_values.any():
            draft = self._within_size(draft, weights, n_reserved)
        return calibrator.trial_of(HeldOut(fold.test, *draft, Team(1)))

    def _first_fit(
        self, trainer: Trainer[LocalSet], options: Options, init: Fitted | None
    ) -> _Shrunk:
        """Fit all terms, and then with an L1 penalty those that have a weight, unless none has."""
        draft = self._run(trainer, self._whole.vocabulary, options, init)
        if self._selects_terms and len(used := pruned(draft.fitted.weights).features):
            kept = self._whole.vocabulary.keeping(used)
            return self._run(*self._trainer_for(kept, trainer.data.sample_weight), options)
        return draft

    def _within_size(self, draft: _Shrunk, sample_weight: Floats, n_reserved: int) -> _Shrunk:
        max_bytes, options, spare = self._max_bytes, draft.fitted.options, _SPARE_BYTES
        if max_bytes is None or size_of(draft.fitted) + n_reserved <= max_bytes:
            return draft
        while True:
            plan = best_part(draft.fitted, max_bytes, n_reserved + spare)
            assert plan.text is not None
            n_weights = plan.weights.stored_values.size
            trainer, kept = self._trainer_for(plan.text.vocabulary, sample_weight)
            prune, sizes = options.prune, np.abs(plan.weights.stored_values)
            if plan.weights.n_columns > 1:  # the solve is repeatable, so a trial shows its weights
                sizes = np.abs(self._run(trainer, kept, options).fitted.weights.stored_values)
                if n_weights < sizes.size:
                    prune = _BELOW_ROUNDING * float(
                        np.partition(sizes.ravel(), -n_weights)[-n_weights]
                    )
            elif prune == "auto":  # which would drop weights that take no room
                prune = _NEGLIGIBLE * float(sizes.max())
            shrunk = self._run(trainer, kept, dataclasses.replace(options, prune=prune))
            if (excess := size_of(shrunk.fitted) + n_reserved - max_bytes) <= 0:
                return shrunk
            spare = 2 * spare + excess

    def _run(
        self,
        trainer: Trainer[LocalSet],
        vocabulary: Vocabulary,
        options: Options,
        init: Fitted | None = None,
    ) -> _Shrunk:
        trainer.watcher = self._trainer.watcher
        fitted = trainer.fit(options, trainer.footprint(has_init=init is not None), init)
        trainer.release()
        text = self._whole._replace(vocabulary=vocabulary)
        return _Shrunk(fitted._replace(text=text), trainer.data.stored)
