"""`Vectorizer` as a transformer."""

from collections.abc import Iterable
from typing import Any

import scipy.sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._types import Array, Matrix
from ..text.vectorizer import Vectorizer


class TextVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """`mmlr_fast.Vectorizer`, which describes the parameters, for pipelines.

    In a ``ColumnTransformer`` it takes one column, by name or in a list.

    Attributes
    ----------
    vectorizer_ : Vectorizer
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
        self.ngram_range = ngram_range
        self.char_ngram_range = char_ngram_range
        self.min_df = min_df
        self.max_features = max_features
        self.lowercase = lowercase
        self.tokenizer = tokenizer
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[str], y: Any = None) -> TextVectorizer:
        self.vectorizer_ = Vectorizer(**self.get_params()).fit(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Matrix:
        vectorizer = Vectorizer(**self.get_params())
        matrix, self.vectorizer_ = vectorizer.fit_transform(X), vectorizer
        return _as_configured(matrix)

    def transform(self, X: Iterable[str]) -> Matrix:
        check_is_fitted(self)
        vectorizer = Vectorizer._of(self.vectorizer_._fitted_vocabulary, self.n_jobs)
        return _as_configured(vectorizer.transform(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return self.vectorizer_.get_feature_names_out()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _as_configured(array: Matrix) -> Matrix:
    return (
        array if get_config()["sparse_interface"] == "sparray" else scipy.sparse.csr_matrix(array)
    )
