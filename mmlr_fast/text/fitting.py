"""Training on raw text."""

from collections.abc import Iterable
from typing import Any

from .._reporting import warn_about
from ._job import TextJob
from .model import TextModel
from .vectorizer import Vectorizer


def fit_text(
    texts: Iterable[str],
    labels: Any,
    *,
    vectorizer: Vectorizer | None = None,
    max_bytes: int | None = None,
    sample_weight: Any = None,
    init: TextModel | None = None,
    **options: Any,
) -> TextModel:
    """Learn a vocabulary and train a classifier on it.

    Parameters
    ----------
    texts : iterable of str, or a column
    labels : as the `y` of `fit`
        For several labels a text, each one's list or set of tags.
    vectorizer : Vectorizer, optional
        It is not changed. One that has been fitted keeps its vocabulary. The default is
        ``Vectorizer()``, with a `min_df` that follows the size of the corpus. Unless `min_df` is
        given as 1, the vocabulary leaves out long numbers, rows of weight zero and, from 100 texts
        on, every term that only one distinct text has.
    max_bytes : int, optional
        The most that the saved file may take. A larger model is fitted afresh on its best terms,
        even those of a fitted `vectorizer` or of `init`.
    sample_weight : array of shape (texts,), optional
    init : TextModel, optional
        An earlier model to start from, whose vocabulary is kept.
    **options
        Those of `fit`, with two other defaults. `prune` is ``"auto"``, and `C` goes from 0.9
        to 3 as classes have fewer texts. With an `l1_ratio`, a vocabulary that is learnt here
        shrinks to the terms that get a weight, unless folds must fit probabilities or thresholds.
    """
    job = TextJob(options, vectorizer, max_bytes, init)
    job.read(texts, labels, sample_weight)
    fitted = job.run()
    warn_about([fitted])
    return TextModel(fitted)
