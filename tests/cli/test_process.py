"""What only a process of its own shows: pipes, terminals and signals."""

import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

import mmlr_fast

pytestmark = pytest.mark.slow


def test_version_and_help(spawn):
    assert spawn("--version").communicate() == (f"mmlr {mmlr_fast.__version__}\n".encode(), b"")
    assert b"-s TYPE" in spawn("train --help").communicate()[0]


def test_data_and_models_pass_through_pipes(mmlr, spawn, make_files):
    make_files()
    train = spawn("train /dev/stdin /dev/stdout", stdin=subprocess.PIPE)
    model, summary = train.communicate(Path("train").read_bytes())
    assert summary.startswith(b"optimization finished")
    predict = spawn("predict test /dev/stdin /dev/stdout", stdin=subprocess.PIPE)
    out, err = predict.communicate(model)

    mmlr("train train model")
    accuracy = mmlr("predict test model out").out
    assert (out.decode(), err) == (Path("out").read_text() + accuracy, b"")


def test_a_reader_that_leaves_is_no_error(mmlr, spawn, make_files):
    make_files()
    mmlr("train train model")
    with spawn("predict test model /dev/stdout") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 128 + signal.SIGPIPE


def test_a_terminal_shows_progress(spawn, make_files):
    make_files()
    screen, terminal = pty.openpty()
    if hasattr(termios, "tcsetwinsize"):
        termios.tcsetwinsize(terminal, (24, 80))
    spawn("train train", stderr=terminal).communicate()
    os.write(terminal, b"end")
    assert os.read(screen, 1 << 16).startswith(b"\r")
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_file(spawn, number):
    os.mkfifo("data")
    process = spawn("train data model", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    with open("data", "w"):  # which returns once the command has opened the model, then the data
        process.send_signal(number)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number
    assert os.listdir() == ["data"]


def test_nohup_is_respected(spawn):
    os.mkfifo("data")
    process = spawn(
        "train data model", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    )
    with open("data", "w") as data:
        process.send_signal(signal.SIGHUP)
        data.write("1 1:1\n2 2:1\n")
    process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize("closed", [(1,), (2,), (0, 1, 2)])
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("train train other", 0),
        ("info model", 0),
        ("predict test model out", 0),
        ("info absent", 1),
    ],
)
def test_closed_streams(mmlr, spawn, make_files, closed, line, status):
    make_files()
    mmlr("train train model")
    process = spawn(line, preexec_fn=lambda: [*map(os.close, closed)])
    assert b"Traceback" not in b"".join(process.communicate())
    assert process.returncode == status
    assert not Path("other").exists() or mmlr_fast.load("other").converged_


def test_results_that_cannot_be_written_are_an_error(mmlr, spawn, make_files):
    make_files()
    mmlr("train train model")
    with open(os.devnull) as unwritable:
        for process in (
            spawn("predict test model /dev/stdout", preexec_fn=lambda: os.close(1)),
            spawn("info model", stdout=unwritable),
        ):
            assert len(process.communicate()[1].splitlines()) == 1
            assert process.returncode == 1


def test_a_small_job_does_not_wait_for_scipy(make_files, child_environment):
    make_files()
    script = (
        "import sys; from mmlr_fast.cli import main; main('train -q train m'.split());"
        "main('predict -q train m out'.split()); sys.exit('scipy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], env=child_environment, check=True)
    assert os.path.getsize("out")
