"""What `fit_text` decides with no options, on small or unequal corpora and on strange texts."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import mmlr_fast
from bench.datasets import corpus_file
from bench.quality import f1_scores, log_loss
from bench.tables import Rows, duration
from bench.timing import timed

type Texts = tuple[np.ndarray, np.ndarray]

# By name: the corpus, the share of each class that is trained on, and the test set's largest share.
THINNED = {
    "20news-tail": ("20news", np.geomspace(1, 0.02, 20), 1.0),
    "imdb-rare": ("imdb", np.array([0.08, 0.008]), 0.3),
    "arxiv-small": ("arxiv", np.full(60, 0.05), 0.2),
    "wordnet-small": ("wordnet", np.full(45, 0.1), 0.3),
}
MESSAGES_IN_A_LONG_ROW = 8
KEPT_SHARE, CHANGED_SHARE, N_SUSPECTS = 0.95, 0.05, 100


def accuracy(folder: Path) -> Rows:
    """Accuracy / macro-F1, against a balanced LinearSVC on TF-IDF."""
    for name, train, (texts, labels) in _hard_cases(folder):
        peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(class_weight="balanced"))
        seconds, model = timed(partial(mmlr_fast.fit_text, *train))
        models = {
            "The defaults": model,
            "`calibrate=False`": mmlr_fast.fit_text(*train, calibrate=False),
            "`LinearSVC`": peer.fit(*train),
        }
        scores = {key: f1_scores(labels, each.predict(texts)) for key, each in models.items()}
        yield {"Corpus": name, **scores, "Our time": duration(seconds)}


def probabilities(folder: Path) -> Rows:
    """The stated confidence, and the precision that `min_precision` gives, on the test set."""
    for corpus, precision in (
        ("imdb", 0.95),
        ("banking77", 0.98),
        ("clinc150", 0.98),
        ("ohsumed", 0.9),
        ("wordnet", 0.9),
    ):
        texts, labels = _read(folder, corpus, "test")
        model = mmlr_fast.fit_text(*_read(folder, corpus, "train"), min_precision=precision)
        chances, answers = model.predict_proba(texts), model.predict(texts)
        stated, is_right = chances.max(axis=1), model.classes_[chances.argmax(axis=1)] == labels
        errors = np.bincount(np.minimum(10 * stated, 9).astype(int), stated - is_right)
        is_given = np.not_equal(answers, None)
        yield {
            "Corpus": corpus,
            "Held-out / test accuracy": _percents(model.validation_.accuracy, is_right.mean()),
            "Calibration error": _percents(np.abs(errors).sum() / len(labels)),
            "Log-loss": f"{log_loss(chances, np.searchsorted(model.classes_, labels)):.3f}",
            "Precision asked / got": _percents(precision, is_right[is_given].mean()),
            "Coverage": _percents(is_given.mean()),
        }


def outside(folder: Path) -> Rows:
    """The texts of no class that are rejected by a cut which keeps 95% of the others."""
    for corpus, known in ("clinc150", "test"), ("languages", "udhr"):
        model = mmlr_fast.fit_text(*_read(folder, corpus, "train"))
        inside, beyond = (
            model.predict_proba(_read(folder, corpus, split)[0]).max(axis=1)
            for split in (known, "outside")
        )
        rejected = np.mean(beyond < np.quantile(inside, 1 - KEPT_SHARE))
        yield {"Corpus": corpus, "Rejected": _percents(rejected)}


def suspects(folder: Path) -> Rows:
    """How many of the first 100 suspects are among the 5% of labels that were changed."""
    texts, labels = _read(folder, "banking77", "train")
    rng, (classes, numbers) = np.random.default_rng(0), np.unique(labels, return_inverse=True)
    is_changed = rng.random(len(labels)) < CHANGED_SHARE
    numbers += is_changed * rng.integers(1, len(classes), len(labels))
    for folds in "auto", 5:
        model = mmlr_fast.fit_text(texts, classes[numbers % len(classes)], folds=folds)
        n_found = sum(is_changed[each.row] for each in model.validation_.suspects(N_SUSPECTS))
        yield {"Folds": str(folds), "Found": str(n_found)}


def _hard_cases(folder: Path) -> Iterator[tuple[str, Texts, Texts]]:
    yield "ohsumed", _read(folder, "ohsumed", "train"), _read(folder, "ohsumed", "test")
    for name, (corpus, shares, most_tested) in THINNED.items():
        rng = np.random.default_rng(0)
        train = _thinned(_read(folder, corpus, "train"), shares, rng)
        test = _thinned(_read(folder, corpus, "test"), shares * most_tested / shares.max(), rng)
        yield name, train, test
    texts, labels = _read(folder, "languages", "train")
    joined, owners = [], []
    for label in np.unique(labels):
        own = texts[labels == label]
        for part in np.split(own, range(MESSAGES_IN_A_LONG_ROW, len(own), MESSAGES_IN_A_LONG_ROW)):
            joined.append(" ".join(part))
            owners.append(label)
    train = np.array(joined, object), np.array(owners)
    yield "languages-long", train, _read(folder, "languages", "test")


def _thinned(corpus: Texts, shares: np.ndarray, rng: np.random.Generator) -> Texts:
    texts, labels = corpus
    is_kept = rng.random(len(labels)) < shares[np.unique(labels, return_inverse=True)[1]]
    return texts[is_kept], labels[is_kept]


def _read(folder: Path, corpus: str, split: str) -> Texts:
    texts, labels = mmlr_fast.read_text(corpus_file(folder, corpus, split), label_case="keep")
    return np.array(texts, object), np.array(labels)


def _percents(*shares: float) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in shares)


MEASUREMENTS = accuracy, probabilities, outside, suspects
