"""The sequence of a fit on text, for `fit_text` and the command."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._checks.targets import check_sample_weight, check_targets, class_factors
from .._prediction.fitted import FileLayout, Fitted, TextPart
from .._problem.options import is_whole
from .._progress import progress_bar
from .._rows.data import Csr
from .._terms.corpus import Corpus
from .._terms.options import TextOptions
from .._terms.vocabulary import Vocabulary
from .._training.local_set import LocalSet
from .._training.sequence import train
from .._training.trainer import Trainer
from .._types import Array, Floats
from .._wording import Message, brief, option
from ._defaults import UNKNOWN_WEIGHT, usual_C, usual_min_df, usual_options
from ._shrinking import Shrinker
from .model import TextModel, listed
from .vectorizer import Vectorizer

_FAR_FEWER = 0.5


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
        self.options, self._has_C = usual_options(options), "C" in options
        for name, value, kind in ("vectorizer", vectorizer, Vectorizer), ("init", init, TextModel):
            if not isinstance(value, kind | None):
                raise ValueError(
                    f"{name} must be a mmlr_fast.{kind.__name__}, not a {type(value).__name__}"
                )
        if not (max_bytes is None or _is_size(max_bytes)):
            found = f" is {brief(max_bytes)}, but must be a whole number above 0"
            raise ValueError(Message(option("max_bytes"), found))
        self._vectorizer, self.chooses_min_df = vectorizer, vectorizer is None
        self._max_bytes, self._init = max_bytes, init

    def read(self, texts: Iterable[str], labels: Any, sample_weight: Any) -> None:
        """Learn the vocabulary, and settle the default C."""
        vectorizer = self._vectorizer or Vectorizer()
        n_jobs = self.options.n_jobs or vectorizer.n_jobs
        options, given = vectorizer.options, vectorizer._vocabulary
        is_private = given is None and not (is_whole(options.min_df) and options.min_df == 1)
        corpus = self._corpus = Corpus(texts, options, n_jobs, is_private, compares_texts=True)
        targets = self._targets = check_targets(listed(labels), corpus.n_texts, "texts", "labels")
        self._sample_weight = check_sample_weight(sample_weight, corpus.n_texts)
        sizes = targets.class_totals((self._sample_weight > 0).astype(float))
        texts_per_class = float(sizes.sum() / (np.count_nonzero(sizes) or 1))
        if is_private:
            corpus.count_distinct(self._have_weight())
            options = dataclasses.replace(options, min_df=self._min_df(options, texts_per_class))
        self._vocabulary = (given or corpus.vocabulary(options)).reweighted(
            unknown_weight=UNKNOWN_WEIGHT
        )
        self._selects_terms = given is None and self.options.l1_ratio > 0
        if not self._has_C:
            C = usual_C(self.options.loss_function(), texts_per_class)
            self.options = dataclasses.replace(self.options, C=C)

    def run(self) -> Fitted:
        trainer, vocabulary, init = self.trainer(), self._vocabulary, None
        if self._init is not None:
            self._warn_of_forgetting(self._init)
            init = self._start_from(self._init)
        verbose = self.options.verbose if self.verbose is None else self.verbose
        with progress_bar(verbose) as watcher:
            trainer.watcher = watcher
            if self._shrinks:
                whole = TextPart(vocabulary, self.layout)
                limit = self._max_bytes and int(self._max_bytes)
                shrinker = Shrinker(trainer, whole, self._for_part, self._selects_terms, limit)
                return shrinker.train(init)
            (fitted,) = train(trainer, [self.options], init)
        return fitted._replace(text=TextPart(vocabulary, self.layout))

    def trainer(self) -> Trainer[LocalSet]:
        """Give what `run` would train first, in its place."""
        X = self._corpus.matrix(self._vocabulary, is_last_use=not self._shrinks)
        return self._trainer_for(X, self._sample_weight)

    @property
    def _shrinks(self) -> bool:
        return self._max_bytes is not None or self._selects_terms

    def _warn_of_forgetting(self, old: TextModel) -> None:
        for things, n_new, n_old in (
            ("texts", self._corpus.n_texts, old.vectorizer._fitted_vocabulary.n_texts),
            ("classes", len(self._targets.classes), len(old.classes_)),
        ):
            if n_new < _FAR_FEWER * n_old:
                message = Message(
                    t"{option('init')} had {n_old:,} {things}, and this fit has only {n_new:,}. "
                    t"The old ones are not remembered: train on the old and the new texts together"
                )
                warnings.warn(message, stacklevel=4)
                return

    def _start_from(self, old: TextModel) -> Fitted | None:
        """Moving weights to other terms or classes takes longer than the passes that it saves."""
        given = self._vectorizer and self._vectorizer._vocabulary
        has_same_classes = old.classes_.tolist() == self._targets.classes.tolist()
        is_same_kind = old.model.is_multilabel == self._targets.is_multilabel
        is_alike = given is old.vectorizer._vocabulary and has_same_classes and is_same_kind
        return old.model._fitted if is_alike else None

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

    def _for_part(
        self, part: Vocabulary, sample_weight: Floats
    ) -> tuple[Trainer[LocalSet], Vocabulary]:
        """The other terms now count as unknown, so stretch the rows, or C would be too small."""
        X = self._corpus.matrix(part.reweighted(row_length=1), is_last_use=False)
        values = X.data[np.repeat(sample_weight > 0, np.diff(X.indptr))]
        squares = float(np.einsum("i,i", values, values, dtype=float))
        length = float(f"{(np.count_nonzero(sample_weight) / (squares or 1)) ** 0.5:.2g}")
        X.data[:] *= length
        return self._trainer_for(X, sample_weight), part.reweighted(row_length=length)

    def _trainer_for(self, X: Csr, sample_weight: Floats) -> Trainer[LocalSet]:
        data = LocalSet(X, self._targets, sample_weight, self.options.n_jobs)
        data.wordings = self._corpus.wordings
        return Trainer(data, self.options, decides_for_text=True)


def _is_size(value: Any) -> bool:
    is_round = isinstance(value, float) and value.is_integer()  # as 2e6 is
    return (is_round or is_whole(value)) and value > 0
