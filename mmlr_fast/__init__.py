"""Fast linear classifiers for sparse text, with a proof of how close to optimal they are."""

from . import losses
from ._kernels import kernel_variant
from ._reporting import ConvergenceWarning
from ._version import __version__
from .fitting import fit, fit_path
from .formats.dataset import open_dataset
from .formats.libsvm import read_libsvm
from .formats.libsvm_writer import write_libsvm
from .formats.text.reading import read_text
from .loading import load
from .model import Model
from .objective import objective_and_gradient
from .text.fitting import fit_text
from .text.model import TextModel
from .text.vectorizer import Vectorizer

__all__ = [
    "ConvergenceWarning",
    "Model",
    "TextModel",
    "Vectorizer",
    "__version__",
    "fit",
    "fit_path",
    "fit_text",
    "kernel_variant",
    "load",
    "losses",
    "objective_and_gradient",
    "open_dataset",
    "read_libsvm",
    "read_text",
    "write_libsvm",
]
