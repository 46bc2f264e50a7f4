"""The sequence of a fit on text, for `fit_text` and the command."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._checks.targets import check_sample_weight, check_targets, class_factors
from .._prediction.fitted import FileLayout, Fitted, TextPart
from .._problem.options import Options, is_whole
from .._reporting import checked_init, train_with_progress
from .._terms.corpus import Corpus
from .._terms.options import TextOptions
from .._terms.vocabulary import Vocabulary
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from .._types import Array
from .._wording import Message, brief, option
from ._defaults import usual_C, usual_min_df
from ._shrinking import fit_within, selected_terms
from .model import TextModel, listed
from .vectorizer import Vectorizer


class TextJob:
    """Checks the options when it is made, before any text is read.

    Attributes
    ----------
    layout : FileLayout
        Saved with the model.
    verbose : bool or None
        Takes the place of that option.
    chooses_min_df : bool
        Whether the size of the corpus overrules the vectoriser's.
    """

    layout = FileLayout()
    verbose: bool | None = None

    def __init__(
        self,
        options: Mapping[str, Any],
        vectorizer: Vectorizer | None,
        max_bytes: int | None,
        init: TextModel | None,
    ) -> None:
        if misplaced := options.keys() & vars(TextOptions()).keys():
            name = min(misplaced)
            raise TypeError(f"{name} is the vectoriser's: pass vectorizer=Vectorizer({name}=...)")
        self.options, self._has_C = Options(**{"prune": "auto", **options}), "C" in options
        for name, value, kind in ("vectorizer", vectorizer, Vectorizer), ("init", init, TextModel):
            if not isinstance(value, kind | None):
                raise ValueError(
                    f"{name} must be a mmlr_fast.{kind.__name__}, not a {type(value).__name__}"
                )
        if init is not None and vectorizer is not None:
            raise ValueError("init brings its vocabulary, so it cannot go with a vectorizer")
        if not (max_bytes is None or _is_size(max_bytes)):
            found = f" is {brief(max_bytes)}, but must be a whole number above 0"
            raise ValueError(Message(option("max_bytes"), found))
        self._vectorizer = vectorizer if init is None else init.vectorizer
        self.chooses_min_df = vectorizer is None
        self._max_bytes, self._init = max_bytes, init

    def read(self, texts: Iterable[str], labels: Any, sample_weight: Any) -> None:
        """Learn the vocabulary, and settle the default C."""
        vectorizer = self._vectorizer or Vectorizer()
        n_jobs = self.options.n_jobs or vectorizer.n_jobs
        options, given = vectorizer.options, vectorizer._vocabulary
        is_private = given is None and not (is_whole(options.min_df) and options.min_df == 1)
        corpus = self._corpus = Corpus(texts, options, n_jobs, is_private)
        targets = self._targets = check_targets(listed(labels), corpus.n_texts, "texts", "labels")
        self._sample_weight = check_sample_weight(sample_weight, corpus.n_texts)
        sizes = targets.class_totals((self._sample_weight > 0).astype(float))
        texts_per_class = float(sizes.sum() / (np.count_nonzero(sizes) or 1))
        if is_private:
            corpus.count_distinct(self._have_weight())
            options = dataclasses.replace(options, min_df=self._min_df(options, texts_per_class))
        self._vocabulary = given or corpus.vocabulary(options)
        # Folds would flatter terms that were selected with their held-out labels.
        is_free = given is None and not self.options.needs_folds
        self._selects_terms = is_free and self.options.l1_ratio > 0
        if not self._has_C:
            C = usual_C(self.options.loss_function(), texts_per_class)
            self.options = dataclasses.replace(self.options, C=C)

    def run(self) -> Fitted:
        vocabulary, options = self._vocabulary, self.options
        if self._selects_terms:
            trainer = self._trainer(vocabulary, options)
            vocabulary, options = selected_terms(self._train(trainer, vocabulary), trainer)
            del trainer
        if self._max_bytes is None:
            return self._fit(vocabulary, options)
        return fit_within(int(self._max_bytes), self._fit, vocabulary, options)

    def trainer(self) -> Trainer[LocalSet]:
        """Give what `run` would train first, in its place."""
        return self._trainer(self._vocabulary, self.options)

    def _min_df(self, options: TextOptions, texts_per_class: float) -> int | float:
        n_texts = self._corpus.n_counted
        if self.chooses_min_df:
            return usual_min_df(n_texts, self._corpus.n_tokens, texts_per_class)
        return options.min_df if options.fewest_texts(n_texts) > 1 else 2  # for a tiny share

    def _have_weight(self) -> Array:
        targets, weights, by_class = self._targets, self._sample_weight, self.options.class_weight
        if isinstance(by_class, Mapping) and not targets.is_multilabel:
            weights = weights * class_factors(by_class, targets.classes)[targets.labels]
        if not weights.any():
            raise ValueError("every row's weight is zero; at least one must be positive")
        return weights > 0

    def _trainer(self, vocabulary: Vocabulary, options: Options) -> Trainer[LocalSet]:
        is_last_use = self._max_bytes is None and not self._selects_terms
        X = self._corpus.matrix(vocabulary, is_last_use)
        return Trainer(LocalSet(X, self._targets, self._sample_weight, options.n_jobs), options)

    def _fit(self, vocabulary: Vocabulary, options: Options) -> Fitted:
        return self._train(self._trainer(vocabulary, options), vocabulary)

    def _train(self, trainer: Trainer[LocalSet], vocabulary: Vocabulary) -> Fitted:
        init = self._init.model if self._init and vocabulary is self._vocabulary else None
        (fitted,) = train_with_progress(
            trainer, [trainer.options], checked_init(init), verbose=self.verbose
        )
        return fitted._replace(text=TextPart(vocabulary, self.layout))


def _is_size(value: Any) -> bool:
    is_round = isinstance(value, float) and value.is_integer()  # as 2e6 is
    return (is_round or is_whole(value)) and value > 0
