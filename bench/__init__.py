"""The benchmarks: ``python -m bench --help``. docs/benchmarks.md has their method and results."""
