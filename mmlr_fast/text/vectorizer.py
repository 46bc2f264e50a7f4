"""From texts to a sparse matrix."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._checks.texts import batches_of
from .._machine.threads import map_in_order
from .._problem.options import Options
from .._rows.data import Csr
from .._terms.corpus import Corpus, stacked
from .._terms.options import TextOptions
from .._terms.vocabulary import Vocabulary
from .._types import Array, Matrix


class Vectorizer:
    """Turns texts into TF-IDF rows of length 1, with an exact vocabulary.

    Texts are any iterable of strings, which is read once, or a column or table of one column. The
    matrix is float32 CSR, whose rows list their columns in no order. It does not depend on the
    number of threads.

    Parameters
    ----------
    ngram_range : (int, int)
        The fewest and the most words in a term.
    char_ngram_range : (int, int), "auto" or None
        The lengths of the character n-grams within words. ``"auto"`` gives 2 to 4, but in a large
        corpus whose texts share many words, only to scripts such as Thai that have no spaces.
    min_df : int or float
        The fewest texts that must hold a term, or their least share.
    max_features : int, optional
        Keep only this many terms, those that the most texts hold.
    lowercase : bool
    tokenizer : {"unicode", "sklearn"}
        ``"sklearn"`` gives the features of ``TfidfVectorizer(sublinear_tf=True)``.
    n_jobs : int, optional
        The most threads to use; -1 is all. By default, those that the process may use.

    Attributes
    ----------
    options : TextOptions
        All but `n_jobs`, by name.
    """

    def __init__(
        self,
        ngram_range: tuple[int, int] = (1, 2),
        char_ngram_range: tuple[int, int] | str | None = "auto",
        min_df: int | float = 2,
        max_features: int | None = None,
        lowercase: bool = True,
        tokenizer: str = "unicode",
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.options = TextOptions(
            ngram_range, char_ngram_range, min_df, max_features, lowercase, tokenizer
        )
        self.n_jobs = Options(n_jobs=n_jobs).n_jobs
        self._vocabulary: Vocabulary | None = None

    def __repr__(self) -> str:
        options = vars(self.options).items()
        given = ", ".join(f"{k}={v!r}" for k, v in options if v != getattr(TextOptions, k))
        if self._vocabulary is None:
            return f"Vectorizer({given})"
        return f"<Vectorizer({given}): {self._vocabulary.n_features:,} features>"

    def fit(self, texts: Iterable[str], y: Any = None) -> Vectorizer:
        """Learn the vocabulary, and return this vectoriser. `y` is ignored."""
        self._vocabulary = Corpus(texts, self.options, self.n_jobs).vocabulary(self.options)
        return self

    def fit_transform(self, texts: Iterable[str], y: Any = None) -> Matrix:
        """Give what `fit` and then `transform` would, from one reading. `y` is ignored."""
        corpus = Corpus(texts, self.options, self.n_jobs)
        vocabulary = self._vocabulary = corpus.vocabulary(self.options)
        return corpus.matrix(vocabulary).to_scipy()

    def transform(self, texts: Iterable[str]) -> Matrix:
        """Give a row for each text. One with no known term is zero."""
        return stacked(self._map_rows(lambda rows: rows, texts)).to_scipy()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name each column. Character n-grams start with ``char:``."""
        vocabulary = self._fitted_vocabulary
        return np.array(vocabulary.names_of(range(vocabulary.n_features)), object)

    @classmethod
    def _of(cls, vocabulary: Vocabulary, n_jobs: int | None) -> Vectorizer:
        vectorizer = cls(**vars(vocabulary.options), n_jobs=n_jobs)
        vectorizer._vocabulary = vocabulary
        return vectorizer

    @property
    def _fitted_vocabulary(self) -> Vocabulary:
        if self._vocabulary is None:
            raise ValueError("this Vectorizer has no vocabulary yet: call fit first")
        return self._vocabulary

    def _map_rows[Result](
        self, use: Callable[[Csr], Result], texts: Iterable[str]
    ) -> Iterator[Result]:
        """Apply a function to each batch's rows, on the thread that made them."""
        vocabulary = self._fitted_vocabulary
        vocabulary.prepare()
        return map_in_order(lambda b: use(vocabulary.rows_of(b)), batches_of(texts), self.n_jobs)
