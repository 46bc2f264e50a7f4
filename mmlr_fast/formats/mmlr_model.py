"""Our model file: a JSON header, plain arrays and a checksum. See docs/file-formats.md."""

import dataclasses
import json
import math
import numbers
import struct
import zlib
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from .._checks.memory import check_memory
from .._prediction.calibration import Calibration
from .._problem.options import Options
from .._solvers.monitor import Progress
from .._types import Array, Floats
from ..model import Model

MAGIC = b"\x89MMLR\x00\r\n"  # as in PNG, a transfer that mangles text mangles this
VERSION = 2

_PREAMBLE = struct.Struct("<QQ")  # the version, and the header's length
_CHECKSUM = struct.Struct("<I")
_FEATURES_PER_PIECE = 1 << 20
_FLOAT, _INDEX = np.dtype("<f8"), np.dtype("<i8")

# The header's keys for the fields that JSON holds as they are, and the types that they allow.
_SCALARS: dict[str, tuple[str, Any]] = {
    "is_joint": ("is_joint", bool),
    "is_multilabel": ("is_multilabel", bool),
    "objective": ("objective_", float | int),
    "duality_gap": ("duality_gap_", float | int),
    "converged": ("converged_", bool),
    "n_iter": ("n_iter_", int),
    "solver": ("solver_", str),
    "zero_based": ("zero_based", bool | None),
    "intercept_scaling": ("intercept_scaling", float | int | None),
}
_UNSIZED_TYPES = {"U": "str", "S": "bytes", "O": "object"}
_LABEL_TYPES = {
    *_UNSIZED_TYPES.values(),
    *(np.dtype(code).name for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]),
}


def write(model: Model, file: IO[bytes]) -> None:
    """Write a model that `check_model` has passed."""
    weights = model.coef_.T
    starts = range(0, len(weights) + 1, _FEATURES_PER_PIECE)  # a hashed model may have billions
    used = np.concatenate(
        [at + np.flatnonzero(weights[at : at + _FEATURES_PER_PIECE].any(axis=1)) for at in starts]
    )
    # A listed feature costs one number more, so the list must pay for itself.
    is_listed = len(used) * (weights.shape[1] + 1) < weights.size
    classes = model.classes_
    header = {key: getattr(model, field) for key, (field, _) in _SCALARS.items()} | {
        "n_features": weights.shape[0],
        "n_columns": weights.shape[1],
        "n_listed": len(used) if is_listed else None,
        "classes": classes,
        "class_type": _UNSIZED_TYPES.get(classes.dtype.kind, classes.dtype.name),
        "label_order": model.label_order,
        "feature_names": model.feature_names_in_,
        "history": model.history_,
        "calibration": model.calibration_,
    }
    plain = {key: _to_json(value) for key, value in header.items()}
    plain["options"] = {
        field.name: _to_json(getattr(model.options, field.name))
        for field in dataclasses.fields(Options)
    }
    text = json.dumps(plain, allow_nan=False).encode("ascii")
    text += b" " * (-len(text) % _FLOAT.itemsize)

    parts: list[Any] = [MAGIC, _PREAMBLE.pack(VERSION, len(text)), text]
    parts.append(np.ascontiguousarray(model.intercept_, _FLOAT))
    if is_listed:
        parts.append(used.astype(_INDEX))
    parts.append(np.ascontiguousarray(weights[used] if is_listed else weights, _FLOAT).ravel())
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
        file.write(part)
    file.write(_CHECKSUM.pack(checksum))


def read(file: IO[bytes]) -> Model:
    """Read a file that `write` wrote."""
    if file.read(len(MAGIC)) != MAGIC:
        raise ValueError("this is not a model, or it was cut short or damaged by a copy as text")
    content = bytearray()  # grown by what is there, whatever the file says of its size
    while piece := file.read(1 << 20):
        content += piece
    if len(content) < _PREAMBLE.size + _CHECKSUM.size:
        raise ValueError("the model is cut short")
    version, header_length = _PREAMBLE.unpack_from(content)
    if version > VERSION:
        raise ValueError(
            f"the model has format version {version}, but this release reads up to {VERSION}: "
            "it is damaged, or needs a newer mmlr_fast"
        )
    body = memoryview(content)[: -_CHECKSUM.size]
    if _CHECKSUM.unpack_from(content, len(body)) != (zlib.crc32(body, zlib.crc32(MAGIC)),):
        raise ValueError("the model is damaged or cut short: its checksum is wrong")
    body = body[_PREAMBLE.size :]
    try:
        header = json.loads(bytes(body[:header_length]), object_hook=_from_json)
        return _build(header, body[header_length:], version)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ValueError(f"the model is malformed: {error!r}") from error


def _build(header: dict[str, Any], arrays: memoryview, version: int) -> Model:
    for key, (_, allowed) in _SCALARS.items():
        if not isinstance(header[key], allowed):
            raise TypeError(f"{key} is {header[key]!r}")
    if header["class_type"] not in _LABEL_TYPES:
        raise TypeError(f"class_type is {header['class_type']!r}")
    calibration = None
    if header["calibration"] is not None:
        curves: Any = [_array_or_none(values, np.float64) for values in header["calibration"]]
        calibration = Calibration.linear(*curves) if version == 1 else Calibration(*curves)
    intercepts, weights = _read_weights(header, arrays)
    return Model(
        coef_=weights.T,
        intercept_=intercepts,
        classes_=np.array(header["classes"], header["class_type"]),
        options=Options(**header["options"]),
        feature_names_in_=_array_or_none(header["feature_names"], object),
        history_=[Progress(*entry) for entry in header["history"]],
        calibration_=calibration,
        label_order=_array_or_none(header["label_order"], np.int64),
        **{field: header[key] for key, (field, _) in _SCALARS.items()},
    )


def _read_weights(header: dict[str, Any], arrays: memoryview) -> tuple[Floats, Floats]:
    n_features, n_columns, n_listed = header["n_features"], header["n_columns"], header["n_listed"]
    n_indices, n_rows = (0, n_features) if n_listed is None else (n_listed, n_listed)
    if not all(isinstance(n, int) and n >= 0 for n in (n_features, n_columns, n_rows)):
        raise ValueError("a size is not a count")
    if len(arrays) != _FLOAT.itemsize * (n_columns + n_indices + n_rows * n_columns):
        raise ValueError("the arrays do not have the stated sizes")
    intercepts, indices, rows = np.split(
        np.frombuffer(arrays, _FLOAT), [n_columns, n_columns + n_indices]
    )
    intercepts, rows = intercepts.astype(np.float64), rows.reshape(n_rows, n_columns)
    if n_listed is None:
        return intercepts, rows.astype(np.float64, copy=False)
    used = indices.view(_INDEX)
    if ((used < 0) | (used >= n_features)).any() or (np.diff(used) <= 0).any():
        raise ValueError("the listed features are out of range or out of order")
    size = f"the weights of {n_features:,} columns × {n_columns:,} classes"
    check_memory(_FLOAT.itemsize * n_features * n_columns, size)
    weights = np.zeros((n_features, n_columns))
    weights[used] = rows
    return intercepts, weights


def _array_or_none(values: list[Any] | None, dtype: type) -> Array | None:
    return None if values is None else np.array(values, dtype)


def _to_json(value: Any) -> Any:
    """Spell what strict JSON lacks as an object of one key, which `_from_json` undoes."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else {"float": str(float(value))}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, Mapping):
        return {"dict": _to_json(list(value.items()))}
    if isinstance(value, list | tuple):
        return [_to_json(item) for item in value]
    raise ValueError(f"a model file cannot hold {value!r}, which is a {type(value).__name__}")


def _from_json(members: dict[str, Any]) -> Any:
    match members:
        case {"float": text}:
            return float(text)
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"dict": pairs}:
            return dict(pairs)
    return members
