"""The time to come within 1e-3 of the optimal objective, for us and for each peer's best case."""
