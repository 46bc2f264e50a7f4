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
        even those of a fitted `vectorizer`.
    sample_weight : array of shape (texts,), optional
    init : TextModel, optional
        An earlier model, whose texts are not remembered. It changes only the time: its weights
        are the start if ``vectorizer=init.vectorizer`` keeps its terms, and the classes are its.
    **options
        Those of `fit`, with other defaults. `calibrate` is True, `prune` is ``"auto"``, with which
        `tol` is 0.01, and `C` goes from 0.9 to 3 as classes have fewer texts. With calibration,
        ``class_weight="balanced"`` moves only the decisions, as far as costs a point of macro-F1.
        With an `l1_ratio`, a vocabulary that is learnt here shrinks to the terms with a weight.
    """
    job = TextJob(options, vectorizer, max_bytes, init)
    job.read(texts, labels, sample_weight)
    fitted = job.run()
    warn_about([fitted])
    return TextModel(fitted)
