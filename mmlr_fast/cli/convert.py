"""``mmlr convert``: from a LIBSVM file to a folder that is trained on where it lies."""

import argparse

from ..formats.dataset import convert, open_dataset


def run(arguments: argparse.Namespace) -> None:
    folder = arguments.folder
    convert(
        arguments.data, folder, zero_based=arguments.zero_based, multilabel=arguments.multilabel
    )
    if not arguments.quiet:
        X, _ = open_dataset(folder)
        print(f"{folder}: {X.shape[0]:,} rows, {X.shape[1]:,} features, {X.nnz:,} values")
