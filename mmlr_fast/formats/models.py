"""Save and load models, in our format or LIBLINEAR's."""

import os
from typing import IO

import numpy as np

from ..model import Model
from . import liblinear_model, mmlr_model
from .atomic import atomic_write
from .paths import local_path

_WRITERS = {"mmlr": mmlr_model.write, "liblinear": liblinear_model.write}
FORMATS = tuple(_WRITERS)


def save_model(model: Model, path: str | os.PathLike[str], format: str = "mmlr") -> None:
    """Write `model` to `path`. If that fails, an existing file is left whole."""
    with atomic_write(path) as file:
        write_model(model, file, format)


def write_model(model: Model, file: IO[bytes], format: str) -> None:
    """Write `model` to an open file."""
    if format not in FORMATS:
        raise ValueError(f"format is {format!r}, but must be {' or '.join(map(repr, FORMATS))}")
    check_model(model)
    _WRITERS[format](model, file)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or ``mmlr train`` wrote, or one of LIBLINEAR's classifiers.

    The format is told from the content. Loading never runs code from the file.

    Raises
    ------
    ValueError
        If the file is no model, is damaged or cut short, or has a newer format.
    """
    return load_with_format(path)[0]


def load_with_format(path: str | os.PathLike[str]) -> tuple[Model, str]:
    """Read a model, and name the format that it had."""
    with open(local_path(path), "rb") as file:
        # A pipe may show only one byte, and no text begins with ours.
        is_ours = file.peek(1)[:1] == mmlr_model.MAGIC[:1]
        try:
            model = mmlr_model.read(file) if is_ours else liblinear_model.read(file)
            check_model(model)
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from error
    return model, "mmlr" if is_ours else "liblinear"


def check_model(model: Model) -> None:
    """Refuse a model whose parts disagree, so that whatever is saved also loads and predicts."""
    n_classes, n_features = model.classes_.size, model.coef_.shape[-1]
    if n_classes < 1:
        raise ValueError("the model has no classes")
    n_columns = 1 if n_classes == 2 and not model.is_multilabel else n_classes
    for name, shape, is_real in (
        ("classes_", (n_classes,), False),
        ("coef_", (n_columns, n_features), True),
        ("intercept_", (n_columns,), True),
        ("feature_names_in_", (n_features,), False),
    ):
        if (array := getattr(model, name)) is None:
            continue
        if array.shape != shape:
            raise ValueError(f"the model's {name} has the shape {array.shape}, but needs {shape}")
        if is_real and not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
            raise ValueError(f"the model's {name} holds NaN or infinity")
    for values in model.calibration_ or ():
        if values is not None and not (values.shape == (n_columns,) and np.isfinite(values).all()):
            raise ValueError("the model's calibration_ lacks a finite value for each class")
    order = model.label_order
    if order is not None and not np.array_equal(np.sort(order), np.arange(n_classes)):
        raise ValueError("the model's label_order does not list each class once")
