"""What calls cost with no peer to race: tiny ones, memory, paths, and a machine that is busy."""

import itertools
import multiprocessing
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mmlr_fast
from bench import memory, synthetic
from bench.cache import Labelled
from bench.datasets import Corpus, Dataset, Synthetic, find_sources
from bench.tables import Rows, duration, size
from bench.timing import median_seconds, usable_cpus


def calls(_: Path) -> Rows:
    """A default fit of 100 synthetic rows, and predictions; a batch is against SciPy's product."""
    for n_classes in 2, 20:
        X, y = synthetic.topical_documents(100_000, 47_000, n_classes, mean_length=104)
        few = synthetic.topical_documents(100, 2_000, n_classes, mean_length=60)
        model = mmlr_fast.fit(X[:10_000], y[:10_000])
        weights = np.ascontiguousarray(model.coef_.T).squeeze()  # SciPy's best layout
        ours, scipys = median_seconds(partial(model.predict, X), partial(X.dot, weights), repeats=9)
        yield {
            "Classes": str(n_classes),
            "A fit of 100 rows": _per_call(partial(mmlr_fast.fit, *few), 20),
            "Predicting one row": _per_call(partial(model.predict, X[:1]), 1000),
            "100,000 rows": duration(ours),
            "SciPy's product": duration(scipys),
        }


def peaks(folder: Path) -> Rows:
    """The memory that a fit adds at its peak."""
    large, wide = Synthetic(), Corpus(folder, "arxiv", "two", "bigrams")
    many = partial(synthetic.topical_documents, 200_000, 50_000, 1_000, mean_length=15)
    for name, load, options in (
        (large.name, partial(_matrix, large), {}),
        (f"{large.name}, L1", partial(_matrix, large), {"l1_ratio": 1}),
        ("1,000 classes on 200,000 short rows", many, {}),
        (f"{wide.name}, L1", partial(_matrix, wide), {"l1_ratio": 1}),
    ):
        used = memory.footprint(load, **options)
        yield {
            "Fit": name,
            "Matrix": size(used.matrix_bytes),
            "Added": size(used.extra_bytes),
            "Of which the model": size(used.model_bytes),
            "Time": duration(used.seconds),
        }


def paths(folder: Path) -> Rows:
    """The time of `fit_path` over 20 Cs, as a part of cold fits'."""
    corpora = Corpus(folder, "imdb", "two", "bigrams"), Corpus(folder, "20news", "many", "unigrams")
    for data, l1_ratio in itertools.product((corpus.load() for corpus in corpora), (0, 1)):
        row = {"Matrix": data.name, "`l1_ratio`": str(l1_ratio)}
        for loss, highest in ("mmlr", 1), ("logistic", 10), ("squared_hinge", 1):
            Cs = np.geomspace(highest / 100, highest, 20).tolist()
            options = {"Cs": Cs, "loss": loss, "l1_ratio": l1_ratio}
            warm, cold = median_seconds(
                partial(mmlr_fast.fit_path, data.X, data.y, **options),
                partial(_cold_fits, data, **options),
            )
            row[f"{loss}, C from {Cs[0]:g} to {highest}"] = f"{warm / cold:.2f}"
        yield row


def threads(folder: Path) -> Rows:
    """The speed-up of default threads over one, while other processes spin on the CPUs."""
    for data in (source.load() for source in find_sources(folder, "two", "many")):
        fit, row = partial(mmlr_fast.fit, data.X, data.y), {"Matrix": data.title}
        for n_others in 0, usable_cpus() // 2, usable_cpus():
            others = [multiprocessing.Process(target=_spin, daemon=True) for _ in range(n_others)]
            for process in others:
                process.start()
            alone, default = median_seconds(partial(fit, n_jobs=1), fit)
            for process in others:
                process.terminate()
            row[f"{n_others} spinning"] = f"{alone / default:.2f}"
        yield row


def _per_call(call: Callable[[], object], n_calls: int) -> str:
    return duration(float(np.median(timeit.repeat(call, number=n_calls, repeat=7))) / n_calls)


def _matrix(source: Corpus | Synthetic) -> Labelled:
    data = source.load()
    return data.X, data.y


def _cold_fits(data: Dataset, Cs: list[float], **options: Any) -> list[mmlr_fast.Model]:
    return [mmlr_fast.fit(data.X, data.y, C=C, **options) for C in Cs]


def _spin() -> None:
    for _ in itertools.count():
        pass


MEASUREMENTS = calls, peaks, paths, threads
