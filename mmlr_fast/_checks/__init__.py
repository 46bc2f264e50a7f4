"""The one gate between users' input and the kernels."""
