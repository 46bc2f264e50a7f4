"""How good predictions are."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import f1_score

FEWEST_ROWS_IN_A_BIN = 1000  # for a standard error of about 1.5 points


def f1_scores(truth: Any, predicted: Any) -> str:
    """Give micro / macro F1 in percent. With one label a row, the first is the accuracy."""
    scores = (
        f1_score(truth, predicted, average=way, zero_division=0) for way in ("micro", "macro")
    )
    return " / ".join(f"{100 * score:.1f}" for score in scores)


def precisions(top: np.ndarray, Y: sparse.csr_matrix) -> str:
    """Give P@1 / 3 / 5 in percent, from each row's five best labels."""
    hits = np.asarray(Y[np.arange(len(top))[:, None], top].todense())
    return " / ".join(f"{100 * hits[:, :k].mean():.1f}" for k in (1, 3, 5))


def log_loss(probabilities: np.ndarray, y: np.ndarray) -> float:
    if y.ndim > 1:
        return -np.log(np.where(y, probabilities, 1 - probabilities)).mean()
    return -np.log(probabilities[np.arange(len(y)), y]).mean()


def worst_bin(probabilities: np.ndarray, y: np.ndarray) -> str:
    """Bin the stated confidence in tenths, and give its largest error in points."""
    if y.ndim > 1:
        stated, is_right = probabilities.ravel(), y.ravel()
    else:
        stated, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.minimum(10 * stated, 9).astype(int)
    counts, errors = np.bincount(bins), np.bincount(bins, stated - is_right)
    is_full = counts >= FEWEST_ROWS_IN_A_BIN
    worst = np.abs(errors[is_full] / counts[is_full]).max(initial=0)
    return f"{100 * worst:.1f}" if is_full.any() else "–"
