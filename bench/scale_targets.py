"""Both ends of the scale: tiny calls, and matrices that are long, wide or rich in classes."""

import functools
import timeit
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

import mmlr_fast
from bench import memory, synthetic
from bench.cache import Labelled
from bench.datasets import Source, Synthetic
from bench.report import Measurement, duration
from bench.timing import median_seconds

NEEDS_LINUX = Measurement("not measured", "needs Linux's peak memory counter")


def peak_memory(_: list[Source]) -> Iterator[Measurement]:
    """Peak memory that a two-class fit adds, as a share of the large matrix."""
    if not memory.SUPPORTED:
        yield NEEDS_LINUX
        return
    Synthetic().load()  # so that the new process only has to read it
    for loss in ("mmlr", "hinge"):
        used = memory.footprint(functools.partial(_large_matrix, 1), loss=loss)
        share = f"{used.extra_bytes / used.matrix_bytes:.1%} of {_megabytes(used.matrix_bytes)}"
        yield Measurement(loss, share, "under 10%")


def small_fit(_: list[Source]) -> Iterator[Measurement]:
    """A default fit of 100 rows."""
    for n_classes in (2, 5):
        X, y = synthetic.topical_documents(100, 2_000, n_classes, mean_length=60)
        seconds = _per_call(functools.partial(mmlr_fast.fit, X, y), calls=20)
        yield Measurement(f"{n_classes} classes", duration(seconds), "about 1 ms")


def predict(_: list[Source]) -> Iterator[Measurement]:
    """Prediction for one row that is already built, and for a batch against SciPy."""
    for n_classes in (2, 20):
        X, y = synthetic.topical_documents(100_000, 47_000, n_classes, mean_length=104)
        model = mmlr_fast.fit(X[:10_000], y[:10_000])
        seconds = _per_call(functools.partial(model.predict, X[:1]), calls=1_000)
        yield Measurement(f"{n_classes} classes, one row", duration(seconds), "under 30 µs")
        weights = np.ascontiguousarray(model.coef_.T).squeeze()  # SciPy's best layout
        ours, scipys = median_seconds(
            functools.partial(model.predict, X), functools.partial(X.dot, weights), repeats=9
        )
        what = f"{n_classes} classes, 100,000 rows ÷ SciPy's product"
        yield Measurement(what, f"{ours / scipys:.2f} ({duration(ours)})", "at most 1")


def growth(_: list[Source]) -> Iterator[Measurement]:
    """Time of a pass and added memory as the large matrix is repeated; needs 10 GB."""
    if not memory.SUPPORTED:
        yield NEEDS_LINUX
        return
    Synthetic().load()
    # C falls as the rows multiply, which keeps the optimum and so the difficulty the same.
    used = {
        copies: memory.footprint(functools.partial(_large_matrix, copies), C=1 / copies)
        for copies in (1, 3, 10)
    }
    base = used.pop(1)
    for copies, larger in used.items():
        pass_seconds = larger.seconds / larger.passes
        slower = f"{pass_seconds / (base.seconds / base.passes):.1f}x ({duration(pass_seconds)})"
        yield Measurement(f"{copies}x the rows, fit time ÷ passes", slower, f"about {copies}x")
        more = f"{larger.extra_bytes / base.extra_bytes:.1f}x ({_megabytes(larger.extra_bytes)})"
        yield Measurement(f"{copies}x the rows, added memory", more, f"about {copies}x")


def hashed(_: list[Source]) -> Iterator[Measurement]:
    """100 classes on 30,000 words, against the same words spread over 2^20 columns."""
    X, y = synthetic.topical_documents(50_000, 30_000, 100, mean_length=40)
    columns = np.sort(np.random.default_rng(0).choice(2**20, X.shape[1], replace=False))
    wide = sparse.csr_matrix((X.data, columns[X.indices], X.indptr), shape=(len(y), 2**20))
    # Writing out the wider model is a cost paid once, which a tighter fit must not increase.
    for tol in (1e-2, 1e-5):
        fits = [functools.partial(mmlr_fast.fit, matrix, y, tol=tol) for matrix in (X, wide)]
        narrow_seconds, wide_seconds = median_seconds(*fits)
        extra = f"{wide_seconds - narrow_seconds:+.2f} s on {duration(narrow_seconds)}"
        yield Measurement(f"cost of the empty columns at tol={tol:g}", extra, "same at both tols")


def many_classes(_: list[Source]) -> Iterator[Measurement]:
    """A default fit of 1,000 classes on 200,000 short rows."""
    if not memory.SUPPORTED:
        yield NEEDS_LINUX
        return
    load = functools.partial(synthetic.topical_documents, 200_000, 50_000, 1_000, mean_length=15)
    used = memory.footprint(load)
    added = f"{_megabytes(used.extra_bytes)}, of which the model is {_megabytes(used.model_bytes)}"
    yield Measurement("added memory", added, "fits in memory")
    yield Measurement(
        "time", duration(used.seconds) + ("" if used.converged else ", stopped short")
    )


def _large_matrix(copies: int) -> Labelled:
    data = Synthetic().load()
    if copies == 1:
        return data.X, data.y
    return sparse.csr_matrix(sparse.vstack([data.X] * copies)), np.tile(data.y, copies)


def _per_call(call: Callable[[], object], calls: int) -> float:
    return float(np.median(timeit.repeat(call, number=calls, repeat=7))) / calls


def _megabytes(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.0f} MB"
