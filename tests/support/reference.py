"""Slow, dense and plain: the objectives and their optima, with nothing from the package.

`objectives` is the table of losses written out. `solve` finds the optimum by methods unlike the
package's: Newton's with exact Hessians, and interior-point methods for the hinge and for L1.
"""

import functools
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import softmax

MARGINS = {"mmlr": 1.0, "logistic": 0.0, "hinge": 1.0, "squared_hinge": 1.0}
GAMMAS = {"mmlr": 10.0, "logistic": 1.0}


class Optimum(NamedTuple):
    coef: np.ndarray
    intercept: np.ndarray
    objectives: np.ndarray  # one for each binary problem, or one in all for a joint one


class Problem:
    """A training set and the options of `fit` that define its objective."""

    def __init__(
        self,
        X,
        y,
        *,
        loss="mmlr",
        C=1.0,
        l1_ratio=0.0,
        gamma=None,
        multi_class="auto",
        fit_intercept=True,
        sample_weight=None,
        class_weight=None,
    ):
        self.X = X.astype(float).toarray() if scipy.sparse.issparse(X) else np.asarray(X, float)
        self.loss, self.fit_intercept, self.l1_ratio = loss, fit_intercept, l1_ratio
        self.margin, self.gamma = MARGINS[loss], gamma or GAMMAS.get(loss)
        y = np.asarray(y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if y.ndim == 2:
            self.is_own, self.is_joint = y == 1, False
        else:
            classes = np.unique(y)
            self.is_own = y[:, None] == classes
            if class_weight == "balanced":
                factors = weights.sum() / (len(classes) * (weights @ self.is_own))
            else:
                factors = np.array([(class_weight or {}).get(label, 1) for label in classes])
            weights = weights * (self.is_own @ factors)
            self.is_joint = len(classes) > 2 and multi_class != "ovr" and loss != "squared_hinge"
            if len(classes) == 2:
                self.is_own = self.is_own[:, 1:]
        self.costs = C * weights

    def margins(self, coef, intercept=0.0):
        """Each row's z in each binary problem, or its lead over the best other class."""
        scores = self.X @ coef.T + intercept
        if self.is_joint:
            others = np.where(self.is_own, -np.inf, scores)
            return (scores[self.is_own] - others.max(axis=1))[:, None]
        return np.where(self.is_own, scores, -scores)

    def objectives(self, coef, intercept=0.0):
        shortfall = self.margin - self.margins(coef, intercept)
        if self.loss == "hinge":
            losses = np.maximum(0, shortfall)
        elif self.loss == "squared_hinge":
            losses = np.maximum(0, shortfall) ** 2
        elif self.is_joint:
            scores = self.X @ coef.T + intercept
            u = self.margin * ~self.is_own + scores - scores[self.is_own][:, None]
            losses = np.logaddexp.reduce(self.gamma * u, axis=1, keepdims=True) / self.gamma
        else:
            losses = np.logaddexp(0, self.gamma * shortfall) / self.gamma
        penalties = self.l1_ratio * np.abs(coef) + (1 - self.l1_ratio) * coef**2 / 2
        return penalties.sum(axis=None if self.is_joint else 1) + self.costs @ losses

    def solve(self):
        n_features = self.X.shape[1]
        is_counted = self.costs > 0
        X, is_own, costs = self.X[is_counted], self.is_own[is_counted], self.costs[is_counted]
        is_penalised = np.ones(n_features)
        mean = X.mean(axis=0) * self.fit_intercept
        if self.fit_intercept:
            X = np.column_stack([X - mean, np.ones(len(X))])
            is_penalised = np.append(is_penalised, 0)
        if self.is_joint:
            weights = self._solve_joint(X, is_own, costs, is_penalised)
        else:
            weights = np.array(
                [self._solve_binary(X, column, costs, is_penalised) for column in is_own.T]
            )
        coef, intercept = weights[:, :n_features], weights[:, n_features:].sum(axis=1)
        intercept = intercept - coef @ mean
        return Optimum(coef, intercept, self.objectives(coef, intercept))

    # Both forms are a loss of u = offsets + A @ theta, where A is (rows, choices, unknowns).

    def _solve_binary(self, X, is_own, costs, is_penalised):
        A = np.stack([0 * X, np.where(is_own[:, None], -X, X)], axis=1)
        offsets = np.tile([0, self.margin], (len(X), 1))
        return self._minimise(is_penalised, 0, A, offsets, costs)

    def _solve_joint(self, X, is_own, costs, is_penalised):
        n_rows, n_classes = is_own.shape
        differences = np.eye(n_classes) - is_own[:, None, :]
        A = (differences[..., None] * X[:, None, None, :]).reshape(n_rows, n_classes, -1)
        is_penalised = np.tile(is_penalised, n_classes)
        # Only differences of intercepts matter, so penalising their sum just makes it zero.
        R = np.outer(1 - is_penalised, 1 - is_penalised)
        theta = self._minimise(is_penalised, R, A, self.margin * ~is_own, costs)
        return theta.reshape(n_classes, -1)

    def _minimise(self, is_penalised, R, A, offsets, costs):
        R = R + (1 - self.l1_ratio) * np.diag(is_penalised)
        if self.loss == "hinge":
            return _interior_point(R, A, offsets, costs)
        if self.loss == "squared_hinge":
            smooth = functools.partial(_squared_max, R, A, offsets, costs)
        else:
            smooth = functools.partial(_soft_max, R, A, offsets, costs, self.gamma)
        theta = np.zeros(len(R))
        if not self.l1_ratio:
            return _newton(smooth, theta)
        for barrier in smooth(theta)[0] * 10.0 ** -np.arange(2, 18):
            barred = functools.partial(_with_l1, smooth, self.l1_ratio, is_penalised, barrier)
            theta = _newton(barred, theta)
        return theta


def _with_l1(smooth, l1_ratio, is_penalised, barrier, theta):
    """Add the least over t of  l1_ratio t - barrier log(t² - θ²),  less a constant."""
    value, derivatives = smooth(theta)
    x = l1_ratio * theta / barrier
    root = np.hypot(1, x)

    def with_barrier():
        gradient, hessian = derivatives()
        curvature = l1_ratio**2 / (barrier * root * (1 + root))
        slope = l1_ratio * x / (1 + root)
        return gradient + is_penalised * slope, hessian + np.diag(is_penalised * curvature)

    return value + barrier * is_penalised @ (root - np.log1p(root)), with_barrier


def _scatter(A, weights):
    """Return each row's weighted mean of A over its choices, and the scatter about those means."""
    means = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), A)
    centred = ((A - means[:, None]) * np.sqrt(weights)[..., None]).reshape(-1, A.shape[2])
    return means, centred.T @ centred


def _soft_max(R, A, offsets, costs, gamma, theta):
    u = gamma * (offsets + A @ theta)
    value = theta @ R @ theta / 2 + costs @ np.logaddexp.reduce(u, axis=1) / gamma

    def derivatives():
        means, scatter = _scatter(A, costs[:, None] * softmax(u, axis=1))
        return R @ theta + costs @ means, R + gamma * scatter

    return value, derivatives


def _squared_max(R, A, offsets, costs, theta):
    A = A[:, 1]
    u = np.maximum(0, offsets[:, 1] + A @ theta)

    def derivatives():
        return R @ theta + 2 * (costs * u) @ A, R + 2 * (A.T * costs * (u > 0)) @ A

    return theta @ R @ theta / 2 + costs @ u**2, derivatives


def _newton(evaluate, theta):
    value, derivatives = evaluate(theta)
    for _ in range(2000):
        gradient, hessian = derivatives()
        # The ridge is for an intercept with no curvature. It changes steps, not the optimum.
        step = -np.linalg.solve(hessian + 1e-9 * min(value, 1) * np.eye(len(theta)), gradient)
        decrement = -gradient @ step
        if decrement <= 1e-13 * value:
            return theta + step if evaluate(theta + step)[0] <= value * (1 + 1e-14) else theta
        length = 1.0
        while (trial := evaluate(theta + length * step))[0] > value - length * decrement / 100:
            length /= 4
        theta, (value, derivatives) = theta + length * step, trial
    raise RuntimeError("the reference did not converge")


def _interior_point(R, A, offsets, costs):
    """Minimise ½ θ'Rθ + costs·ξ subject to ξ ≥ offsets + Aθ, by primal-dual path following."""
    theta = np.zeros(len(R))
    slacks = 2.0 - offsets  # ξ - u, from ξ = 2
    duals = np.repeat(costs[:, None], A.shape[1], axis=1) / A.shape[1]
    for _ in range(500):
        value = theta @ R @ theta / 2 + costs @ (offsets + A @ theta).max(axis=1)
        if np.sum(duals * slacks) <= 1e-12 * value:
            return theta
        central, ratios = 0.2 * np.mean(duals * slacks) / slacks, duals / slacks
        rise = ((central.sum(axis=1) - costs) / ratios.sum(axis=1))[:, None]
        means, scatter = _scatter(A, ratios)
        pull = np.einsum("ij,ijk->k", central - ratios * rise, A)
        step = -np.linalg.lstsq(R + scatter, R @ theta + pull, rcond=1e-18)[0]
        slack_step = rise + (means[:, None] - A) @ step
        dual_step = central - ratios * slack_step - duals
        length = 0.95 / max(0.95, (-slack_step / slacks).max(), (-dual_step / duals).max())
        theta = theta + length * step
        slacks, duals = slacks + length * slack_step, duals + length * dual_step
    raise RuntimeError("the reference did not converge")
