"""Inputs that are not TF-IDF: embeddings, pixels and click logs; and a machine that is busy."""

import itertools
import multiprocessing
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import ndimage, sparse, special
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import mmlr_fast
from bench.datasets import Source
from bench.objective import LOSSES
from bench.report import Measurement, duration, speed_up
from bench.timing import median_seconds, timed, usable_cpus

Labelled = tuple[np.ndarray, np.ndarray]


def embeddings(_: list[Source]) -> Iterator[Measurement]:
    """Logistic fits of 50,000 × 384 float32 against scikit-learn's best solver, and predictions."""
    for n_classes, is_standardised in itertools.product((2, 10), (False, True)):
        X, y = _embeddings(n_classes)
        if is_standardised:
            X = (X - X.mean(axis=0)) / X.std(axis=0)
        name = f"{n_classes} classes" + ", standardised" * is_standardised
        fit = partial(mmlr_fast.fit, X, y, loss="logistic")
        model = fit()
        peers = [_peer_reaching(model.objective_, X, y, way) for way in ("lbfgs", "newton-cg")]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ours, *theirs = median_seconds(fit, *(partial(peer.fit, X, y) for peer in peers))
        yield Measurement(f"{name}, fit", speed_up(ours, min(theirs)), "at least 3x")
        for order in "CF":
            rows = np.asarray(X, order=order)
            times = median_seconds(partial(model.predict, rows), partial(peers[0].predict, rows))
            yield Measurement(f"{name}, predict in {order} order", speed_up(*times), "0.67x")


def pixels(_: list[Source]) -> Iterator[Measurement]:
    """Default fits of 20,000 images with values up to 255, and of the same divided by 255."""
    X, y = _pixels()
    for loss in LOSSES:
        scaled, _ = timed(partial(mmlr_fast.fit, X / 255, y, loss=loss))
        raw, model = timed(partial(mmlr_fast.fit, X, y, loss=loss))
        measured = f"{raw / scaled:.0f} times {duration(scaled)}, gap {model.duality_gap_:.0e}"
        yield Measurement(loss, measured, "at most 30 times")


def passes(sources: list[Source]) -> Iterator[Measurement]:
    """The passes of the default fit with n_jobs=8, over those with n_jobs=1."""
    corpora = ((f"{s.name} ({s.suite})", (d := s.load()).X, d.y, d.C) for s in _with_l2(sources))
    others = [("click log", *_click_log(), 1.0), ("embeddings", *_embeddings(10), 1.0)]
    for name, X, y, C in itertools.chain(corpora, others):
        counts = (
            "{} {} / {}".format(
                loss, *(mmlr_fast.fit(X, y, loss=loss, C=C, n_jobs=n).n_iter_ for n in (8, 1))
            )
            for loss in LOSSES
        )
        yield Measurement(name, ", ".join(counts), "each at most 1.5")


def busy(sources: list[Source]) -> Iterator[Measurement]:
    """The speed-up of default threads over one, while other processes spin on some of the CPUs."""
    for source in _with_l2(sources):
        data, gains = source.load(), []
        fit = partial(mmlr_fast.fit, data.X, data.y, C=data.C)
        for n_others in usable_cpus() // 2, usable_cpus():
            with multiprocessing.Pool(n_others, initializer=_spin):
                alone, default = median_seconds(partial(fit, n_jobs=1), fit, repeats=5)
            gains.append(f"{n_others} busy: {alone / default:.2f}")
        yield Measurement(f"{source.name} ({source.suite})", ", ".join(gains), "each at least 1")


def _with_l2(sources: list[Source]) -> list[Source]:
    return [source for source in sources if not source.suite.startswith("l1")]


def _spin() -> None:
    for _ in itertools.count():
        pass


def _peer_reaching(target: float, X: np.ndarray, y: np.ndarray, solver: str) -> LogisticRegression:
    """Find about the fewest iterations that come within our default tolerance of the objective."""
    for max_iter in sorted({round(1.15**step) for step in range(8, 50)}):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            peer = LogisticRegression(solver=solver, max_iter=max_iter, tol=1e-12).fit(X, y)
        coef = peer.coef_.astype(np.float64)
        scores = X @ coef.T + peer.intercept_
        if len(coef) == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        losses = special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
        if 0.5 * np.sum(coef**2) + losses.sum() <= target * (1 + 1e-4):
            break
    return peer


def _embeddings(n_classes: int) -> Labelled:
    """Unit rows with a large common part, noise of falling variance and a faint class."""
    rng = np.random.default_rng(0)
    y, common = rng.integers(n_classes, size=50_000), rng.normal(size=384)
    spreads = 3 / np.arange(1, len(common) + 1) ** 0.3
    X = rng.normal(common + rng.normal(0, 0.12, (n_classes, len(common)))[y], spreads)
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def _pixels() -> Labelled:
    """scikit-learn's digits (UCI's), enlarged and placed at random in noisy frames of 28 × 28."""
    rng, digits = np.random.default_rng(0), load_digits()
    picks = rng.integers(len(digits.target), size=20_000)
    framed = np.pad(ndimage.zoom(digits.images, (1, 2.5, 2.5), order=1), ((0,), (4,), (4,)))
    X = np.array([np.roll(framed[i], rng.integers(-2, 3, 2), (0, 1)).ravel() for i in picks])
    X[X <= 3] = 0
    return np.minimum(np.rint(X * rng.uniform(10, 21, X.shape)), 255), digits.target[picks]


def _click_log() -> tuple[sparse.csr_array, np.ndarray]:
    """300,000 rows of eight one-hot fields, drawn from 30,000 visitors, with few clicks."""
    rng = np.random.default_rng(0)
    sizes = np.array([2, 5, 7, 24, 50, 300, 2000, 20_000])
    visitors = np.minimum(rng.zipf(1.3, (30_000, len(sizes))), sizes) + sizes.cumsum() - sizes - 1
    indices = rng.choice(visitors, 300_000).ravel()
    X = sparse.csr_array((np.ones(len(indices)), indices, range(0, len(indices) + 1, len(sizes))))
    logits = X @ rng.normal(0, 0.4, X.shape[1])
    return X, rng.random(len(logits)) < special.expit(logits - logits.mean() - 3)
