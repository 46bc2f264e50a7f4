"""The ``mmlr`` command."""

import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._training.result import ConvergenceWarning
from .arguments import parse_arguments
from .console import warn

__all__ = ["main"]

_SIGNAL_STATUS = 128  # shells add the signal's number to this
# The library's messages name remedies as Python spells them.
_FLAG_KEYWORD = re.compile(r"\b(zero_based|multilabel|calibrate)=True\b")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, or on the process's arguments, and return its exit status."""
    try:
        with _unwinding_on_termination(), _warnings_as_lines():
            arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
            arguments.run(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt:
        print("mmlr: interrupted", file=sys.stderr)
        return _SIGNAL_STATUS + signal.SIGINT
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNAL_STATUS + signal.SIGPIPE
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        print(f"mmlr: error: {_describe(error)}", file=sys.stderr)
        return 1
    return 0


def _describe(error: Exception) -> str:
    text = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        text = error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    text = _FLAG_KEYWORD.sub(lambda match: "--" + match[1].replace("_", "-"), text)
    return " ".join(text.splitlines())


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Let SIGTERM remove unfinished files, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_SIGNAL_STATUS + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always", ConvergenceWarning)
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield
