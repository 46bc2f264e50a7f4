"""From checked input to a fitted model: the one sequence that every interface runs."""
