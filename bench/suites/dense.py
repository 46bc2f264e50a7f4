"""Dense rows: embeddings, and pixels that nobody has scaled."""

import itertools
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage, special
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import mmlr_fast
from bench.peers.solvers import ITERATIONS
from bench.race.objective import LOSSES
from bench.tables import Rows, duration, race_cells
from bench.timing import median_seconds, timed

Labelled = tuple[np.ndarray, np.ndarray]


def embeddings(_: Path) -> Rows:
    """Logistic fits of 50,000 × 384 float32 against scikit-learn's best solver, and predictions."""
    for n_classes, is_standardised in itertools.product((2, 10), (False, True)):
        X, y = _embeddings(n_classes)
        if is_standardised:
            X = (X - X.mean(axis=0)) / X.std(axis=0)
        fit = partial(mmlr_fast.fit, X, y, loss="logistic")
        model = fit()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the peers are stopped early on purpose
            peers = [_peer_reaching(model.objective_, X, y, way) for way in ("lbfgs", "newton-cg")]
            ours, *theirs = median_seconds(fit, *(partial(peer.fit, X, y) for peer in peers))
        row = {"Embeddings": f"{n_classes} classes" + ", standardised" * is_standardised}
        row |= race_cells(ours, "scikit-learn", min(theirs))
        for order in "CF":
            rows = np.asarray(X, order=order)
            times = median_seconds(partial(model.predict, rows), partial(peers[0].predict, rows))
            row[f"Of `predict`, in {order} order"] = f"{times[1] / times[0]:.1f}"
        yield row


def pixels(_: Path) -> Rows:
    """Default fits of 20,000 images, once each."""
    X, y = _pixels()
    for loss in LOSSES:
        row = {"Loss": loss}
        for largest in 1, 255:
            seconds, model = timed(partial(mmlr_fast.fit, X / (255 / largest), y, loss=loss))
            row[f"Values up to {largest}"] = duration(seconds) + ", NOT CERTIFIED" * (
                not model.converged_
            )
        yield row


def _peer_reaching(target: float, X: np.ndarray, y: np.ndarray, solver: str) -> LogisticRegression:
    """Find about the fewest iterations that come within our default tolerance of the objective."""
    for max_iter in ITERATIONS:
        peer = LogisticRegression(solver=solver, max_iter=max_iter, tol=1e-12).fit(X, y)
        coef = peer.coef_.astype(np.float64)
        scores = X @ coef.T + peer.intercept_
        if len(coef) == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        losses = special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
        if 0.5 * np.sum(coef**2) + losses.sum() <= target * (1 + 1e-4):
            return peer
    raise SystemExit(f"{solver} never reaches our objective")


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


MEASUREMENTS = embeddings, pixels
