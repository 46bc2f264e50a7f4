"""A trained model as plain data: weights that give scores, and a rule that gives answers."""
