"""From checked input to a `Model`: what `fit` and the adapters share."""
