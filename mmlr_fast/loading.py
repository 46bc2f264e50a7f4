"""`load`, for every kind of model."""

import os
from typing import Any

from .formats.models import read_model
from .model import Model
from .text.model import TextModel


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that ``save`` or ``mmlr train`` wrote, or one of LIBLINEAR's classifiers.

    That is a `TextModel` if the file has a vocabulary, and else a `Model`. The format is told from
    the content. Loading never runs code from the file.

    Raises
    ------
    ValueError
        If the file is no model, is damaged or cut short, or has a newer format.
    """
    fitted, _ = read_model(path)
    return Model(fitted) if fitted.text is None else TextModel(fitted)
