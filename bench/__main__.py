"""Time mmlr_fast beside its peers, and print the results as Markdown tables."""

import argparse
import importlib
import importlib.metadata
import inspect
import pkgutil
import platform
from collections.abc import Callable
from pathlib import Path

import mmlr_fast
from bench import suites
from bench.datasets import HOW_TO_GET_DATA
from bench.tables import Rows, markdown
from bench.timing import usable_cpus

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]
PACKAGES = "numpy", "scipy", "scikit-learn", "liblinear-official", "snapml", "skglm"


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__, epilog=HOW_TO_GET_DATA)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("data", nargs="?", type=Path, help="see below")
    parser.add_argument("--only", action="append", metavar="TABLE", help="may be repeated")
    args = parser.parse_args()
    if args.data and not args.data.exists():
        parser.error(f"{args.data}: no such file or folder")
    suite = importlib.import_module(f"bench.suites.{args.suite}")
    by_name = {measure.__name__: measure for measure in suite.MEASUREMENTS}
    if not set(args.only or ()) <= by_name.keys():
        parser.error(f"the tables of {args.suite} are: {', '.join(by_name)}")

    print(_setup())
    for name in args.only or by_name:
        print(f"\n### {name}\n\n{inspect.getdoc(by_name[name])}\n", flush=True)
        print(_table(by_name[name], args.data or Path("corpora")), flush=True)


def _table(measure: Callable[[Path], Rows], data: Path) -> str:
    """Keep the rows that came before a missing corpus, peer or counter."""
    rows = []
    try:
        rows.extend(measure(data))
    except (FileNotFoundError, ModuleNotFoundError) as error:
        return f"{markdown(rows)}\n\nNot measured to the end: {error}".lstrip()
    return markdown(rows) or "The data has no matrix for this table."


def _setup() -> str:
    processor = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        names = (line for line in cpuinfo.read_text().splitlines() if line.startswith("model name"))
        processor = next((line.split(":", 1)[1].strip() for line in names), processor)
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        found = importlib.metadata.distributions(name=package)
        versions += [f"{package} {distribution.version}" for distribution in found][:1]
    kernels = mmlr_fast.kernel_variant()
    return f"{processor}, {usable_cpus()} CPUs, {kernels} kernels; {', '.join(versions)}"


if __name__ == "__main__":
    main()
