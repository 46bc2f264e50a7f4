"""scikit-learn estimators over `mmlr_fast.fit` and `mmlr_fast.Vectorizer`."""

from .._extras import needs_extra

with needs_extra("sklearn"):
    from ._classifier import MMLRClassifier
    from ._search import MMLRClassifierCV
    from ._text import TextVectorizer

__all__ = ["MMLRClassifier", "MMLRClassifierCV", "TextVectorizer"]
