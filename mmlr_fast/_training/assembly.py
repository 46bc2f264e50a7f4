"""From the solvers' weights, for some columns and the used features, to a model's."""

import numpy as np

from .._machine.memory import check_fits
from .._prediction.sparse_weights import SparseWeights, densified, pruned
from .._prediction.weights import DenseWeights, Weights, as_slice
from .._types import Array, Floats
from .._wording import Message, option
from .columns import Columns
from .features import UsedFeatures

_BYTES_PER_KEPT_WEIGHT = 12  # to join the blocks
_PRUNE_MORE = Message(t"Give {option('prune')} a larger value")


class Assembly:
    """Gathers solved columns, in any order, into a model's weights."""

    def __init__(self, columns: Columns, features: UsedFeatures, is_sparse: bool) -> None:
        self._columns, self._features, self._is_sparse = columns, features, is_sparse
        self._live, self._intercept = columns.live_model_columns, columns.fixed_intercepts()
        self._parts: list[tuple[Array, SparseWeights]] = []
        self._n_kept = 0
        self._by_feature: Floats | None = None

    def add(self, some: Array, weights: Weights) -> None:
        if (signs := self._columns.pair_signs) is not None:
            pair = DenseWeights(densified(weights).by_feature * signs, weights.intercept * signs)
            some, weights = np.arange(2), pruned(pair) if self._is_sparse else pair
        in_model = self._live[some]
        self._intercept[in_model] = weights.intercept
        if isinstance(weights, SparseWeights):
            self._keep(in_model, weights)
        else:
            self._write(in_model, weights.stored_values)

    def weights(self) -> Weights:
        if not self._is_sparse:
            assert self._by_feature is not None
            return DenseWeights(self._by_feature, self._intercept)
        whole = SparseWeights.joined(self._parts, self._intercept)
        self._parts.clear()
        listed = self._features.listed
        return whole if listed is None else whole.among_features(listed, self._features.n_features)

    def _keep(self, in_model: Array, weights: SparseWeights) -> None:
        self._parts.append((in_model, weights))
        self._n_kept += len(weights.values)
        what = f"the {self._n_kept:,} weights that are kept so far"
        check_fits(what, _BYTES_PER_KEPT_WEIGHT * self._n_kept, _PRUNE_MORE)

    def _write(self, in_model: Array, by_feature: Floats) -> None:
        if by_feature.shape == (self._features.n_features, len(self._intercept)):
            self._by_feature = by_feature  # the whole model, which needs no copy
            return
        if self._by_feature is None:
            self._by_feature = self._features.unpacked_zeros(len(self._intercept))
        listed, columns = self._features.listed, as_slice(in_model)
        if listed is None:
            self._by_feature[:, columns] = by_feature
        else:
            rows = listed if isinstance(columns, slice) else listed[:, None]
            self._by_feature[rows, columns] = by_feature
