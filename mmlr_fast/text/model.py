"""A classifier together with its vectoriser."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._checks.targets import Targets
from .._kernels.machine import Team
from .._prediction.accuracy import accuracy
from .._prediction.fitted import Fitted, TextPart
from .._prediction.validation import Validation
from .._rows.data import Csr
from .._types import Array, Floats
from .._wording import brief
from ..formats.models import PathOrFile, save_model
from ..model import Model, check_k
from ._one_text import OneText
from .vectorizer import Vectorizer

Texts = Iterable[str] | str

_ALONE = Team(1)  # threads share the batches, and so need not share a batch's rows


class TextModel:
    """What `fit_text` returns. Its methods may be called from several threads at once.

    They take texts as `Vectorizer` does. One string is one text, and gets one answer.

    Attributes
    ----------
    vectorizer : Vectorizer
    model : Model
        The classifier of the vectoriser's rows, with the weights, the options and the gap.
    classes_, validation_, min_probability_
        Those of `model`.
    """

    _bound: OneText | None = None

    def __init__(self, fitted: Fitted) -> None:
        assert fitted.text is not None
        vocabulary, self._layout = fitted.text
        self.vectorizer = Vectorizer._of(vocabulary, fitted.options.n_jobs)
        self.model = Model(fitted._replace(text=None))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_bound"}

    def __repr__(self) -> str:
        return "<Text" + repr(self.model)[1:]

    @property
    def classes_(self) -> Array:
        return self.model.classes_

    @property
    def validation_(self) -> Validation | None:
        return self.model.validation_

    @property
    def min_probability_(self) -> float | None:
        return self.model.min_probability_

    @min_probability_.setter
    def min_probability_(self, least: float | None) -> None:
        self.model.min_probability_ = least

    def predict(self, texts: Texts) -> Any:
        """Return an array of labels or, for a multi-label model, each text's list of tags.

        A label that is less likely than `min_probability_` is None.
        """
        if isinstance(texts, str):
            return self._one_text().answer(texts)
        answers = self._answers(texts, may_abstain=True)
        return answers.by_row(answers.classes) if answers.is_multilabel else answers.as_given()

    def decision_function(self, texts: Texts) -> Floats:
        """Score each text: shape (texts,) for two classes, else (texts, classes)."""
        fitted = self.model._fitted
        if isinstance(texts, str):
            decisions: Floats = fitted.rule.decisions(self._one_text().scores(texts))[0]
            return decisions if len(decisions) > 1 else decisions[0]
        return np.concatenate(self._map(lambda rows: fitted.decisions(rows, _ALONE), texts))

    def predict_proba(self, texts: Texts) -> Floats:
        """Return each class's probability, unless the fit was neither calibrated nor logistic."""
        if isinstance(texts, str):
            return self._one_text().probabilities(texts)
        fitted = self.model._fitted
        return np.concatenate(self._map(lambda rows: fitted.probabilities(rows, _ALONE), texts))

    def predict_top_k(
        self, texts: Texts, k: int, *, probabilities: bool = False
    ) -> tuple[Array, Floats]:
        """Return each text's k best labels, best first, with their scores or probabilities."""
        fitted = self.model._fitted
        check_k(k, len(fitted.rule.classes), "classes")
        if isinstance(texts, str):
            if probabilities:
                fitted.check_probabilities()
            scores = self._one_text().scores(texts)
            positions, values = fitted.rule.top_k(scores, k, _ALONE, probabilities)
            return fitted.rule.classes.take(positions[0]), values[0]
        best = self._map(lambda rows: fitted.top_k(k, rows, _ALONE, probabilities), texts)
        positions, decisions = map(np.concatenate, zip(*best, strict=True))
        return fitted.rule.classes.take(positions), decisions

    def score(self, texts: Iterable[str], labels: Any, sample_weight: Any = None) -> float:
        """Return the share of texts whose label, or whole set of tags, is predicted right."""
        return accuracy(self._answers(texts), listed(labels), sample_weight, "texts", "labels")

    def top_features(self, k: int = 10) -> dict[Any, list[tuple[str, float]]]:
        """Map each class to the k (term, weight) pairs that speak most for it, heaviest first."""
        by_class = self.model.top_features(k=k)
        return {label: self._named(pairs) for label, pairs in by_class.items()}

    def explain(self, text: str, k: int = 10, label: Any = None) -> list[tuple[str, float]]:
        """Return the k (term, contribution) pairs that add most to a label's score, largest first.

        The label is by default the predicted one, or the best of a multi-label model's. All the
        contributions and the intercept add up to its score before any calibration.
        """
        if not isinstance(text, str):
            raise ValueError(f"explain takes one text, not {brief(text)}")
        check_k(k, np.inf, "features")
        fitted, row = self.model._fitted, self.vectorizer._fitted_vocabulary.rows_of([text])
        classes, order = fitted.rule.classes.tolist(), np.argsort(row.indices)
        if label is not None and label not in classes:
            raise ValueError(f"label is {brief(label)}, but the classes are {brief(classes)}")
        if label is not None:
            position = classes.index(label)
        elif fitted.rule.is_multilabel:
            position = fitted.top_k(1, row, _ALONE)[0].item()
        else:
            position = fitted.answers(row, _ALONE).labels.item()
        weights = fitted.rule.by_class(fitted.weights.of_features(row.indices[order]))
        parts = row.data[order] * weights[:, position]
        best = [at for at in np.argsort(-parts, kind="stable") if parts[at]][:k]
        return self._named([(row.indices[order[at]], float(parts[at])) for at in best])

    def save(self, path: PathOrFile) -> None:
        """Write the model and its vocabulary to a path or a binary file, for `mmlr_fast.load`."""
        save_model(self._fitted, path)

    @property
    def _fitted(self) -> Fitted:
        text = TextPart(self.vectorizer._fitted_vocabulary, self._layout)
        return self.model._fitted._replace(text=text)

    def _answers(self, texts: Iterable[str], may_abstain: bool = False) -> Targets:
        fitted = self.model._fitted
        batches = self._map(lambda rows: fitted.answers(rows, _ALONE, may_abstain), texts)
        return Targets.stacked(batches)

    def _one_text(self) -> OneText:
        bound, fitted, vocabulary = self._bound, self.model._fitted, self.vectorizer._vocabulary
        if bound is None or bound.fitted is not fitted or bound.vocabulary is not vocabulary:
            bound = self._bound = OneText(fitted, self.vectorizer._fitted_vocabulary)
        return bound

    def _map[Result](self, use: Callable[[Csr], Result], texts: Iterable[str]) -> list[Result]:
        return list(self.vectorizer._map_rows(use, texts))

    def _named(self, pairs: list[tuple[Any, float]]) -> list[tuple[str, float]]:
        names = self.vectorizer._fitted_vocabulary.names_of(column for column, _ in pairs)
        return [(name, value) for name, (_, value) in zip(names, pairs, strict=True)]


def listed(labels: Any) -> Any:
    return list(labels) if isinstance(labels, Iterator) else labels
