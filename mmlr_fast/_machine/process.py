"""The command as a process: its standard streams and the signals that end it."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_SIGNAL_STATUS = 128  # shells add the signal's number to this
INTERRUPTED_STATUS = _SIGNAL_STATUS + signal.SIGINT
BROKEN_PIPE_STATUS = _SIGNAL_STATUS + signal.SIGPIPE


def fill_closed_streams() -> None:
    """Discard what is printed to a closed stream, whose descriptor a model's file would take."""
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= 2:
        pass  # read-only, so that results sent to /dev/stdout fail and are not lost in silence
    os.close(descriptor)
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115


def escape_unencodable_output() -> None:
    """Labels may be in any script, and the terminal's encoding may lack it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def abandon_unwritable_output() -> None:
    """Python would complain again on its last flush."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Let the signals that end a job remove its unfinished files, as Ctrl-C does."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGXCPU:
                if signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP
                    signal.signal(number, lambda number, _: sys.exit(_SIGNAL_STATUS + number))
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        yield
