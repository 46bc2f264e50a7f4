"""Migrates a model file of version 1 to today's sections."""

from typing import Any

import numpy as np

from .._prediction.calibration import Calibration
from .._problem.options import Options
from . import tagged_json
from .sections import Texts

_FLOAT, _INDEX = np.dtype("<f8"), np.dtype("<i8")
_HEADER_KEYS = {
    "model": ("n_features", "is_joint", "is_multilabel", "zero_based", "intercept_scaling"),
    "report": ("objective", "duality_gap", "converged", "n_iter", "solver", "history"),
}


def sections_of(text: bytes, arrays: memoryview) -> dict[str, Any]:
    header = tagged_json.loads(text)
    sections: dict[str, Any] = {
        name: {key: header[key] for key in keys} for name, keys in _HEADER_KEYS.items()
    }
    sections["options"] = dict(header["options"].items())
    loss = Options(**sections["options"]).loss_function()
    sections["model"]["logit_factor"] = loss.gamma if loss.is_likelihood else None
    sections["model"] |= {"has_sparse_weights": False, "min_labels": 0, "gives_sparse": False}
    sections["report"]["short_columns"] = []
    sections["classes"] = {"type": header["class_type"], "values": header["classes"]}
    if header["feature_names"] is not None:
        sections["feature_names"] = Texts.of(header["feature_names"])
    if header["label_order"] is not None:
        sections["label_order"] = np.array(header["label_order"], _INDEX)
    if header["calibration"] is not None:
        calibration = Calibration.linear(*np.array(header["calibration"], _FLOAT))
        sections |= {f"calibration.{name}": part for name, part in calibration._asdict().items()}

    n_columns, n_listed = header["n_columns"], header["n_listed"]
    if n_columns < 1 or not 0 <= (n_listed or 0) <= len(arrays):
        raise ValueError("a size is not a count")
    cuts = [n_columns, n_columns + (n_listed or 0)]
    sections["intercepts"], listed, values = np.split(np.frombuffer(arrays, _FLOAT), cuts)
    sections["weights.values"] = values.reshape(-1, n_columns)
    if n_listed is not None:
        sections["weights.features"] = listed.view(_INDEX)
    return sections
