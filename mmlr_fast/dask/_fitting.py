"""`fit` on a cluster."""

from contextlib import nullcontext
from typing import Any

import dask.array as da
from dask.delayed import delayed
from distributed import Client

from .._checks.targets import check_targets
from .._problem.options import Options
from .._reporting import train_models
from .._sparse import is_sparse
from .._training.local_set import LocalSet
from .._training.trainer import Trainer
from ..model import Model
from ._blocks import check_row_blocks, delayed_partitions, with_known_shape
from ._cluster_set import ClusterSet
from ._partitions import join
from ._workers import Workers, current_client


def fit(
    X: Any,
    y: Any,
    *,
    client: Client | None = None,
    sample_weight: Any = None,
    init: Model | None = None,
    **options: Any,
) -> Model:
    """Train as `mmlr_fast.fit` does, on rows that stay on a cluster's workers.

    The fit's rounds and bytes are logged as an event: see ``client.get_events("mmlr_fast")``.

    Parameters
    ----------
    X : Dask array of shape (rows, features)
        Each block is a SciPy CSR matrix of whole rows.
    y, sample_weight : Dask arrays, or anything that `mmlr_fast.fit` takes
    client : distributed.Client, optional
        By default the current client. If there is none, Dask's threads gather the blocks in this
        process.
    init : Model, optional
        An earlier model to start from.
    **options
        Those of `mmlr_fast.fit`, except `l1_ratio` and those that cross-validate. `n_jobs` counts
        the threads of each worker, by default those that Dask gave it.
    """
    checked = Options(**options)
    if checked.calibrate:
        raise ValueError("calibrate=True is not available on Dask; loss='logistic' needs none")
    if checked.l1_ratio:
        raise ValueError(
            "l1_ratio is not available on Dask; mmlr_fast.fit takes mapped data beyond memory"
        )
    if checked.uses_folds:
        name = "tune_thresholds" if checked.tune_thresholds else "folds"
        name = "C='auto'" if checked.chooses_C else name
        raise ValueError(f"{name} is not available on Dask, which does not cross-validate")
    check_row_blocks(X)
    client = current_client(client)
    with nullcontext() if client is None else client.as_current():
        X = with_known_shape(X)
        if 0 in X.shape:
            raise ValueError(f"X has the shape {X.shape}, but needs a row and a feature at least")
        given = None if isinstance(y, da.Array) else check_targets(y, X.shape[0])
        blocks = delayed_partitions(X, y if given is None else given.as_given(), sample_weight)
    data: LocalSet | ClusterSet
    if client is None:
        whole = delayed(join, pure=False)(*blocks).compute()
        data = LocalSet(whole.X, whole.y, whole.sample_weight, checked.n_jobs)
    else:
        data = ClusterSet(Workers(client, len(blocks)), blocks, X.shape[1], checked.n_jobs)
    # Label sets travel as sparse blocks, without their names.
    if given is not None and given.is_multilabel:
        data.classes = given.classes
        data.has_sparse_labels = given.is_sparse
    elif data.is_multilabel:  # Dask's own record of its blocks' type can be wrong
        first_block = y.to_delayed().ravel()[0]
        data.has_sparse_labels = delayed(is_sparse)(first_block).compute(scheduler=client)
    (model,) = train_models(Trainer(data, checked), [checked], init)
    if isinstance(data, ClusterSet):
        data.log_traffic()
    return model
