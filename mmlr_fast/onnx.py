"""Importing this lets skl2onnx convert the estimators. The graph retraces a model's `Rule`."""

from typing import Any

import numpy as np
from scipy.sparse import coo_matrix, issparse

from ._extras import needs_extra

with needs_extra("onnx"):
    from onnx import helper, numpy_helper
    from skl2onnx import update_registered_converter, update_registered_parser
    from skl2onnx._parse import _parse_sklearn_classifier
    from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, guess_numpy_type
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
    from skl2onnx.common.utils_classifier import get_label_classes

from ._prediction.calibration import LEAST_TRUST, Calibration
from ._prediction.rule import Rule
from ._prediction.weights import Weights
from ._types import Array
from .model import Model, fitted_of
from .sklearn import MMLRClassifier, MMLRClassifierCV, TextVectorizer
from .text.model import TextModel
from .text.vectorizer import Vectorizer

_OLDEST_OPSET = 13
_OPTIONS = {
    **dict.fromkeys(("nocl", "output_class_labels", "raw_scores"), (True, False)),
    "zipmap": (True, False, "columns"),
}


class _Graph:
    """Calling it adds a node and names its last output. Inputs are such names, or constants."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._new_name, self._container = scope.get_unique_variable_name, container

    def __call__(self, kind: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [self._new_name(kind) for _ in range(n_outputs)]
        self._container.add_node(kind, names, outputs, **attributes)
        return outputs[-1]

    def cast(self, values: str, dtype: Any) -> str:
        return self("Cast", values, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _constant(self, value: Any) -> str:
        name, array = self._new_name("constant"), value if issparse(value) else np.asarray(value)
        kind, content = helper.np_dtype_to_tensor_dtype(array.dtype), array
        if array.dtype.kind == "U":
            content = np.char.encode(array, "utf-8")
        elif not issparse(array):
            content = numpy_helper.from_array(array)  # or skl2onnx copies each number by itself
        self._container.add_initializer(name, kind, array.shape, content)
        return name


def _scores(node: _Graph, X: str, weights: Weights, dtype: Any) -> str:
    """Multiply in the input's precision. All that follows is in doubles, as in `Rule`."""
    if weights.n_features * weights.n_columns * np.dtype(dtype).itemsize >= 2**31:
        raise ValueError(
            f"coef_ of shape {weights.shape} needs over 2 GiB as a dense tensor, which is more "
            "than ONNX allows: use fewer features or classes"
        )
    table = weights.coef.T.astype(dtype)
    table = coo_matrix(table.tocsr()) if issparse(table) else table  # ONNX wants it row by row
    products = node.cast(node("MatMul", node.cast(X, dtype), table), np.float64)
    return node("Add", products, weights.intercept.astype(np.float64))


def _calibrated(node: _Graph, scores: str, calibration: Calibration) -> str:
    # onnxruntime has no Asinh of doubles. Near zero its formula cancels, but it is straight there.
    x = node("Div", node("Sub", scores, calibration.means), calibration.knees)
    size, root = node("Abs", x), node("Sqrt", node("Add", node("Mul", x, x), 1.0))
    bent = node("Mul", node("Sign", x), node("Log", node("Add", size, root)))
    asinh = node("Where", node("Less", size, 1e-5), x, bent)
    logits = node("Add", node("Mul", asinh, calibration.slopes), calibration.offsets)
    if calibration.weak_scores is None:
        return logits
    (low, high), best = calibration.weak_scores, node("ArgMax", scores, axis=1)
    trust = node("Div", node("Sub", node("GatherElements", scores, best, axis=1), low), high - low)
    return node("Mul", logits, node("Min", node("Max", trust, LEAST_TRUST), 1.0))


def _by_class(node: _Graph, values: str, rule: Rule) -> str:
    return node("Mul", values, rule.by_class(np.ones((1, 1))))


def _probabilities(node: _Graph, logits: str, rule: Rule) -> str:
    is_one_of_many = rule.n_columns == len(rule.classes) and not rule.is_multilabel
    if not (is_one_of_many and (rule.is_joint or rule.calibration is not None)):
        logits = _by_class(node, logits, rule)  # onnxruntime's Sigmoid rounds small values to zero
        tail = node("Log", node("Add", node("Exp", node("Neg", node("Abs", logits))), 1.0))
        logits = node("Sub", node("Min", logits, 0.0), tail)
    return node("Softmax", logits, axis=1) if is_one_of_many else node("Exp", logits)


def _answers(node: _Graph, decisions: str, rule: Rule, labels: Array) -> str:
    leads = decisions if rule.thresholds is None else node("Sub", decisions, rule.thresholds)
    if rule.is_multilabel:
        is_on = node("Greater", leads, 0.0)
        if rule.min_labels:
            ranked = node("Where", is_on, np.inf, decisions)
            best = node("TopK", ranked, [rule.min_labels], n_outputs=2)
            is_on = node("ScatterElements", is_on, best, node("Equal", best, best), axis=1)
        return node.cast(is_on, np.int64)
    leads = _by_class(node, leads, rule)
    if rule.label_order is not None:  # ArgMax gives a tie to the first
        order = rule.label_order[::-1] if rule.n_columns == 1 else rule.label_order
        leads, labels = node("Gather", leads, order.astype(np.int64), axis=1), labels[order]
    return node("Gather", labels, node("ArgMax", leads, axis=1, keepdims=0))


def _labels(scope: Any, estimator: Any) -> Array:
    labels = get_label_classes(scope, estimator).tolist()
    if all(isinstance(label, str) for label in labels):
        return np.array(labels)
    if all(isinstance(n, int | float) and n % 1 == 0 and -(2**63) <= n < 2**63 for n in labels):
        return np.array(labels, np.int64)
    raise ValueError("ONNX labels are strings or int64: fit with those, or set the option nocl")


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Settle `zipmap`, which is only for probabilities. Ensembles bypass this, leaving it unset."""
    has_probabilities = model._fitted_model().has_probabilities
    zipmap = has_probabilities and scope.get_options(model, {"zipmap": True})["zipmap"]
    scope.add_options(id(model), {"zipmap": zipmap})
    _labels(scope, model)  # before skl2onnx trips over them
    return _parse_sklearn_classifier(scope, model, inputs, custom_parsers)


def _set_shapes(operator: Any) -> None:
    calculate_linear_classifier_output_shapes(operator)
    estimator, scope, (label, values) = operator.raw_operator, operator.scope_inst, operator.outputs
    rule, raw_scores = (
        fitted_of(estimator.model_).rule,
        scope.get_options(estimator).get("raw_scores"),
    )
    zipmap = (scope.options or {}).get(id(estimator), {}).get("zipmap")  # None in an ensemble
    if rule.is_multilabel:
        label.set_type(Int64TensorType(list(values.type.shape)))
    if zipmap is True:  # ZipMap takes no doubles
        values.set_type(FloatTensorType(values.type.shape))
    elif zipmap is False and not (rule.has_probabilities or raw_scores):
        values.type.shape = [values.type.shape[0], rule.n_columns]  # as for LinearSVC
    elif zipmap is None and raw_scores is False and not rule.has_probabilities:
        raise ValueError(
            "skl2onnx would take this ensemble's margins for probabilities: give the ensemble "
            "the option raw_scores, or fit with calibrate=True"
        )


def _convert(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < _OLDEST_OPSET:
        raise ValueError(f"mmlr_fast's estimators need a target_opset of {_OLDEST_OPSET} or more")
    estimator, node, (X,) = operator.raw_operator, _Graph(scope, container), operator.inputs
    weights, rule = fitted_of(estimator.model_).weights, fitted_of(estimator.model_).rule
    if rule.min_probability is not None:
        raise ValueError(
            "ONNX has no label for None: set model_.min_probability_ to None, and cut the "
            "probabilities yourself"
        )
    dtype = np.float64 if guess_numpy_type(X.type) == np.float64 else np.float32
    decisions = scores = _scores(node, X.full_name, weights, dtype)
    if rule.calibration is not None:
        logits = _calibrated(node, scores, rule.calibration)
        if rule.calibration.log_class_weights is not None:
            decisions = node("Add", logits, rule.calibration.log_class_weights)
    label, output = operator.outputs
    if rule.has_probabilities and not scope.get_options(estimator).get("raw_scores"):
        if rule.calibration is None:
            logits = node("Mul", scores, np.float64(rule.logit_factor))
        values = _probabilities(node, logits, rule)
    else:
        values = decisions if output.type.shape[1] == 1 else _by_class(node, decisions, rule)
    answers = _answers(node, decisions, rule, _labels(scope, estimator))
    values = node.cast(values, guess_numpy_type(output.type))
    container.add_node("Identity", answers, label.full_name)
    container.add_node("Identity", values, output.full_name)


def _refuse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> None:
    if isinstance(model, Model):
        raise ValueError("skl2onnx takes estimators: convert MMLRClassifier.from_model(model)")
    raise ValueError(
        f"{type(model).__name__} cannot be converted, since ONNX lacks its tokenizer: put "
        "scikit-learn's TfidfVectorizer before an MMLRClassifier, or convert the classifier alone"
    )


for _kind in MMLRClassifier, MMLRClassifierCV:
    update_registered_converter(
        _kind, _kind.__name__, _set_shapes, _convert, parser=_parse, options=_OPTIONS
    )
for _other in Model, TextModel, TextVectorizer, Vectorizer:
    update_registered_parser(_other, _refuse)
