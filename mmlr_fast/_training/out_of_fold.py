"""What calibration keeps of a fold: its held-out scores, standardised and of bounded size.

A fold's model differs from the final one in the level and the spread of each class's scores, most
of all at small C. So each model's scores are standardised by its own, on one sample of the rows.
"""

from typing import NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._types import Array, Floats
from .held_out import HeldOut

_SCORES_PER_FOLD = 1 << 17
_ROWS_PER_FOLD = 1 << 13
_N_GROUPS = 160
_LARGEST_SCORE = 1e6  # in deviations; its square must fit in float32
# Magnified, these would pass for evidence. The solver's is left where a hinge gives up on a class.
_ROUNDING_NOISE = 1e-13  # of a score
_SOLVER_NOISE = 1e-6  # of a score, and of the widest spread of any class


class Moments(NamedTuple):
    """The mean and the standard deviation of each class's scores."""

    means: Floats
    deviations: Floats

    @classmethod
    def of(cls, scores: Floats, weights: Floats) -> Moments:
        changes = scores - scores[0]  # so that a constant score has no spread, even by rounding
        mean = np.average(changes, axis=0, weights=weights)
        deviations = np.sqrt(np.average((changes - mean) ** 2, axis=0, weights=weights))
        return cls(scores[0] + mean, deviations)

    def without_noise(self) -> Moments:
        """Give a deviation of 1 to the classes whose scores are as good as constant."""
        sizes, deviations = np.abs(self.means), self.deviations
        of_solver = _SOLVER_NOISE * np.minimum(sizes, deviations.max())
        is_constant = deviations <= np.maximum(_ROUNDING_NOISE * sizes, of_solver)
        return Moments(self.means, np.where(is_constant, 1, deviations))

    def typical(self, live: Array) -> tuple[float, float]:
        """Give the level and the spread of a typical class's scores."""
        level, spread = np.sort([self.means[live], self.deviations[live]])[:, len(live) // 2]
        return float(level), float(spread)

    def standardised(self, scores: Floats) -> Floats:
        """Return float32, with a row for each class."""
        standard = np.clip((scores - self.means) / self.deviations, -_LARGEST_SCORE, _LARGEST_SCORE)
        return np.ascontiguousarray(standard.T, np.float32)


class Totals(NamedTuple):
    """Weights by class, which add up over folds."""

    on: Floats
    off: Floats
    on_squares: Floats  # of each row's weight
    on_score_squares: Floats  # each times its row's weight


class LogLoss(NamedTuple):
    """The log-loss, and its first two derivatives in each logit."""

    loss: float
    gradients: Floats
    curvatures: Floats | None


class Sample(NamedTuple):
    """Rows that each have one of the classes, for a softmax."""

    scores: Floats  # (classes, rows)
    labels: Array
    weights: Floats
    strengths: Floats  # each row's best score, standardised as a typical class's

    def totals(self) -> Totals:
        own = self.scores[self.labels, np.arange(len(self.labels))]
        on, squares, score_squares = (
            np.bincount(self.labels, self.weights * factor, len(self.scores)).astype(np.float64)
            for factor in (1, self.weights, own**2)
        )
        return Totals(on, self.weights.sum() - on, squares, score_squares)

    def log_loss(self, logits: Floats, whole: Totals, needs_curvatures: bool) -> LogLoss:
        """The logits are overwritten."""
        own = self.labels, np.arange(len(self.labels))
        doubt = 2 / (float(whole.on.sum()) + 2)  # as Platt's, so that no slope is infinite
        logits -= logits.max(axis=0)
        aimed = (1 - doubt) * logits[own] + doubt * logits.mean(axis=0)
        odds = np.exp(np.maximum(logits, -60, out=logits), out=logits)  # denormals are slow
        totals = odds.sum(axis=0)
        loss = float(np.einsum("i,i", self.weights, np.log(totals) - aimed, dtype=np.float64))
        spare = 1 - odds / totals if needs_curvatures else None
        gradients = np.multiply(odds, self.weights / totals, out=odds)
        curvatures = None if spare is None else gradients * spare
        gradients -= self.weights * (doubt / len(gradients))
        gradients[own] -= (1 - doubt) * self.weights
        return LogLoss(loss, gradients, curvatures)


class Groups(NamedTuple):
    """Each label's rows in groups of like score, those that have it first, for a sigmoid."""

    scores: Floats  # (labels, 2 * groups)
    weights: Floats
    on_squares: Floats

    def totals(self) -> Totals:
        on, off = np.split(self.weights.astype(np.float64), 2, axis=1)
        score_squares = (on * np.split(self.scores, 2, axis=1)[0] ** 2).sum(axis=1)
        return Totals(on.sum(axis=1), off.sum(axis=1), self.on_squares, score_squares)

    def log_loss(self, logits: Floats, whole: Totals, needs_curvatures: bool) -> LogLoss:
        platt = 1 - 1 / (whole.on.sum() + 2), 1 / (whole.off.sum() + 2)
        aims = np.repeat(np.array(platt, np.float32), logits.shape[1] // 2)
        tails = np.exp(-np.abs(logits).clip(max=60))
        losses = np.log1p(tails) + np.maximum(logits, 0) - aims * logits
        probabilities = np.where(logits < 0, tails, 1) / (1 + tails)
        curvatures = self.weights * tails / (1 + tails) ** 2 if needs_curvatures else None
        loss = float((self.weights * losses).sum(dtype=np.float64))
        return LogLoss(loss, self.weights * (probabilities - aims), curvatures)


OutOfFoldScores = Sample | Groups


def most_bytes(n_rows: int, n_classes: int, is_multilabel: bool) -> int:
    """Bound the size of one fold's out-of-fold scores."""
    if is_multilabel or n_classes == 1:
        return 4 * 4 * _N_GROUPS * n_classes
    return 4 * min(n_rows * n_classes, 2 * _SCORES_PER_FOLD + n_classes**2)


def gather(
    held_out: HeldOut, moments: Moments, targets: Targets, weights: Floats, live: Array, seed: int
) -> OutOfFoldScores:
    """Reduce a fold's rows, all of weight above zero, to their scores on the `live` classes."""
    model = held_out.fitted.weights
    if targets.is_multilabel or model.n_columns == 1:
        return _groups(held_out, moments, targets, weights, live)
    labels = np.searchsorted(live, targets.labels)
    n_wanted = min(_ROWS_PER_FOLD, _SCORES_PER_FOLD // max(1, len(live)))
    rows, weights = stratified_sample(labels, weights, len(live), n_wanted, seed)
    scores = model.scores(held_out.stored, held_out.team, held_out.places[rows])
    standard = moments.standardised(scores)[live]
    level, spread = moments.typical(live)
    strengths = np.clip((scores.max(axis=1) - level) / spread, 0, _LARGEST_SCORE)
    return Sample(standard, labels[rows], weights.astype(np.float32), strengths)


def _groups(
    held_out: HeldOut, moments: Moments, targets: Targets, weights: Floats, live: Array
) -> Groups:
    order = np.argsort(targets.labels, kind="stable")
    rows_by_label = targets.label_rows()[order]
    starts = np.searchsorted(targets.labels[order], np.arange(len(targets.classes) + 1))
    summaries = np.zeros((2, len(live), 2 * _N_GROUPS), np.float32)
    on_squares, edges, place = np.zeros(len(live)), _group_edges(len(weights)), 0
    _, fitted, stored, team, _ = held_out
    for labels, scores in fitted.weights.scores_by_column(stored, team, held_out.places, live):
        standard = Moments(moments.means[labels], moments.deviations[labels]).standardised(scores)
        for label, own_scores in zip(labels, standard, strict=True):
            own = label if targets.is_multilabel else 1  # a pair's column is its second class's
            sides = np.ones(len(weights), np.intp)
            sides[rows_by_label[starts[own] : starts[own + 1]]] = 0
            summaries[:, place] = _in_groups(own_scores, sides, weights, edges)
            on_squares[place] = (weights[sides == 0] ** 2).sum()
            place += 1
    return Groups(summaries[0], summaries[1], on_squares)


def _group_edges(n_rows: int) -> Array:
    """Give each rank its group. Groups shrink to single rows at the ends, where rare labels lie."""
    ranks = np.arange(n_rows) + 0.5
    log_odds = np.log(ranks / (n_rows - ranks))
    groups: Array = (_N_GROUPS * (0.5 + log_odds / (2 * np.log(2 * n_rows + 1)))).astype(np.intp)
    return groups


def _in_groups(
    scores: Floats, sides: Array, weights: Floats, groups: Array
) -> tuple[Floats, Floats]:
    order = np.argsort(scores)
    cells, weights = groups + _N_GROUPS * sides[order], weights[order]
    totals = np.bincount(cells, weights, 2 * _N_GROUPS).astype(np.float64)
    sums = np.bincount(cells, weights * scores[order], 2 * _N_GROUPS)
    return sums / np.where(totals > 0, totals, 1), totals


def stratified_sample(
    labels: Array, weights: Floats, n_classes: int, n_wanted: int, seed: int
) -> tuple[Array, Floats]:
    """Draw rows of every class, those of rare ones the likeliest. Each keeps its total weight."""
    counts = np.bincount(labels, minlength=n_classes)
    shares = np.maximum(counts / max(1, len(labels)), 0.5 / max(1, n_classes))
    quotas = np.minimum(counts, np.ceil(n_wanted * shares))
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    ranks = np.arange(len(order)) - (np.cumsum(counts) - counts)[labels[order]]
    rows = np.sort(order[ranks < quotas[labels[order]]])
    drawn, whole = (np.bincount(labels[some], weights[some]) for some in (rows, slice(None)))
    return rows, weights[rows] * (whole[labels[rows]] / drawn[labels[rows]])
