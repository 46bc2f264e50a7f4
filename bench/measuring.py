"""The command line of a benchmark that is a few measurements on a folder of corpora."""

import argparse
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.ours import describe_setup
from bench.report import Measurement, table


def run_measurements(
    module: str, description: str, corpora: str, *measures: Callable[[Path], Iterator[Measurement]]
) -> None:
    by_name = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser(prog=f"python -m bench.{module}", description=description)
    parser.add_argument("corpora", type=Path, help=f"a folder with {corpora}")
    parser.add_argument("--only", choices=by_name, action="append", help="may be repeated")
    args = parser.parse_args()

    print(describe_setup())
    for name in args.only or by_name:
        print(f"\n### {name}\n\n{inspect.getdoc(by_name[name])}\n", flush=True)
        try:
            print(table(("Case", "Measured", "Target"), by_name[name](args.corpora)), flush=True)
        except FileNotFoundError as error:
            print(f"Not measured: there is no {error.filename}")
