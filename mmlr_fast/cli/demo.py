"""``mmlr demo``: train on some text with the defaults, and test on the rest."""

import argparse
import time

import numpy as np

from .._checks.targets import check_targets
from .._training.cross_validation import stratified_folds
from ..demo import scipy_docstrings
from ..formats.text.reading import read_text
from ..text.fitting import fit_text

_FOLDS = 5  # one of which is held out


def run(arguments: argparse.Namespace) -> None:
    source = arguments.file or "SciPy's docstrings, by subpackage"
    texts, labels = read_text(arguments.file) if arguments.file else scipy_docstrings()
    y = np.array(labels)
    n_classes, n_documents = len(set(labels)), len(labels)
    if n_documents < _FOLDS or not 2 <= n_classes <= n_documents / 2:
        raise ValueError(
            f"{source} has {n_documents} document(s) with {n_classes} label(s). The demo needs "
            f"{_FOLDS} or more, each after its label, and two or more labels that they share"
        )
    train, test = stratified_folds(check_targets(y, n_documents), _FOLDS, seed=0)[0]
    print(f"corpus:    {source}: {n_documents:,} documents, {n_classes:,} classes", flush=True)

    start = time.perf_counter()
    model = fit_text([texts[row] for row in train], y[train])
    seconds, fitted = time.perf_counter() - start, model.model._fitted
    print(f"training:  {len(train):,} texts, {fitted.weights.n_features:,} features")
    print(f"fit time:  {seconds:.3f} s, from raw text")
    print(f"gap:       {fitted.report.history[-1].gap:.1e}, a proven bound on the solve's error")
    accuracy = model.score([texts[row] for row in test], y[test])
    print(f"accuracy:  {accuracy:.1%} on {len(test):,} held-out documents")
