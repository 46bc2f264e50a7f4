"""Turns labels into class numbers, and weights into costs."""

import numbers
from collections.abc import Mapping, Sequence, Set
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from .._kernels.grouping import group_items, group_objects, totals_by_code
from .._kernels.machine import Team
from .._problem.options import LARGEST_WEIGHT
from .._rows.data import numbers_in_runs
from .._sparse import csr_array, is_sparse
from .._types import Array, Floats
from .._wording import Message, brief, option
from .matrix import as_csr, check_rows
from .tables import array_of_labels, as_array, as_floats, label_names

# Each costs memory though it teaches nothing, and so many mean that the numbers are identifiers.
_MOST_UNUSED_LABELS = 1 << 20


class Targets(NamedTuple):
    """Each row's classes, as positions in `classes`.

    Multi-label rows list their labels one after another, each row's rising, and `label_starts`
    divides them. They may have been given as a sparse matrix, or as each row's tags.
    """

    classes: Array
    labels: Array
    label_starts: Array | None = None
    is_sparse: bool = False
    has_tags: bool = False

    @classmethod
    def stacked(cls, parts: Sequence[Targets]) -> Targets:
        """Join rows that have the same classes."""
        if len(parts) == 1:
            return parts[0]
        whole = parts[0]._replace(labels=np.concatenate([part.labels for part in parts]))
        lengths = [np.diff(part.label_starts) for part in parts if part.label_starts is not None]
        if not lengths:
            return whole
        return whole._replace(label_starts=np.cumsum(np.concatenate([[0], *lengths])))

    @property
    def is_multilabel(self) -> bool:
        return self.label_starts is not None

    @property
    def n_rows(self) -> int:
        return len(self.labels) if self.label_starts is None else len(self.label_starts) - 1

    def as_given(self) -> Any:
        """Return an array of labels or, for multi-label rows, a 0/1 CSR matrix."""
        if self.label_starts is None:
            return self.classes.take(self.labels)
        entries = np.ones(len(self.labels), np.int8), self.labels, self.label_starts
        return csr_array(entries, shape=(self.n_rows, len(self.classes)))

    def by_row(self, names: Array) -> list[Any]:
        """Give each row's label, or its list of labels, by these names of the classes."""
        labels: list[Any] = names.take(self.labels).tolist()
        if self.label_starts is None:
            return labels
        return [labels[start:stop] for start, stop in pairwise(self.label_starts.tolist())]

    def label_rows(self) -> Array:
        """Give the row of each label."""
        if self.label_starts is None:
            return np.arange(len(self.labels))
        return np.repeat(np.arange(len(self.label_starts) - 1), np.diff(self.label_starts))

    def has(self, rows: Array, labels: Array) -> Array:
        """Say whether each of these rows has its label. No row has -1."""
        stride = len(self.classes) + 1
        return np.isin(rows * stride + labels, self.label_rows() * stride + self.labels)

    def unlabelled_weight(self, row_weights: Floats) -> float:
        starts = self.label_starts
        return 0.0 if starts is None else float(row_weights[np.diff(starts) == 0].sum())

    def of_rows(self, rows: Array) -> Targets:
        if self.label_starts is None:
            return self._replace(labels=self.labels[rows])
        firsts, lengths = self.label_starts[:-1][rows], np.diff(self.label_starts)[rows]
        starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
        labels = self.labels[numbers_in_runs(firsts, lengths)].astype(np.int32, copy=False)
        return self._replace(labels=labels, label_starts=starts)

    def class_totals(self, row_weights: Floats) -> Floats:
        """Add up the weights of each class's rows."""
        if self.label_starts is not None:
            row_weights = np.repeat(row_weights, np.diff(self.label_starts))
        return totals_by_code(self.labels, row_weights, len(self.classes))[1:]


def check_targets(y: Any, n_rows: int, rows_name: str = "X", name: str = "y") -> Targets:
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    names = label_names(y)
    if not is_sparse(y):
        y = _label_array(y)
    elif y.ndim == 1 or y.shape[1] == 1:
        y = y.toarray()
    if y.ndim not in (1, 2) or 0 in y.shape[1:]:
        raise ValueError(f"y must hold a label for each row, but has the shape {y.shape}")
    if y.shape[0] != n_rows:
        raise ValueError(f"{rows_name} has {n_rows} rows but {name} has {y.shape[0]}")
    if y.ndim == 2 and y.shape[1] > 1:
        return _indicator_targets(y, names)._replace(is_sparse=is_sparse(y))
    y = y.reshape(-1)
    return _tag_targets(y) if _lists_tags(y) else _single_targets(y)


def check_sample_weight(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    name = option("sample_weight")
    try:
        weights = as_floats(as_array(sample_weight))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(Message(t"X has {n_rows} rows but {name} has the shape {weights.shape}"))
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights <= LARGEST_WEIGHT)))):
        raise ValueError(
            Message(
                t"{name} is {weights[bad[0]]} in row {bad[0]}; weights must be at least 0 and of "
                t"a scale up to {LARGEST_WEIGHT:g}"
            )
        )
    return np.ascontiguousarray(weights)


def class_factors(class_weight: Mapping[Any, float] | None, classes: Array) -> Floats:
    """Look up each class in a `class_weight` dictionary.

    As in scikit-learn it may name classes that a split lacks, unless that looks like a misspelling.
    """
    if not class_weight:
        return np.ones(len(classes))
    labels = classes.tolist()
    known = set(labels)
    absent = [label for label in class_weight if label not in known]
    if absent and (unnamed := [label for label in labels if label not in class_weight]):
        raise ValueError(
            Message(
                t"{option('class_weight')} names {brief(absent[0])}, but the classes are "
                t"{brief(labels)}. Correct that, or give a weight to {brief(unnamed)} too"
            )
        )
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)


def _label_array(y: Any) -> Array:
    starts_with_text = isinstance(y, list | tuple) and y and isinstance(y[0], str | bytes)
    if starts_with_text or _lists_tags(y):
        return np.fromiter(y, object, len(y))
    try:
        array = as_array(y)
        column = array[:, 0] if array.shape[1:] == (1,) else array
        if _holds_objects(column) and len(column) and _is_collection(column[0]):
            array = column if _lists_tags(column) else as_array(column.tolist())
    except ValueError as error:
        raise ValueError(
            "y has rows of different lengths. Give each row's labels as a set or a list of "
            "strings, or give a 0/1 matrix with a column for each label"
        ) from error
    if array.dtype.kind in "US" and isinstance(y, list | tuple):
        return np.array(y, dtype=object)  # NumPy would have turned a NaN or a number into text
    return array.astype(object) if array.dtype.kind == "T" else array


def _holds_objects(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.kind == "O" and y.ndim == 1


def _is_collection(row: Any) -> bool:
    return isinstance(row, Set | list | tuple | np.ndarray) and getattr(row, "ndim", 1) == 1


def _lists_tags(y: Any) -> bool:
    """Tell sets, and lists of strings, from plain labels and from the rows of a 0/1 matrix."""
    has_empty_rows = False
    for row in y if _holds_objects(y) or isinstance(y, list | tuple) else ():
        if not _is_collection(row):
            if row is None or (isinstance(row, float) and row != row):  # missing, so no clue
                continue
            return False
        if isinstance(row, Set) or len(row):
            return isinstance(row, Set) or isinstance(row[0], str | bytes)
        has_empty_rows = True
    return has_empty_rows


def _tag_targets(y: Array) -> Targets:
    for row, tags in enumerate(y):
        if not _is_collection(tags):
            raise ValueError(f"y gives sets of labels, but row {row} is {brief(tags)}")
    rows = np.repeat(np.arange(len(y)), np.fromiter(map(len, y), np.intp, len(y)))
    flat = _single_targets(np.fromiter(chain.from_iterable(y), object, len(rows)), rows)
    stride = len(flat.classes) + 1
    rows, labels = np.divmod(np.unique(rows * stride + flat.labels), stride)
    starts = np.searchsorted(rows, np.arange(len(y) + 1))
    return Targets(flat.classes, labels.astype(np.int32), starts, has_tags=True)


def _single_targets(y: Array, rows: Array | None = None) -> Targets:
    """`rows` are for messages, if they are not the positions in an array of objects."""
    if y.dtype.kind not in "biufUSO":
        raise ValueError(_unknown_type(f"has the type {y.dtype}"))
    if y.dtype.kind == "O":
        try:
            codes, first_rows = group_objects(y.tolist())
        except TypeError as error:
            raise ValueError(_unknown_type(f"holds an {error}")) from error
        labels = y[first_rows].tolist()
        if rows is not None:
            first_rows = rows[first_rows]
        distinct = _of_one_type(labels, first_rows)
    else:
        as_bytes = np.ascontiguousarray(y).view(np.uint8).reshape(len(y), y.itemsize)
        codes, first_rows = group_items(as_bytes)
        distinct = y[first_rows]
        if y.dtype.kind in "US" and len(y):
            distinct = array_of_labels(distinct.tolist())
    if distinct.dtype.kind == "f":
        if len(bad := np.flatnonzero(~np.isfinite(distinct))):
            found = "NaN, a missing label," if np.isnan(distinct[bad[0]]) else "infinity"
            raise ValueError(f"y contains {found} in row {first_rows[bad[0]]}")
        if len(bad := np.flatnonzero(distinct != np.round(distinct))):
            found = f"is continuous, with {distinct[bad[0]]} in row {first_rows[bad[0]]}"
            raise ValueError(_unknown_type(found))
    classes = np.sort(distinct)  # the first `np.unique` takes longer than a small fit
    if distinct.dtype.kind not in "iu":  # other values may be equal in different bytes
        classes = classes[np.concatenate([[True], classes[1:] != classes[:-1]])[: len(classes)]]
    return Targets(classes, classes.searchsorted(distinct).astype(np.int32).take(codes))


def _of_one_type(labels: list[Any], rows: Array) -> Array:
    for label, row in zip(labels, rows, strict=True):
        is_nan = isinstance(label, numbers.Real) and label != label
        if is_nan or not isinstance(label, str | bytes | numbers.Real | np.bool_):
            raise ValueError(f"y has a missing or unusable label, {brief(label)}, in row {row}")
    array = array_of_labels(labels)
    is_text = any(all(isinstance(label, kind) for label in labels) for kind in (str, bytes))
    for label, kept, row in zip(labels, array.tolist(), rows, strict=True):
        if (array.dtype.kind == "O" and not is_text) or kept != label:
            found = f"mixes types or holds a label that no array can, {brief(label)} in row {row}"
            raise ValueError(_unknown_type(found))
    return array


def _indicator_targets(y: Any, names: Array | None) -> Targets:
    csr = as_csr(y, "y")
    check_rows(csr, Team(1), "y")
    matrix = csr_array(csr[:3], shape=csr.shape, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if len(bad := np.flatnonzero(matrix.data != 1)):
        row = np.searchsorted(matrix.indptr, bad[0], side="right") - 1
        raise ValueError(
            f"a y of several columns is multi-label and holds only 0 and 1, but row {row} "
            f"has {matrix.data[bad[0]]:g}"
        )
    labels, starts = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64)
    n_labels = csr.shape[1]
    if n_labels > _MOST_UNUSED_LABELS and n_labels - len(np.unique(labels)) > _MOST_UNUSED_LABELS:
        raise ValueError(
            f"the labels are numbered up to {n_labels - 1:,}, and over {_MOST_UNUSED_LABELS:,} of "
            "those numbers belong to no row. Number the labels from 0, without gaps"
        )
    if names is None or len(names) != n_labels:  # a table's one column may hold whole rows
        return Targets(np.arange(n_labels), labels, starts)
    distinct, counts = np.unique(names, return_counts=True)
    if counts.max() > 1:
        raise ValueError(f"y has several columns named {brief(distinct[counts.argmax()])}")
    return Targets(names, labels, starts)


def _unknown_type(found: str) -> str:
    return f"Unknown label type: y {found}. Labels are integers, strings or booleans"
