"""``mmlr demo``: train on some text with the defaults, and test on the rest."""

import argparse
import time
from typing import Any

import numpy as np

from .._checks.targets import check_targets
from .._training.folds import stratified_folds
from ..demo import scipy_docstrings
from ..text.fitting import fit_text
from .texts import source_of

_FOLDS = 5  # one of which is held out


def run(arguments: argparse.Namespace) -> None:
    source, labels = arguments.data or "SciPy's docstrings, by subpackage", list[Any]()
    if arguments.data:
        with source_of(arguments, arguments.multilabel).open() as file:
            texts = list(file.texts(labels.append, needs_some=True))
    else:
        texts, labels = scipy_docstrings()
    targets, y = check_targets(labels, len(texts)), np.fromiter(labels, object, len(labels))
    n_classes, n_documents = len(targets.classes), len(texts)
    if n_documents < _FOLDS or not 2 <= n_classes <= n_documents / 2:
        raise ValueError(
            f"{source} has {n_documents} document(s) with {n_classes} label(s). The demo needs "
            f"{_FOLDS} or more, each after its label, and two or more labels that they share"
        )
    train, test = stratified_folds(targets, _FOLDS, seed=0)[0]
    print(f"corpus:    {source}: {n_documents:,} documents, {n_classes:,} classes", flush=True)

    start = time.perf_counter()
    model = fit_text([texts[row] for row in train], y[train])
    seconds, classifier = time.perf_counter() - start, model.model
    print(f"training:  {len(train):,} texts, {classifier.coef_.shape[1]:,} features")
    print(f"fit time:  {seconds:.3f} s, from raw text")
    print(f"gap:       {classifier.history_[-1].gap:.1e}, a proven bound on the solve's error")
    accuracy = model.score([texts[row] for row in test], y[test])
    print(f"accuracy:  {accuracy:.1%} on {len(test):,} held-out documents")
