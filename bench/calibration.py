"""Test log-loss of calibrate=True, against CalibratedClassifierCV(LinearSVC())."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from bench.cache import Labelled
from bench.datasets import Corpus
from bench.report import duration, table
from bench.timing import timed
from mmlr_fast.demo import read_tsv
from mmlr_fast.sklearn import MMLRClassifier

FEWEST_ROWS_IN_A_BIN = 1000  # for a standard error of about 1.5 points
FEWEST_ROWS_OF_A_LABEL = 5  # the peer needs one in each fold


def problems(folder: Path) -> Iterator[tuple[str, Labelled, Labelled]]:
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
    (texts, tags), (test_texts, test_tags) = (read_tsv(corpus.file(s)) for s in ("train", "test"))
    vectoriser, binariser = TfidfVectorizer(sublinear_tf=True, min_df=2), MultiLabelBinarizer()
    X, Y = vectoriser.fit_transform(texts), binariser.fit_transform(row.split(",") for row in tags)
    test_Y = binariser.transform(row.split(",") for row in test_tags)
    kept = Y.sum(axis=0) >= FEWEST_ROWS_OF_A_LABEL
    yield corpus.name, (X, Y[:, kept]), (vectoriser.transform(test_texts), test_Y[:, kept])


def log_loss(probabilities: np.ndarray, y: np.ndarray) -> float:
    if y.ndim > 1:
        return -np.log(np.where(y, probabilities, 1 - probabilities)).mean()
    return -np.log(probabilities[np.arange(len(y)), y]).mean()


def worst_bin(probabilities: np.ndarray, y: np.ndarray) -> float:
    """Bin the stated confidence in tenths, and give its largest error in points."""
    if y.ndim > 1:
        stated, is_right = probabilities.ravel(), y.ravel()
    else:
        stated, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.minimum(10 * stated, 9).astype(int)
    counts, errors = np.bincount(bins), np.bincount(bins, stated - is_right)
    is_full = counts >= FEWEST_ROWS_IN_A_BIN
    return 100 * np.abs(errors[is_full] / counts[is_full]).max(initial=0)


def rows(folder: Path) -> Iterator[tuple[str, ...]]:
    for name, train, (X, y) in problems(folder):
        for class_weight in None, "balanced":
            peer = CalibratedClassifierCV(LinearSVC(class_weight=class_weight), n_jobs=2)
            ours = MMLRClassifier(calibrate=True, class_weight=class_weight)
            both = ours, OneVsRestClassifier(peer) if y.ndim > 1 else peer
            seconds = [timed(partial(estimator.fit, *train))[0] for estimator in both]
            probabilities = [estimator.predict_proba(X) for estimator in both]
            losses = [log_loss(p, y) for p in probabilities]
            yield (
                name + (", balanced" if class_weight else ""),
                f"{losses[0]:.4f} / {losses[1]:.4f}",
                f"{losses[0] / losses[1]:.2f}",
                " / ".join(f"{worst_bin(p, y):.1f}" for p in probabilities),
                " / ".join(map(duration, seconds)),
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.calibration", description=__doc__)
    parser.add_argument("corpora", type=Path, help="a folder with the race's corpora and reuters")
    header = "Case", "Log-loss, ours / peer", "Ratio", "Worst bin, points", "Time"
    print(table(header, rows(parser.parse_args().corpora)))


if __name__ == "__main__":
    main()
