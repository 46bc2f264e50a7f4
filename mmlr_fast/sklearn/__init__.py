"""scikit-learn estimators over `mmlr_fast.fit`."""

from .._extras import needs_extra

with needs_extra("sklearn"):
    from ._classifier import MMLRClassifier
    from ._search import MMLRClassifierCV

__all__ = ["MMLRClassifier", "MMLRClassifierCV"]
