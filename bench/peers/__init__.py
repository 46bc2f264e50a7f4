"""Other libraries, each at its best and behind a small interface."""
