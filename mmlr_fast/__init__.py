"""Fast linear classifiers for sparse text, with a proof of how close to optimal they are."""

from . import losses
from ._kernels import kernel_variant
from ._reporting import ConvergenceWarning
from ._version import __version__
from .fitting import fit, fit_path
from .formats.dataset import open_dataset
from .formats.libsvm import read_libsvm
from .formats.libsvm_writer import write_libsvm
from .model import Model, load
from .objective import objective_and_gradient

__all__ = [
    "ConvergenceWarning",
    "Model",
    "__version__",
    "fit",
    "fit_path",
    "kernel_variant",
    "load",
    "losses",
    "objective_and_gradient",
    "open_dataset",
    "read_libsvm",
    "write_libsvm",
]
