"""The training rows as solvers see them: a set that can be swept, scored and accumulated."""
