"""Lazy prediction."""

from typing import Any

import dask.array as da
import scipy.sparse
from dask.delayed import delayed

from .._types import Matrix
from ..model import Model, fitted_of
from ._blocks import check_row_blocks

_METHODS = ("predict", "decision_function", "predict_proba")


def predict(model: Model, X: Any, *, method: str = "predict") -> Any:
    """Return a Dask array of the model's answers for `X`, computing nothing yet.

    Parameters
    ----------
    model : Model
    X : Dask array of shape (rows, features)
        Each block is a SciPy CSR matrix of whole rows.
    method : {"predict", "decision_function", "predict_proba"}
        The method of `Model` to apply to each block.
    """
    if not isinstance(model, Model):
        raise ValueError(f"the first argument must be a Model, not a {type(model).__name__}")
    if method not in _METHODS:
        raise ValueError(f"method is {method!r}, but must be one of {_METHODS}")
    check_row_blocks(X)
    # An empty batch shows the answer's form, and any error that every block would give.
    width = X.shape[1] if X.shape[1] >= 0 else fitted_of(model).weights.n_features  # NaN if unknown
    empty = _apply(scipy.sparse.csr_array((0, width)), model, method)
    return da.map_blocks(
        _apply,
        X,
        delayed(model, traverse=False),
        method,
        chunks=(X.chunks[0], *empty.shape[1:]),
        drop_axis=[1] if empty.ndim == 1 else [],
        meta=empty,
    )


def _apply(block: Matrix, model: Model, method: str) -> Matrix:
    return getattr(model, method)(block)
