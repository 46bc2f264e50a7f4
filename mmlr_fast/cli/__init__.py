"""The ``mmlr`` command."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._machine import process
from .._reporting import ConvergenceWarning
from .arguments import parse_arguments
from .console import complain, warn

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, or on the process's arguments, and return its exit status."""
    process.fill_closed_streams()
    process.escape_unencodable_output()
    try:
        with process.unwinding_on_termination(), _warnings_as_lines():
            arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
            arguments.run(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt:
        complain("interrupted")
        return process.INTERRUPTED_STATUS
    except BrokenPipeError:  # the reader has left, as `head` does
        return process.BROKEN_PIPE_STATUS
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        complain("error: ", _describe(error))
        return 1
    finally:
        process.abandon_unwritable_output()
    return 0


def _describe(error: Exception) -> object:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    return error if str(error) else type(error).__name__


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always", ConvergenceWarning)
        warnings.showwarning = lambda message, *_, **__: warn(message)
        yield
