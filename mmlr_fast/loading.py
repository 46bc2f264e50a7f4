"""`load`, for every kind of model."""

from typing import Any

from .formats.models import PathOrFile, read_model
from .model import Model
from .text.model import TextModel


def load(path: PathOrFile) -> Any:
    """Read a model that ``save`` or ``mmlr train`` wrote, or one of LIBLINEAR's classifiers.

    That is a `TextModel` if the file has a vocabulary, and else a `Model`. `path` may also be a
    file that is open in binary mode. The format is told from the content, and any compression
    from the name. Loading never runs code from the file.

    Raises
    ------
    ValueError
        If the file is no model, is damaged or cut short, or has a newer format.
    """
    fitted, _ = read_model(path)
    return Model(fitted) if fitted.text is None else TextModel(fitted)
