"""``mmlr demo``: vectorise some text, train with the defaults, and test on the rest."""

import argparse
import time

import numpy as np

from .._checks.targets import check_targets
from .._extras import needs_extra
from .._training.cross_validation import stratified_folds
from ..demo import read_tsv, scipy_docstrings
from ..fitting import fit

_FOLDS = 5  # one of which is held out


def run(arguments: argparse.Namespace) -> None:
    with needs_extra("sklearn"):
        from sklearn.feature_extraction.text import TfidfVectorizer

    source = arguments.tsv or "SciPy's docstrings, by subpackage"
    texts, labels = read_tsv(arguments.tsv) if arguments.tsv else scipy_docstrings()
    y = np.array(labels)
    n_classes, n_documents = len(set(labels)), len(labels)
    if n_documents < _FOLDS or not 2 <= n_classes <= n_documents / 2:
        raise ValueError(
            f"{source} has {n_documents} document(s) with {n_classes} label(s). The demo needs "
            f"{_FOLDS} or more, each after its label, and two or more labels that they share"
        )
    train, test = stratified_folds(check_targets(y, n_documents), _FOLDS, seed=0)[0]
    print(f"corpus:    {source}: {n_documents:,} documents, {n_classes:,} classes", flush=True)

    vectoriser = TfidfVectorizer(sublinear_tf=True)
    X = vectoriser.fit_transform([texts[row] for row in train])
    print(f"training:  {X.shape[0]:,} rows, {X.shape[1]:,} features, {X.nnz:,} values", flush=True)

    start = time.perf_counter()
    model = fit(X, y[train])
    print(f"fit time:  {time.perf_counter() - start:.3f} s")
    print(f"gap:       {model.duality_gap_:.1e}, a proven bound on the objective's relative error")
    accuracy = model.score(vectoriser.transform([texts[row] for row in test]), y[test])
    print(f"accuracy:  {accuracy:.1%} on {len(test):,} held-out documents")
