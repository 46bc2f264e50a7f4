"""A model's held-out scores as sections. They say nothing of single rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._prediction.validation import Validation
from .._types import Array
from .sections import Section, narrowest, refuse_unknown

_FIELDS, _ARRAYS = ("n_rows", "accuracy"), ("counts", "errors", "above_cuts")
NAMES = ("validation", *(f"validation.{name}" for name in _ARRAYS))


def to_sections(validation: Validation) -> dict[str, Section]:
    arrays = {name: getattr(validation, name) for name in _ARRAYS}
    return {"validation": {name: getattr(validation, name) for name in _FIELDS}} | {
        f"validation.{name}": array if array.dtype.kind == "f" else narrowest(array)
        for name, array in arrays.items()
        if array is not None
    }


def from_sections(sections: Mapping[str, Any], classes: Array) -> Validation | None:
    if sections.keys().isdisjoint(NAMES):
        return None
    fields, counts = sections["validation"], _widened(sections["validation.counts"])
    refuse_unknown("validation field", fields, _FIELDS)
    errors, above_cuts = (_widened(sections[n]) if n in sections else None for n in NAMES[2:])
    n_rows, accuracy = int(fields["n_rows"]), float(fields["accuracy"])
    return Validation(classes, n_rows, accuracy, counts, errors, above_cuts)


def _widened(array: Array) -> Array:
    return array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
