"""Measure the estimators against scikit-learn, each figure beside its target."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from bench.datasets import Corpus
from bench.measuring import run_measurements
from bench.report import Measurement, speed_up
from bench.timing import median_seconds
from mmlr_fast.sklearn import MMLRClassifier, MMLRClassifierCV

GRID = np.geomspace(0.01, 100, 9)  # MMLRClassifierCV's default


def search(folder: Path) -> Iterator[Measurement]:
    """MMLRClassifierCV against GridSearchCV(LinearSVC(), n_jobs=2): 9 Cs, 5 folds and a refit."""
    for corpus in (
        Corpus(folder, "imdb", "two", "bigrams"),
        Corpus(folder, "20news", "many", "unigrams"),
    ):
        data, test = corpus.load(), corpus.load_test()
        ours, peer = MMLRClassifierCV(Cs=GRID), GridSearchCV(LinearSVC(), {"C": GRID}, n_jobs=2)
        _start_workers()
        seconds = median_seconds(*(partial(e.fit, data.X, data.y) for e in (ours, peer)), repeats=1)
        yield Measurement(f"{data.name}, speed-up", speed_up(*seconds), "at least 10x")
        scores = (
            f"{ours.score(*test):.2%} (C={ours.C_:.3g}) against "
            f"{peer.score(*test):.2%} (C={peer.best_params_['C']:.3g})"
        )
        yield Measurement(f"{data.name}, accuracy", scores, "no lower")


def multilabel(folder: Path) -> Iterator[Measurement]:
    """MMLRClassifier() against OneVsRestClassifier(LinearSVC(), n_jobs=2) on reuters."""
    corpus = Corpus(folder, "reuters", "many", "unigrams")
    (X, Y), (X_test, Y_test) = corpus.load_label_sets("train"), corpus.load_label_sets("test")
    peer = OneVsRestClassifier(LinearSVC(), n_jobs=2)
    ours = {loss: MMLRClassifier(loss=loss) for loss in ("mmlr", "squared_hinge")}
    _start_workers()
    peer_seconds, *seconds = median_seconds(*(partial(e.fit, X, Y) for e in (peer, *ours.values())))
    for loss, time in zip(ours, seconds, strict=True):
        yield Measurement(f"{loss}, speed-up", speed_up(time, peer_seconds), "at least 10x")
    ours["mmlr, searched C"] = MMLRClassifierCV(scoring="f1_micro").fit(X, Y)
    for name, estimator in ours.items():
        scores = (f1_score(Y_test, e.predict(X_test), average="micro") for e in (estimator, peer))
        measured = "{:.2%} against {:.2%}".format(*scores)
        yield Measurement(f"{name}, micro-F1", measured, "at least 85%")


def _start_workers() -> None:
    """Start joblib's processes and their imports, so that the peer is not charged for them."""
    GridSearchCV(LinearSVC(), {"C": GRID}, n_jobs=2).fit(np.eye(10), np.arange(10) % 2)


if __name__ == "__main__":
    run_measurements("pipeline", __doc__, "imdb, 20news and reuters", search, multilabel)
