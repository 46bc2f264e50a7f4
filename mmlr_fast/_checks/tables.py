"""Data frames and dense arrays: their names, their missing entries and their sparse columns.

A frame shows its columns as attributes, and its columns may be any words. So nothing here asks
an instance whether it has an attribute.
"""

import numbers
import sys
from typing import Any

import numpy as np

from .._types import Array, Floats, Matrix

_MOST_STORED = 0.85  # of a sparse matrix's entries; fewer gaps are likelier to be missing values
_LONGEST_FIXED_LABEL = 64


def array_of_labels(labels: list[Any], dtype: str | None = None) -> Array:
    """Keep long strings as objects, or every prediction would take the room of the longest."""
    for kind in str, bytes:
        are_strings = all(isinstance(label, kind) for label in labels)
        if are_strings and max(map(len, labels), default=0) > _LONGEST_FIXED_LABEL:
            return np.array(list(map(kind, labels)), object)
    return np.array(labels, dtype)


def column_labels(table: Any) -> list[Any] | None:
    """Return the labels of a pandas, polars or Arrow table's columns, unless they are numbers."""
    labels = _any_labels(table)
    return None if all(isinstance(label, numbers.Number) for label in labels) else labels


def label_names(table: Any) -> Array | None:
    """Return the names of a table of labels: its columns' whole numbers, or else their text."""
    if not (labels := _any_labels(table)):
        return None
    is_whole = all(isinstance(label, numbers.Integral) for label in labels)
    return array_of_labels(labels if is_whole else [str(label) for label in labels])


def _any_labels(table: Any) -> list[Any]:
    for attribute in "column_names", "columns":  # Arrow's `columns` are the data
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return []


def only_column(table: Any, name: str) -> Any:
    """Unwrap a table or an array of one column. Anything that is not a table stays as it is."""
    if isinstance(table, np.ndarray):
        columns: Any = np.asarray(table).T if type(table) is np.matrix else table.T
        if table.ndim < 2:
            return table
    elif not (labels := _any_labels(table)):
        return table
    else:
        is_arrow = hasattr(type(table), "column_names")
        columns = labels if len(labels) > 1 else table.columns if is_arrow else [table[labels[0]]]
    if len(columns) != 1:
        raise ValueError(f"{name} has {len(columns):,} columns: choose one, or join them")
    return columns[0]


def column_names(table: Any) -> Array | None:
    labels = column_labels(table)
    return None if labels is None else np.array([str(label) for label in labels], dtype=object)


def as_array(values: Any) -> Array:
    """View anything dense as an array, with None for its masked entries."""
    if type(values) is np.ndarray:
        return values
    if arrow := sys.modules.get("pyarrow"):
        values = _as_plain_arrow(values, arrow)
    if (polars := sys.modules.get("polars")) and isinstance(values, polars.Series):
        return values.to_numpy()  # with strings as objects, which `asarray` would pad to one length
    if isinstance(values, list | tuple) and np.ma.MaskedArray in set(map(type, values)):
        values = np.ma.array(values)
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), values.data)
    return np.asarray(values)


def _as_plain_arrow(values: Any, arrow: Any) -> Any:
    """Arrow gives NumPy a real value for each null of a category, and cannot convert all views."""
    if isinstance(values, arrow.Table):
        columns = [_as_plain_arrow(column, arrow) for column in values.columns]
        return arrow.table(columns, values.column_names)
    if not isinstance(values, arrow.Array | arrow.ChunkedArray):
        return values
    item = getattr(values.type, "value_type", None)
    if arrow.types.is_dictionary(values.type):
        item = arrow.large_string() if arrow.types.is_string_view(item) else item
        return values.cast(arrow.dictionary(values.type.index_type, item)).cast(item)
    is_plain = item is None or arrow.types.is_primitive(item)
    return values if is_plain else arrow.array(values.to_pylist())  # lists of tags


def as_floats(array: Array) -> Floats:
    """Convert to float64, with NaN for whatever is missing."""
    if array.dtype.kind == "c":
        raise ValueError("they are complex")
    if array.dtype.kind == "O" and (pandas := sys.modules.get("pandas")):
        array = np.where(pandas.isna(array), np.nan, array)  # pandas.NA does not convert
    return array.astype(np.float64, copy=False)


def has_sparse_columns(table: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(table, pandas.DataFrame):
        return False
    return any(isinstance(dtype, pandas.SparseDtype) for dtype in table.dtypes)


def from_sparse_columns(frame: Any) -> Matrix:
    """Gather a pandas frame's columns, of which some may be dense, into a CSC matrix."""
    import scipy.sparse  # late, as `_sparse` explains

    columns = [column.array for _, column in frame.items()]
    is_nan_zero = _looks_like_a_sparse_matrix([c for c in columns if np.isnan(_fill_of(c) or 0)])
    rows, values = zip(*(_entries(column, is_nan_zero) for column in columns), strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    arrays = np.concatenate(values), np.concatenate(rows), starts
    return scipy.sparse.csc_array(arrays, shape=frame.shape)


def _fill_of(column: Any) -> float | None:
    is_sparse = hasattr(type(column), "sp_index")
    return float(as_floats(np.array([column.fill_value]))[0]) if is_sparse else None


def _looks_like_a_sparse_matrix(columns: list[Any]) -> bool:
    """pandas 3.0 gives a SciPy matrix's zeros the fill NaN, which else marks missing values."""
    n_stored = sum(len(column.sp_values) for column in columns)
    has_zeros = not all(as_floats(column.sp_values).all() for column in columns)
    return not has_zeros and n_stored <= _MOST_STORED * sum(map(len, columns))


def _entries(column: Any, is_nan_zero: bool) -> tuple[Array, Floats]:
    fill = _fill_of(column)
    if fill == 0 or (fill is not None and np.isnan(fill) and is_nan_zero):
        return column.sp_index.to_int_index().indices, as_floats(column.sp_values)
    dense = as_floats(as_array(column))
    rows = np.flatnonzero(dense)
    return rows, dense[rows]
