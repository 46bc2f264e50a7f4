"""Files on disk: LIBSVM text and saved models."""
