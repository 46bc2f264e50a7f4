"""Benchmarks of mmlr_fast: `python -m bench.race`, `bench.targets` and `bench.convergence`."""
