"""Strict JSON, in which what it lacks is spelled as an object of one key."""

import json
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np


def dumps(fields: Mapping[str, Any]) -> bytes:
    plain = {name: _tagged(value) for name, value in fields.items()}
    return json.dumps(plain, allow_nan=False, separators=(",", ":")).encode("ascii")


def loads(text: bytes) -> Any:
    return json.loads(text, object_hook=_untagged)


def _tagged(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else {"float": str(float(value))}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, Mapping):
        return {"dict": _tagged(list(value.items()))}
    if isinstance(value, list | tuple):
        return [_tagged(item) for item in value]
    raise ValueError(f"a model file cannot hold {value!r}, which is a {type(value).__name__}")


def _untagged(members: dict[str, Any]) -> Any:
    match members:
        case {"float": text}:
            return float(text)
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"dict": pairs}:
            return dict(pairs)
    return members
