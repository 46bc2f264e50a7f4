"""Test log-loss of calibrate=True, against CalibratedClassifierCV(LinearSVC())."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from bench.cache import Labelled
from bench.datasets import Corpus
from bench.quality import log_loss, worst_bin
from bench.tables import Rows, duration
from bench.timing import timed, usable_cpus
from mmlr_fast.sklearn import MMLRClassifier

FEWEST_ROWS_OF_A_LABEL = 5  # the peer needs one in each fold


def _problems(folder: Path) -> Iterator[tuple[str, Labelled, Labelled]]:
    rng = np.random.default_rng(0)
    for name, suite, features, shares in (
        ("imdb", "two", "bigrams", np.array([1, 1 / 33])),
        ("20news", "many", "unigrams", rng.permutation(np.geomspace(1, 0.015, 20))),
        ("arxiv", "many", "unigrams", None),
        ("wordnet", "many", "bigrams", None),
        ("clinc150", "many", "bigrams", None),
    ):
        corpus = Corpus(folder, name, suite, features)
        data = corpus.load()
        splits = (data.X, data.y), corpus.load_test()
        if shares is not None:
            kept = [rng.random(len(y)) < shares[y] for _, y in splits]
            splits = [(X[rows], y[rows]) for (X, y), rows in zip(splits, kept, strict=True)]
        yield corpus.name + ("" if shares is None else ", thinned"), *splits

    corpus = Corpus(folder, "reuters", "many", "unigrams")
    (X, Y), (X_test, Y_test) = corpus.load_label_sets("train"), corpus.load_label_sets("test")
    kept = np.flatnonzero(Y.sum(axis=0).A1 >= FEWEST_ROWS_OF_A_LABEL)
    yield corpus.name, (X, Y[:, kept].toarray()), (X_test, Y_test[:, kept].toarray())


def probabilities(folder: Path) -> Rows:
    """Ours / the peer's, on the test set."""
    for name, train, (X, y) in _problems(folder):
        for class_weight in None, "balanced":
            svm = LinearSVC(class_weight=class_weight)
            peer = CalibratedClassifierCV(svm, n_jobs=usable_cpus())
            ours = MMLRClassifier(calibrate=True, class_weight=class_weight)
            both = ours, OneVsRestClassifier(peer) if y.ndim > 1 else peer
            seconds = [timed(partial(estimator.fit, *train))[0] for estimator in both]
            found = [estimator.predict_proba(X) for estimator in both]
            yield {
                "Matrix": name + (", balanced" if class_weight else ""),
                "Log-loss": " / ".join(f"{log_loss(p, y):.3g}" for p in found),
                "Worst bin": " / ".join(worst_bin(p, y) for p in found),
                "Time": " / ".join(map(duration, seconds)),
            }


MEASUREMENTS = (probabilities,)
