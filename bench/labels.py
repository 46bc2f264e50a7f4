"""Thousands of labels, small models and decisions: each figure beside its target."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import mmlr_fast
from bench import cache, memory, synthetic
from bench.datasets import Corpus
from bench.measuring import run_measurements
from bench.report import Measurement, duration, speed_up
from bench.timing import median_seconds, timed, usable_cpus
from mmlr_fast.demo import read_tsv

RACE = {"loss": "squared_hinge", "tol": 1e-2, "prune": 0.1}
SINGLE_ROWS = 1000


def race(folder: Path) -> Iterator[Measurement]:
    """The pruned fit of tib, against one tree of Omikuji and of PECOS, on the same threads."""
    corpus = Corpus(folder, "tib", "many", "unigrams")
    (X, Y), (X_test, Y_test) = corpus.load_label_sets("train"), corpus.load_label_sets("test")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        tree = _Omikuji(X, Y, scratch)
        seconds, tree_seconds = median_seconds(partial(mmlr_fast.fit, X, Y, **RACE), tree.train)
        yield Measurement(
            "training, against Omikuji", speed_up(seconds, tree_seconds), "at least 1x"
        )
        model = mmlr_fast.fit(X, Y, **RACE)
        top, _ = model.predict_top_k(X_test, 5)
        yield Measurement("P@1 / 3 / 5", _precisions(top, Y_test), "P@1 at least 50.5")
        yield Measurement("Omikuji's", _precisions(tree.top_five(X_test), Y_test))
        yield Measurement("saved", _saved_size(model), "under 20 MB")
        if memory.SUPPORTED:
            peak = memory.footprint(partial(corpus.load_label_sets, "train"), **RACE).peak_bytes
            yield Measurement("the process's peak", f"{peak / 1e6:.0f} MB", "under 1 GB")
        yield from _against_pecos(model, (X, Y, X_test), Y_test, scratch)

    default_seconds, model = timed(partial(mmlr_fast.fit, X, Y))
    measured = f"{duration(default_seconds)}, {default_seconds / seconds:.1f} times as long"
    yield Measurement("the default call", measured, "at most 4 times")
    yield Measurement("its P@1 / 3 / 5", _precisions(model.predict_top_k(X_test, 5)[0], Y_test))


def growth(_: Path) -> Iterator[Measurement]:
    """The pruned fit of 50,000 synthetic rows, with more and more of their 100,000 labels."""
    for n_labels in 6250, 25_000, 100_000:
        found = memory.footprint(partial(synthetic.tagged_documents, n_labels), **RACE)
        measured = (
            f"{duration(found.seconds)}, {duration(found.seconds / n_labels)} a label; adds "
            f"{found.extra_bytes / 1e6:.0f} MB for a model of {found.model_bytes / 1e6:.0f} MB"
        )
        yield Measurement(f"{n_labels:,} labels", measured, "a label's time does not grow")


def small(folder: Path) -> Iterator[Measurement]:
    """The default fit of arxiv with bigrams, whole and pruned; and a hashed model's pickle."""
    corpus = Corpus(folder, "arxiv", "many", "bigrams")
    data, (X_test, y_test) = corpus.load(), corpus.load_test()
    for prune in 0, 0.03, 0.1:
        seconds, model = timed(partial(mmlr_fast.fit, data.X, data.y, prune=prune))
        (predicting,) = median_seconds(partial(model.predict, X_test))
        measured = (
            f"{_saved_size(model)}, {model.score(X_test, y_test):.2%} right; fits in "
            f"{duration(seconds)}, predicts in {duration(predicting / len(y_test))} a text"
        )
        yield Measurement(f"prune={prune}", measured)
    texts, labels = read_tsv(Corpus(folder, "clinc150", "many", "unigrams").file("train"))
    model = mmlr_fast.fit(HashingVectorizer().transform(texts), labels)
    measured = (
        f"{len(pickle.dumps(model)) / 1e6:.1f} MB, of a {model.coef_.nbytes / 1e9:.1f} GB coef_"
    )
    yield Measurement("clinc150, hashed and pickled", measured)


def decisions(folder: Path) -> Iterator[Measurement]:
    """Micro and macro F1 on reuters, and the time of each fit."""
    corpus = Corpus(folder, "reuters", "many", "unigrams")
    (X, Y), (X_test, Y_test) = corpus.load_label_sets("train"), corpus.load_label_sets("test")
    for options, target in (
        ({"min_labels": 0}, ""),
        ({}, "at least 86.5 / 42"),
        ({"tune_thresholds": "f1_micro"}, ""),
        ({"tune_thresholds": "f1_macro"}, "at least 84 / 54"),
        ({"tune_thresholds": "f1_macro", "C": "auto"}, ""),
        (None, ""),
    ):
        fit = OneVsRestClassifier(LinearSVC()).fit if options is None else mmlr_fast.fit
        seconds, model = timed(partial(fit, X, Y, **options or {}))
        micro, macro = (
            f1_score(Y_test, model.predict(X_test), average=a) for a in ("micro", "macro")
        )
        measured = f"{100 * micro:.1f} / {100 * macro:.1f} in {duration(seconds)}"
        yield Measurement("LinearSVC" if options is None else str(options), measured, target)


class _Omikuji:
    """Its data is parsed beforehand, which only its C interface allows."""

    def __init__(self, X: sparse.csr_matrix, Y: sparse.csr_matrix, scratch: Path) -> None:
        import omikuji

        with (scratch / "omikuji.txt").open("wb") as file:
            file.write(b"%d %d %d\n" % (*X.shape, Y.shape[1]))
            dump_svmlight_file(X, Y, file, multilabel=True)
        self._omikuji, self._pool = omikuji, omikuji._ThreadPoolHandle(usable_cpus())
        self._data = omikuji.lib.load_omikuji_data_set(
            bytes(scratch / "omikuji.txt"), self._pool.ptr
        )
        self._settings = omikuji.Model.default_hyper_param()
        self._settings.n_trees = 1

    def train(self) -> None:
        pointer = self._omikuji.lib.train_omikuji_model(self._data, self._settings, self._pool.ptr)
        self._model = self._omikuji.Model(pointer, self._pool)

    def top_five(self, X: sparse.csr_matrix) -> np.ndarray:
        rows = (zip(row.indices.tolist(), row.data.tolist(), strict=True) for row in X)
        return np.array([[label for label, _ in self._model.predict(row, top_k=5)] for row in rows])


def _against_pecos(
    model: mmlr_fast.Model,
    matrices: tuple[sparse.csr_matrix, ...],
    Y_test: sparse.csr_matrix,
    scratch: Path,
) -> Iterator[Measurement]:
    if not (cache.BUILD / "pecos").exists():
        yield Measurement("PECOS", "not installed; see bench/requirements.txt")
        return
    for name, matrix in zip(("X", "Y", "X_test"), matrices, strict=True):
        sparse.save_npz(scratch / f"{name}.npz", matrix, compressed=False)
    command = [sys.executable, "-m", "bench.pecos_peer", str(scratch), str(usable_cpus())]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(cache.BUILD / "pecos")})
    with np.load(scratch / "pecos.npz") as found:
        top, (training, *peer_seconds) = found["top"], found["seconds"]
    yield Measurement("PECOS", f"{_precisions(top, Y_test)}, trained in {duration(training)}")
    X_test = matrices[-1]
    cases = {"a batch": [X_test], "one text": [X_test[[row]] for row in range(SINGLE_ROWS)]}
    for (name, batches), peer in zip(cases.items(), peer_seconds, strict=True):
        (seconds,) = median_seconds(lambda each=batches: [model.predict_top_k(b, 5) for b in each])
        seconds /= sum(batch.shape[0] for batch in batches)
        yield Measurement(f"top five, {name}", speed_up(seconds, peer), "at least 2x")


def _precisions(top: np.ndarray, Y: sparse.csr_matrix) -> str:
    hits = np.asarray(Y[np.arange(len(top))[:, None], top].todense())
    return " / ".join(f"{100 * hits[:, :k].mean():.1f}" for k in (1, 3, 5))


def _saved_size(model: mmlr_fast.Model) -> str:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        return f"{Path(folder, 'model').stat().st_size / 1e6:.1f} MB"


if __name__ == "__main__":
    run_measurements(
        "labels", __doc__, "tib, arxiv, clinc150 and reuters", race, growth, small, decisions
    )
