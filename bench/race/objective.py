"""The judge: every objective in plain NumPy and SciPy, sharing no code with any contestant."""

import numpy as np
from scipy import special

from bench.datasets import Dataset

LOSSES = ("mmlr", "logistic", "hinge", "squared_hinge")
MARGIN_AND_GAMMA = {"mmlr": (1.0, 10.0), "logistic": (0.0, 1.0)}


def objective(coef: np.ndarray, data: Dataset, loss: str) -> float:
    """Return P for weights of shape (1, d) or (K, d); one-vs-rest is summed over the classes."""
    coef = np.asarray(coef, dtype=np.float64)
    scores = data.X @ coef.T
    if loss == "squared_hinge":
        total = np.sum(np.maximum(0, 1 - _signs(data) * scores) ** 2)
    elif loss == "hinge" and data.n_classes == 2:
        total = np.maximum(0, 1 - _signs(data) * scores).sum()
    elif loss == "hinge":
        total = _violations(scores, data.y, 1.0).max(axis=1).sum()
    else:
        margin, gamma = MARGIN_AND_GAMMA[loss]
        if data.n_classes == 2 or data.is_l1:
            total = np.logaddexp(0, gamma * (margin - _signs(data) * scores)).sum() / gamma
        else:
            exponents = gamma * _violations(scores, data.y, margin)
            total = special.logsumexp(exponents, axis=1).sum() / gamma
    penalty = np.abs(coef).sum() if data.is_l1 else 0.5 * np.sum(coef**2)
    return float(penalty + data.C * total)


def _signs(data: Dataset) -> np.ndarray:
    """Return the +1 or -1 of each row in each two-class problem."""
    positives = [1] if data.n_classes == 2 else np.arange(data.n_classes)
    return np.where(data.y[:, None] == positives, 1.0, -1.0)


def _violations(scores: np.ndarray, y: np.ndarray, margin: float) -> np.ndarray:
    rows = np.arange(len(y))
    violations = scores + (margin - scores[rows, y])[:, None]
    violations[rows, y] = 0
    return violations
