"""Answers for a single text, by as few steps as the model allows."""

from typing import Any

from .._kernels.machine import Team
from .._prediction.fitted import Fitted
from .._terms.vocabulary import Vocabulary
from .._types import Floats


class OneText:
    """Keeps a model's arrays bound between calls. The general steps serve wherever that cannot."""

    def __init__(self, fitted: Fitted, vocabulary: Vocabulary) -> None:
        self.fitted, self.vocabulary, self._row_of = fitted, vocabulary, vocabulary.encoder.row
        weights, rule, calibration = fitted.weights, fitted.rule, fitted.rule.calibration
        self._scorer = self._calibrated = self._deciding = None
        if weights.n_features == vocabulary.n_features:
            self._scorer = weights.row_scorer(calibration and calibration.compiled())
        if calibration is not None and not rule.is_multilabel:
            self._calibrated = self._scorer
            if calibration.log_class_weights is not None and rule.is_plain:
                self._deciding = self._scorer

    def scores(self, text: str) -> Floats:
        if self._scorer and (scores := self._scorer.scores(*self._row_of(text))) is not None:
            return scores
        return self.fitted.weights.scores(self.vocabulary.rows_of([text]), Team(1))

    def answer(self, text: str) -> Any:
        if self._deciding and (best := self._deciding.best(*self._row_of(text))) is not None:
            return self.fitted.rule.classes.item(best)
        return self.fitted.rule.answer(self.scores(text))

    def probabilities(self, text: str) -> Floats:
        scorer = self._calibrated
        if scorer and (found := scorer.probabilities(*self._row_of(text))) is not None:
            return found
        self.fitted.check_probabilities()
        by_class: Floats = self.fitted.rule.probabilities(self.scores(text))[0]
        return by_class
