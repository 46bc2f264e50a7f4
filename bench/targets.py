"""Measure what the race does not, and print each figure beside its target."""

import argparse
import inspect
from pathlib import Path

from bench import corpus_targets, scale_targets, shape_targets
from bench.datasets import find_sources
from bench.ours import describe_setup
from bench.report import table

MEASUREMENTS = {
    "memory": scale_targets.peak_memory,
    "inputs": corpus_targets.input_forms,
    "threads": corpus_targets.threads,
    "defaults": corpus_targets.defaults,
    "gradient": corpus_targets.gradient,
    "gd": corpus_targets.gradient_descent,
    "small": scale_targets.small_fit,
    "predict": scale_targets.predict,
    "growth": scale_targets.growth,
    "hashed": scale_targets.hashed,
    "classes": scale_targets.many_classes,
    "accuracy": corpus_targets.accuracy,
    "path": corpus_targets.path,
    "l1-path": corpus_targets.l1_path,
    "embeddings": shape_targets.embeddings,
    "pixels": shape_targets.pixels,
    "passes": shape_targets.passes,
    "busy": shape_targets.busy,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.targets", description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="a folder of corpora or a LIBSVM file")
    parser.add_argument("--only", choices=MEASUREMENTS, action="append", help="may be repeated")
    parser.add_argument("--matrix", default="", metavar="SUBSTRING", help="of a matrix's name")
    args = parser.parse_args()
    sources = [source for source in find_sources(args.data) if args.matrix in source.name]
    if not sources:
        parser.error(f"no matrix has {args.matrix!r} in its name")

    print(describe_setup())
    for name in args.only or MEASUREMENTS:
        measure = MEASUREMENTS[name]
        print(f"\n### {name}\n\n{inspect.getdoc(measure)}\n", flush=True)
        print(table(("Case", "Measured", "Target"), measure(sources)), flush=True)


if __name__ == "__main__":
    main()
