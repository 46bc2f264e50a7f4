"""Our model file: a version, sections and a checksum. See docs/file-formats.md."""

import struct
import zlib
from typing import IO, Any

import numpy as np

from .._checks.tables import array_of_labels
from .._prediction.calibration import Calibration
from .._prediction.fitted import Fitted, Report
from .._prediction.rule import Rule
from .._prediction.sparse_weights import SparseWeights
from .._problem.options import OPTIONS, Options
from .._solvers.monitor import Progress
from .._wording import brief
from . import mmlr_version_1, text_sections, validation_sections, weight_sections
from .sections import NotUnderstood, Section, Texts, decode, encode, refuse_unknown

MAGIC = b"\x89MMLR\x00\r\n"  # as in PNG, a transfer that mangles text mangles this
VERSION = 2

_PREAMBLE = struct.Struct("<QQ")  # the version, and the length of the table of contents
_CHECKSUM = struct.Struct("<I")

# The fields of the sections that are dicts, and the types that they allow.
_FIELDS: dict[str, dict[str, Any]] = {
    "model": {
        "n_features": int,
        "has_sparse_weights": bool,
        "is_joint": bool,
        "is_multilabel": bool,
        "min_labels": int,
        "gives_sparse": bool,
        "logit_factor": float | int | None,
        "zero_based": bool | None,
        "intercept_scaling": float | int | None,
    },
    "report": {
        "objective": float | int,
        "duality_gap": float | int,
        "converged": bool,
        "n_iter": int,
        "solver": str,
        "history": list,
        "short_columns": list,
    },
    "classes": {"type": str, "values": list},
}
_OF_RULE = ("is_joint", "is_multilabel", "min_labels", "gives_sparse", "logit_factor")
_CALIBRATION = [f"calibration.{name}" for name in Calibration._fields]
_SECTIONS = [
    *_FIELDS,
    *("options", "feature_names", "label_order", "intercepts", "thresholds", "min_probability"),
    *_CALIBRATION,
    *weight_sections.NAMES,
    *text_sections.NAMES,
    *validation_sections.NAMES,
]
_UNSIZED_TYPES = {"U": "str", "S": "bytes", "O": "object"}
_LABEL_TYPES = {
    *_UNSIZED_TYPES.values(),
    *(np.dtype(code).name for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]),
}


def write(fitted: Fitted, file: IO[bytes]) -> None:
    """Write a model that `Fitted.check` has passed."""
    table, buffers = encode(_to_sections(fitted))
    checksum = 0
    for part in MAGIC, _PREAMBLE.pack(VERSION, len(table)), table, *buffers:
        checksum = zlib.crc32(part, checksum)
        file.write(part)
    file.write(_CHECKSUM.pack(checksum))


def size_of(fitted: Fitted) -> int:
    """Count the bytes that `write` would."""
    table, buffers = encode(_to_sections(fitted))
    parts = MAGIC, table, *buffers
    return sum(memoryview(part).nbytes for part in parts) + _PREAMBLE.size + _CHECKSUM.size


def read(file: IO[bytes]) -> Fitted:
    """Read a file of this or any earlier version."""
    if file.read(len(MAGIC)) != MAGIC:
        raise ValueError("this is not a model, or it was cut short or damaged by a copy as text")
    content = bytearray()  # grown by what is there, whatever the file says of its size
    while piece := file.read(1 << 20):
        content += piece
    if len(content) < _PREAMBLE.size + _CHECKSUM.size:
        raise ValueError("the model is cut short")
    version, table_length = _PREAMBLE.unpack_from(content)
    if not 1 <= version <= VERSION:
        raise ValueError(
            f"the model has format version {version}, but this release reads up to {VERSION}: "
            "it is damaged, or needs a newer mmlr_fast"
        )
    body = memoryview(content)[: -_CHECKSUM.size]
    if _CHECKSUM.unpack_from(content, len(body)) != (zlib.crc32(body, zlib.crc32(MAGIC)),):
        raise ValueError("the model is damaged or cut short: its checksum is wrong")
    body = body[_PREAMBLE.size :]
    table, rest = bytes(body[:table_length]), body[table_length:]
    try:
        sections = mmlr_version_1.sections_of(table, rest) if version == 1 else decode(table, rest)
        return _from_sections(dict(sections))
    except NotUnderstood:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ValueError(f"the model is malformed: {error!r}") from error


def _to_sections(fitted: Fitted) -> dict[str, Section]:
    weights, rule, options = fitted.weights, fitted.rule, fitted.options
    classes, names, validation = rule.classes, fitted.feature_names, fitted.validation
    least = rule.min_probability
    sections = {
        "model": {
            "n_features": weights.n_features,
            "has_sparse_weights": isinstance(weights, SparseWeights),
            **{name: getattr(rule, name) for name in _OF_RULE},
            "zero_based": fitted.zero_based,
            "intercept_scaling": fitted.intercept_scaling,
        },
        # Without the defaults, so that a new option bars older releases only where it is used.
        "options": {k: v for k, v in vars(options).items() if v != getattr(Options, k)},
        "report": fitted.report._asdict(),
        "classes": {
            "type": _UNSIZED_TYPES.get(classes.dtype.kind, classes.dtype.name),
            "values": classes,
        },
        "feature_names": None if names is None else Texts.of(names),
        "label_order": None if rule.label_order is None else rule.label_order.astype(np.int64),
        **dict(zip(_CALIBRATION, rule.calibration or (), strict=False)),
        "intercepts": weights.intercept.astype(np.float64),
        "thresholds": None if rule.thresholds is None else np.array(rule.thresholds, float),
        "min_probability": None if least is None else np.array([least], float),
        **({} if validation is None else validation_sections.to_sections(validation)),
        **weight_sections.to_sections(weights),
        **({} if fitted.text is None else text_sections.to_sections(fitted.text)),
    }
    return {name: section for name, section in sections.items() if section is not None}


def _from_sections(sections: dict[str, Any]) -> Fitted:
    refuse_unknown("section", sections, _SECTIONS)
    refuse_unknown("option", sections["options"], OPTIONS)
    for name, fields in _FIELDS.items():
        refuse_unknown(f"{name} field", sections[name], fields)
        for key, allowed in fields.items():
            if not isinstance(sections[name][key], allowed):
                raise TypeError(f"{key} is {brief(sections[name][key])}")
    model, report, classes = (sections[name] for name in _FIELDS)
    refuse_unknown("type of labels", [classes["type"]], _LABEL_TYPES)
    for name, value in sections["options"].items():
        if isinstance(value, str):
            refuse_unknown(name, [value], OPTIONS[name].choices)
    options = Options(**sections["options"])

    labels = array_of_labels(classes["values"], classes["type"])
    rule = Rule(labels, **{name: model[name] for name in _OF_RULE})
    if "thresholds" in sections:
        rule = rule._replace(thresholds=sections["thresholds"].astype(np.float64))
    if "label_order" in sections:
        rule = rule._replace(label_order=sections["label_order"].astype(np.int64, casting="safe"))
    if "min_probability" in sections:
        rule = rule._replace(min_probability=float(sections["min_probability"].item()))
    if not sections.keys().isdisjoint(_CALIBRATION):
        n_needed = len(_CALIBRATION) - len(Calibration._field_defaults)
        parts: Any = [sections[name] for name in _CALIBRATION[:n_needed]]
        parts += map(sections.get, _CALIBRATION[n_needed:])
        parts = [part if part is None else part.astype(np.float64) for part in parts]
        rule = rule._replace(calibration=Calibration(*parts))
    intercepts = sections["intercepts"].astype(np.float64)
    is_sparse = model["has_sparse_weights"]
    names = sections.get("feature_names")
    return Fitted(
        weight_sections.from_sections(sections, model["n_features"], intercepts, is_sparse),
        rule,
        options,
        Report(**report | {"history": [Progress(*entry) for entry in report["history"]]}),
        None if names is None else np.array(names.strings(), object),
        model["zero_based"],
        model["intercept_scaling"],
        text=text_sections.from_sections(sections),
        validation=validation_sections.from_sections(sections, labels),
    )
