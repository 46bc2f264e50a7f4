"""LIBLINEAR's text model, for its classifiers."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np

from .._machine.cpus import available_thread_count
from .._machine.threads import map_in_order
from .._prediction.fitted import Fitted, Report
from .._prediction.rule import Rule
from .._prediction.weights import DenseWeights
from .._problem.options import Options
from .._types import Array, Floats
from .._wording import Message, option
from ._libsvm_text import ParsedChunk, format_rows
from .chunks import whole_lines


class Solver(NamedTuple):
    name: str
    loss: str
    multi_class: str = "ovr"
    l1_ratio: float = 0.0

    def options(self, **others: Any) -> Options:
        return Options(
            loss=self.loss, multi_class=self.multi_class, l1_ratio=self.l1_ratio, **others
        )


# By the number that -s takes.
SOLVERS = {
    0: Solver("L2R_LR", "logistic"),
    1: Solver("L2R_L2LOSS_SVC_DUAL", "squared_hinge"),
    2: Solver("L2R_L2LOSS_SVC", "squared_hinge"),
    3: Solver("L2R_L1LOSS_SVC_DUAL", "hinge"),
    4: Solver("MCSVM_CS", "hinge", "crammer_singer"),
    5: Solver("L1R_L2LOSS_SVC", "squared_hinge", l1_ratio=1.0),
    6: Solver("L1R_LR", "logistic", l1_ratio=1.0),
    7: Solver("L2R_LR_DUAL", "logistic"),
}
CRAMMER_SINGER = SOLVERS[4]
_BY_NAME = {solver.name: solver for solver in SOLVERS.values()}

_FIELDS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")
# LIBLINEAR refuses a header field that it does not know, but reads nothing after the weights.
_ZERO_BASED_MARK = b"#zero_based"
_OURS = option(format="mmlr")
_LABEL_RANGE = np.iinfo(np.int32)
_LONGEST_HEADER_LINE = 1 << 24
_CHUNK_BYTES = 1 << 19
_CHUNK_WEIGHTS = 1 << 14
_BLANKS_TO_LINE_ENDS = bytes.maketrans(b" \t", b"\n\n")


def check_labels(classes: Array, is_multilabel: bool) -> None:
    """Refuse labels that the format cannot hold."""
    if is_multilabel:
        raise ValueError(Message(t"LIBLINEAR's format has no multi-label models; use {_OURS}"))
    for label in classes.tolist():
        is_in_range = isinstance(label, int | float) and (
            _LABEL_RANGE.min <= label <= _LABEL_RANGE.max
        )
        if not is_in_range or label != int(label):
            raise ValueError(
                Message(
                    t"LIBLINEAR's format holds only 32-bit integer labels, not {label!r}; number "
                    t"the classes, or use {_OURS}"
                )
            )


def check_calibration(n_classes: int) -> None:
    """Refuse a calibrated model whose predictions no intercept could reproduce."""
    if n_classes > 2:
        raise ValueError(
            Message(
                t"LIBLINEAR's format cannot hold the calibration that decides among three or more "
                t"classes; leave out {option(calibrate=True)}, which gives the same weights, or "
                t"use {_OURS}"
            )
        )


def order_of_labels(classes: Array, labels: Array) -> Array:
    """Order the classes as LIBLINEAR would, given each row's position in them."""
    if classes.tolist() == [-1, 1]:
        return np.array([1, 0])
    return np.argsort(np.unique(labels, return_index=True)[1])


def _written_order(fitted: Fitted) -> Array:
    """Return the positions in the classes of the file's labels, chosen so that ties agree."""
    if fitted.rule.label_order is not None:
        return fitted.rule.label_order
    return (
        np.array([1, 0]) if len(fitted.rule.classes) == 2 else np.arange(len(fitted.rule.classes))
    )


def write(fitted: Fitted, file: IO[bytes]) -> None:
    """Write a model that `Fitted.check` has passed."""
    check_labels(fitted.rule.classes, fitted.rule.is_multilabel)
    intercepts = _deciding_intercepts(fitted)
    solver, order, bias = _solver_for(fitted), _written_order(fitted), _bias_for(fitted, intercepts)
    labels = " ".join(str(int(label)) for label in fitted.rule.classes[order])
    file.write(
        f"solver_type {solver.name}\nnr_class {len(order)}\nlabel {labels}\n"
        f"nr_feature {fitted.weights.n_features}\nbias {bias:.17g}\nw\n".encode()
    )

    def spell(rows: Floats) -> bytes:
        if len(order) != 2:
            return _format_table(rows[:, order])
        first = rows if order[0] == 1 else -rows
        return _format_table(first * [0.5, -0.5] if solver is CRAMMER_SINGER else first)

    def spell_features(start: int) -> bytes:
        return spell(weights.of_features(np.arange(start, min(start + size, weights.n_features))))

    weights = fitted.weights
    size = max(1, _CHUNK_WEIGHTS // weights.n_columns)
    starts = range(0, weights.n_features, size)
    n_threads = available_thread_count(fitted.options.n_jobs, len(starts))
    with closing(map_in_order(spell_features, starts, n_threads)) as texts:
        file.writelines(texts)
    if bias >= 0:
        file.write(spell(intercepts[None] / (bias or 1)))
    if fitted.zero_based:
        file.write(_ZERO_BASED_MARK + b"\n")


def read(file: io.BufferedReader) -> Fitted:
    """Read a classifier with LF, CRLF or CR line ends, and close the file."""
    with io.TextIOWrapper(file, "utf-8-sig", "replace") as text:
        return _read_text(text)


def _read_text(file: IO[str]) -> Fitted:
    header, n_lines = _read_header(iter(partial(file.readline, _LONGEST_HEADER_LINE), ""))
    (name,) = _field(header, "solver_type", str)
    if name not in _BY_NAME:
        raise ValueError(f"solver_type {name} is not one of LIBLINEAR's classifiers")
    solver = _BY_NAME[name]
    (n_classes,), (n_features,) = _field(header, "nr_class", int), _field(header, "nr_feature", int)
    (bias,) = _field(header, "bias", float)
    if n_classes < 1 or n_features < 0 or not math.isfinite(bias):
        raise ValueError(
            f"nr_class {n_classes}, nr_feature {n_features} and bias {bias} describe no classifier"
        )
    labels = np.array(_field(header, "label", int, n_classes))
    check_labels(labels, is_multilabel=False)
    classes, order = np.unique(labels, return_inverse=True)
    if len(classes) < n_classes:
        raise ValueError("a label is listed twice")

    values, is_zero_based = _read_numbers(file, n_lines + 1)
    shape = n_features + (bias >= 0), n_classes if n_classes > 2 or solver is CRAMMER_SINGER else 1
    if len(values) != math.prod(shape):
        raise ValueError(
            f"the model is damaged or cut short: its header calls for {math.prod(shape):,} "
            f"weights, but there are {len(values):,}"
        )
    rows = values.reshape(shape)
    if n_classes != 2:
        rows = rows.take(np.argsort(order), axis=1)
    else:  # Crammer-Singer keeps w / 2 and its mirror image, which LIBLINEAR does not consult
        rows = rows[:, :1] * (shape[1] if order[0] == 1 else -shape[1])
    options = solver.options(fit_intercept=bias > 0)
    rule = Rule.of(options, classes, solver is CRAMMER_SINGER and n_classes > 2, False)
    return Fitted(
        DenseWeights(rows[:n_features], bias * rows[-1] if bias > 0 else np.zeros(rows.shape[1])),
        rule._replace(label_order=order),
        options,
        Report(solver=name, history=[]),
        zero_based=is_zero_based or None,
        intercept_scaling=bias if bias >= 0 else None,
    )


def _deciding_intercepts(fitted: Fitted) -> Floats:
    """Fold a two-class model's threshold and calibration into the intercept."""
    rule, intercepts = fitted.rule, fitted.weights.intercept
    if rule.min_probability is not None:
        raise ValueError(
            Message(t"LIBLINEAR's format cannot hold {option('min_precision')}; use {_OURS}")
        )
    cut = 0.0 if rule.thresholds is None else rule.thresholds
    if rule.calibration is None or rule.calibration.log_class_weights is None:
        return intercepts - cut
    check_calibration(len(rule.classes))
    if not fitted.weights.stored_values.any():  # the one score may lie on no side of a threshold
        return rule.decisions(intercepts[None])[0] - cut
    return intercepts - rule.calibration.scores_for(cut)


def _solver_for(fitted: Fitted) -> Solver:
    if fitted.report.solver in _BY_NAME:
        return _BY_NAME[fitted.report.solver]
    if fitted.rule.is_joint:
        return CRAMMER_SINGER
    # A logistic name promises that -b 1, a plain sigmoid of each score, gives the probabilities.
    rule, is_l1 = fitted.rule, fitted.options.l1_ratio == 1
    if rule.logit_factor == 1 and rule.calibration is None and rule.thresholds is None:
        return SOLVERS[6 if is_l1 else 0]
    if is_l1:
        return SOLVERS[5]
    svms = {solver.loss: solver for solver in (SOLVERS[1], SOLVERS[3])}
    return svms.get(fitted.options.loss, SOLVERS[3])


def _bias_for(fitted: Fitted, intercepts: Floats) -> float:
    if intercepts.any():
        return fitted.intercept_scaling or 1.0
    if fitted.intercept_scaling is not None:
        return fitted.intercept_scaling
    return 1.0 if fitted.options.fit_intercept else -1.0


def _format_table(rows: Floats) -> bytes:
    """Spell a line for each row, as the LIBSVM writer spells labels that have no features."""
    values = np.add(rows, 0.0, dtype=np.float64, order="C").ravel()  # adding 0 turns -0 into 0
    starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int64)
    text = format_rows(np.empty(0), np.empty(0, np.int64), np.zeros_like(starts), values, starts)
    return text.replace(b",", b" ")


def _read_header(lines: Iterator[str]) -> tuple[dict[str, list[str]], int]:
    header: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        match line.split():
            case []:
                continue
            case ["w"]:
                return header, number
            case [name, *values] if name in _FIELDS and name not in header:
                header[name] = values
            case [name, *_] if header:
                raise ValueError(f"line {number}: {name[:40]!r} does not belong in the header")
            case _:
                break
    if header:
        raise ValueError("the model is cut short: no line 'w' ends its header")
    raise ValueError("this is not a model in mmlr_fast's format or in LIBLINEAR's")


def _field[Value](
    header: dict[str, list[str]], name: str, convert: Callable[[str], Value], count: int = 1
) -> list[Value]:
    words = header.get(name, [])
    if len(words) != count:
        raise ValueError(f"the header's {name} has {len(words)} value(s), but needs {count}")
    try:
        return [convert(word) for word in words]
    except ValueError as error:
        raise ValueError(f"the header's {name} is malformed: {error}") from error


def _read_numbers(file: IO[str], line: int) -> tuple[Floats, bool]:
    """Read to the end; return the numbers, and whether the mark of index 0 was among them."""
    values, is_zero_based = bytearray(), False
    pieces = map(str.encode, iter(partial(file.read, _CHUNK_BYTES), ""))
    with closing(map_in_order(_parse_numbers, whole_lines(pieces))) as chunks:
        for text, chunk in chunks:
            if chunk.complaint:
                rest = text.translate(_BLANKS_TO_LINE_ENDS).split(b"\n", chunk.lines)[-1]
                line += text.count(b"\n", 0, len(text) - len(rest))
                culprit = chunk.culprit[:40].decode(errors="replace")
                raise ValueError(f"line {line}: {culprit!r} is not a finite number")
            if text[-1:].strip():
                raise ValueError("the model may be cut short: its last line has no line end")
            values += chunk.labels.data
            is_zero_based |= b"#" in text and _ZERO_BASED_MARK in text
            line += text.count(b"\n")
    return np.frombuffer(values, np.float64), is_zero_based


def _parse_numbers(text: bytes) -> tuple[bytes, ParsedChunk]:
    """Put each number on a line of its own, where the LIBSVM parser takes it for a label."""
    lines = text.translate(_BLANKS_TO_LINE_ENDS)
    chunk = ParsedChunk(lines, zero_based=False, max_width=0, drop_outside=False, multilabel=False)
    return text, chunk
