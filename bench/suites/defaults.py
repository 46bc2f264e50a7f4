"""Default calls against scikit-learn's: a fit, and the search for C."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC

import mmlr_fast
from bench.datasets import Corpus, find_sources
from bench.quality import f1_scores
from bench.tables import Rows, mean_and_worst, race_cells
from bench.timing import median_seconds, timed, usable_cpus
from mmlr_fast.sklearn import MMLRClassifierCV

GRID = np.geomspace(0.01, 100, 9)  # MMLRClassifierCV's default


def fit(folder: Path) -> Rows:
    """`fit` against `LinearSVC`, and micro / macro F1 on the test set with each loss."""
    ratios = []
    for corpus in find_sources(folder, "two", "many"):
        if not isinstance(corpus, Corpus):
            continue
        data, (X, y) = corpus.load(), corpus.load_test()
        (seconds,) = median_seconds(partial(mmlr_fast.fit, data.X, data.y))
        peer_seconds, peer = timed(partial(LinearSVC().fit, data.X, data.y))
        ratios.append(peer_seconds / seconds)
        row = {"Matrix": data.title, **race_cells(seconds, "`LinearSVC`", peer_seconds)}
        row["Its F1"] = f1_scores(y, peer.predict(X))
        for loss in "mmlr", "squared_hinge", "hinge", "logistic":
            row[loss] = f1_scores(y, mmlr_fast.fit(data.X, data.y, loss=loss).predict(X))
        yield row
    if ratios:
        yield {"Matrix": "Mean / worst", "Speed-up": mean_and_worst(ratios)}


def search(folder: Path) -> Rows:
    """`MMLRClassifierCV` against `GridSearchCV(LinearSVC())`: nine Cs, five folds and a refit."""
    peer = GridSearchCV(LinearSVC(), {"C": GRID}, n_jobs=usable_cpus())
    ours = MMLRClassifierCV(Cs=GRID)
    for corpus in (
        Corpus(folder, "imdb", "two", "bigrams"),
        Corpus(folder, "20news", "many", "unigrams"),
    ):
        data, (X, y) = corpus.load(), corpus.load_test()
        peer.fit(np.eye(10), np.arange(10) % 2)  # starts joblib's processes, off the clock
        seconds, peer_seconds = (timed(partial(e.fit, data.X, data.y))[0] for e in (ours, peer))
        yield {
            "Matrix": data.title,
            **race_cells(seconds, "`GridSearchCV`", peer_seconds),
            "Our F1": f1_scores(y, ours.predict(X)),
            "Its F1": f1_scores(y, peer.predict(X)),
        }


MEASUREMENTS = fit, search
