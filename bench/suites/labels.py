"""Thousands of labels, small models and multi-label decisions."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import mmlr_fast
from bench import memory, synthetic
from bench.datasets import Corpus
from bench.peers.label_trees import Omikuji, run_pecos
from bench.quality import f1_scores, precisions
from bench.tables import Row, Rows, duration, size
from bench.timing import median_seconds, timed, usable_cpus

PRUNED = {"loss": "squared_hinge", "tol": 1e-2, "prune": 0.1}
SINGLE_ROWS = 1000


def trees(folder: Path) -> Rows:
    """The pruned fit of tib, against one tree of Omikuji and of PECOS, on the same threads."""
    corpus = Corpus(folder, "tib", "many", "unigrams")
    (X, Y), (X_test, Y_test) = corpus.load_label_sets("train"), corpus.load_label_sets("test")

    def row(name: str, training: float, top_five: np.ndarray, *predicting: float) -> Row:
        headings = "Top five, for each text of a batch", "For one text"
        cells = {"": name, "Training": duration(training)}
        cells["P@1 / 3 / 5"] = precisions(top_five, Y_test)
        return cells | dict(zip(headings, map(duration, predicting), strict=False))

    with tempfile.TemporaryDirectory() as scratch:
        tree, fit = Omikuji(X, Y, Path(scratch)), partial(mmlr_fast.fit, X, Y, **PRUNED)
        seconds, tree_seconds = median_seconds(fit, tree.train)
        model, singles = fit(), [X_test[[at]] for at in range(SINGLE_ROWS)]
        top_five = partial(model.predict_top_k, k=5)
        batch, single = median_seconds(lambda: top_five(X_test), lambda: [*map(top_five, singles)])
        predicting = batch / X_test.shape[0], single / SINGLE_ROWS
        peak = memory.footprint(partial(corpus.load_label_sets, "train"), **PRUNED).peak_bytes
        sizes = {"Saved": size(memory.saved_bytes(model)), "Peak memory": size(peak)}
        yield row(_call(PRUNED), seconds, top_five(X_test)[0], *predicting) | sizes
        seconds, model = timed(partial(mmlr_fast.fit, X, Y))
        yield row(_call({}), seconds, model.predict_top_k(X_test, 5)[0])
        yield row("Omikuji", tree_seconds, tree.top_five(X_test))
        pecos = run_pecos(Path(scratch), X=X, Y=Y, X_test=X_test)
        yield row("PECOS, XR-Linear", pecos.training, pecos.top_five, pecos.batch, pecos.single)


def growth(_: Path) -> Rows:
    """The pruned fit of 50,000 synthetic rows, with more and more of their 100,000 labels."""
    for n_labels in 6250, 25_000, 100_000:
        found = memory.footprint(partial(synthetic.tagged_documents, n_labels), **PRUNED)
        yield {
            "Labels": f"{n_labels:,}",
            "Time for each": duration(found.seconds / n_labels),
            "Added memory": size(found.extra_bytes),
            "Of which the model": size(found.model_bytes),
        }


def pruning(folder: Path) -> Rows:
    """The default fit of arxiv with bigrams, whole and pruned."""
    corpus = Corpus(folder, "arxiv", "many", "bigrams")
    data, (X, y) = corpus.load(), corpus.load_test()
    for prune in 0, 0.03, 0.1:
        model = mmlr_fast.fit(data.X, data.y, prune=prune)
        (seconds,) = median_seconds(partial(model.predict, X))
        yield {
            "`prune`": str(prune),
            "Saved": size(memory.saved_bytes(model)),
            "Micro / macro F1": f1_scores(y, model.predict(X)),
            "`predict`, for each text": duration(seconds / len(y)),
        }


def decisions(folder: Path) -> Rows:
    """Reuters' 90 labels."""
    corpus = Corpus(folder, "reuters", "many", "unigrams")
    (X, Y), (X_test, Y_test) = corpus.load_label_sets("train"), corpus.load_label_sets("test")
    fits = {
        _call(options): partial(mmlr_fast.fit, X, Y, **options)
        for options in (
            {"min_labels": 0},
            {},
            {"tune_thresholds": "f1_micro"},
            {"tune_thresholds": "f1_macro"},
            {"tune_thresholds": "f1_macro", "C": "auto"},
        )
    }
    peer = OneVsRestClassifier(LinearSVC(), n_jobs=usable_cpus())
    fits["One-vs-rest `LinearSVC`"] = partial(peer.fit, X, Y)
    for name, fit in fits.items():
        scores = f1_scores(Y_test, fit().predict(X_test))  # which also starts the peer's processes
        yield {"": name, "Micro / macro F1": scores, "Time": duration(*median_seconds(fit))}


def _call(options: dict[str, object]) -> str:
    return "`fit(X, Y" + "".join(f", {name}={value!r}" for name, value in options.items()) + ")`"


MEASUREMENTS = trees, growth, pruning, decisions
