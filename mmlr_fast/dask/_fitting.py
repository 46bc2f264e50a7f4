"""`fit` on a cluster."""

import math
from contextlib import nullcontext
from functools import partial
from typing import Any

from dask.delayed import delayed
from distributed import Client

from .. import fitting
from .._checks.memory import check_memory
from .._checks.tables import column_names
from .._kernels.machine import Team
from .._problem.options import Options
from .._rows.layout import Layout
from .._solvers.problem import ABSENT, FREE, Problem, Start
from .._solvers.solve import Solution, solve
from .._training.columns import Columns
from .._training.result import build_model, initial_weights, progress_bar, warn_if_short
from .._types import Array
from ..model import Model
from ._blocks import check_row_blocks, delayed_partitions, with_known_shape
from ._partitions import join
from ._placement import place
from ._rows import ClusterRows
from ._tasks import first_step, training_fields
from ._workers import Workers, current_client

_EVENT_TOPIC = "mmlr_fast"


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
        Those of `mmlr_fast.fit`, except `calibrate`. `n_jobs` counts the threads of each worker,
        by default those that Dask gave it.
    """
    checked = Options(**options)
    if checked.calibrate:
        raise ValueError("calibrate=True is not available on Dask; loss='logistic' needs none")
    check_row_blocks(X)
    client = current_client(client)
    with nullcontext() if client is None else client.as_current():
        X = with_known_shape(X)
        if 0 in X.shape:
            raise ValueError(f"X has the shape {X.shape}, but needs a row and a feature at least")
        tags = column_names(y)
        blocks = delayed_partitions(X, y, sample_weight)
    if client is None:
        partition = delayed(join, pure=False)(*blocks).compute()
        targets = partition.targets()
        targets = targets._replace(classes=_named(targets.classes, targets.is_multilabel, tags))
        return fitting.fit(
            partition.X, targets, sample_weight=partition.sample_weight, init=init, **options
        )
    model = _fit_on(Workers(client, len(blocks)), blocks, X.shape[1], tags, checked, init)
    warn_if_short(model)
    return model


def _fit_on(
    workers: Workers,
    blocks: list[Any],
    n_features: int,
    tags: Array | None,
    options: Options,
    init: Model | None,
) -> Model:
    partitions, classes, is_multilabel, totals, is_redealt = place(workers, blocks)
    columns = Columns(_named(classes, is_multilabel, tags), totals, is_multilabel, options)
    size = f"{n_features:,} columns × {columns.n_model_columns:,} classes"
    check_memory(8 * n_features * columns.n_model_columns, f"the weights of {size}")
    if columns.n_solved == 0:
        solution = Solution.without_columns(n_features)
    else:
        start = None
        if init is not None:
            start = Start(initial_weights(init, columns, n_features, None), None)
        rows = _open_rows(workers, partitions, columns, n_features, options)
        del partitions  # lets the workers free the labels
        loss = options.loss_function(columns.is_joint)
        problem = Problem(rows, loss, float(options.C), FREE if options.fit_intercept else ABSENT)
        with progress_bar(options.verbose) as on_progress:
            solution = solve(problem, options, start, on_progress)
        traffic = {
            "workers": len(workers),
            "rounds": rows.n_rounds,
            "bytes_to_each_worker": rows.bytes_to_worker,
            "bytes_from_each_worker": rows.bytes_from_worker,
            "rows_were_dealt": is_redealt,
        }
        workers.client.log_event(_EVENT_TOPIC, traffic)
    return build_model(columns.to_model(solution.weights), solution, columns, options, None)


def _named(classes: Array, is_multilabel: bool, tags: Array | None) -> Array:
    """Blocks of a label matrix travel without their columns' names."""
    return tags.astype(str) if is_multilabel and tags is not None else classes


def _open_rows(
    workers: Workers, partitions: list[Any], columns: Columns, n_features: int, options: Options
) -> ClusterRows:
    loss = options.loss_function(columns.is_joint)
    finite_C = float(options.C) if math.isfinite(options.C) else 1.0
    data, steps = [], []
    for worker, partition in enumerate(partitions):
        n_jobs = options.n_jobs or workers.n_threads(worker)
        data.append(
            workers.submit(worker, "rows", partial(training_fields, columns=columns), partition)
        )
        begin = partial(first_step, loss=loss, C=finite_C, n_jobs=n_jobs)
        steps.append(workers.submit(worker, "begin", begin, data[-1]))
    layout = Layout(Team(1), n_features, columns.n_solved, columns.is_joint)
    return ClusterRows(workers, layout, data, steps)
