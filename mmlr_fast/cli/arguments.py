"""The command's grammar."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from .._problem.options import OPTIONS, About, Options
from .._version import __version__
from ..formats.models import FORMATS
from . import convert, demo, evaluate, info, predict, texts, train
from .console import flag_of
from .recipe import SOLVER_CHOICES

_DATA_HELP = "a file of text or LIBSVM data (plain, .gz, .bz2, .xz or .zst), or a folder"
_SHORT_FLAGS = {"C": ["-c"], "n_jobs": ["-m"]}  # LIBLINEAR's


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Return the arguments, with the subcommand's function as ``run``."""
    parser = _Parser(
        prog="mmlr", description="Fast linear classifiers for sparse text.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"mmlr {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, run, declare, summary in (
        ("train", train.run, _declare_train, "train a model and save it, or cross-validate"),
        ("test", evaluate.run, _declare_test, "score a model on labelled rows"),
        ("predict", predict.run, _declare_predict, "write a label for each row"),
        ("info", info.run, _declare_model, "describe a saved model"),
        ("convert", convert.run, _declare_convert, "turn a file into a memory-mapped folder"),
        ("demo", demo.run, _declare_demo, "train on real text, with no download"),
    ):
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=run)
        declare(command)
    return parser.parse_args(list(_with_labels_detached(argv)))


def _with_labels_detached(argv: Sequence[str]) -> Iterator[str]:
    """Split LIBLINEAR's ``-w-1`` in two, since argparse cannot attach one of two values."""
    for position, word in enumerate(argv):
        if word.startswith("-w") and word != "-w" and "--" not in argv[:position]:
            yield from ("-w", word[2:])
        else:
            yield word


def _declare_train(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] data [model]"
    parser.add_argument("data", help=_DATA_HELP)
    parser.add_argument("model", nargs="?", help="by default the data's base name plus .model")
    add = parser.add_argument
    add(
        "-w",
        dest="label_weights",
        nargs=2,
        action="append",
        default=[],
        metavar=("LABEL", "FACTOR"),
        help="multiply one class's C: -w1 2, -w-1 3",
    )
    add(
        "-v",
        dest="n_validation_folds",
        type=int,
        metavar="FOLDS",
        help="cross-validate, and save no model",
    )
    add("-C", dest="searches_C", action="store_true", help="find C by doubling it up to 1024")
    add("-q", "--quiet", action="store_true", help="print only results, warnings and errors")
    add("--format", choices=FORMATS, help="of the model (default mmlr, or liblinear with -s)")
    add("--suspects", metavar="CSV", help="write the texts that seem mislabelled, likeliest first")
    _declare_first_index(parser)
    _declare_multilabel(parser)
    texts.declare_reading(parser)
    texts.declare_vectorising(parser)

    add = parser.add_argument_group("LIBLINEAR's problems").add_argument
    add("-s", dest="solver_type", type=int, metavar="TYPE", help=SOLVER_CHOICES)
    add("-B", dest="bias", type=float, help="if at least 0, add a penalised feature of this value")
    add("-R", dest="frees_bias", action="store_true", help="with -B 1: do not penalise it")
    add("-e", dest="epsilon", type=float, help="lower --tol to this; a larger one has no effect")
    for flag in "-p", "-n":  # they reach only solvers that -s refuses, with a better message
        add(flag, type=float, help=argparse.SUPPRESS)

    add = parser.add_argument_group("options of mmlr_fast.fit").add_argument
    for name, about in OPTIONS.items():
        if name != "verbose":  # a terminal shows progress, unless -q
            flags = *_SHORT_FLAGS.get(name, ()), *_spellings(name)
            add(*flags, dest=name, default=None, **_settings_of(name, about))
    add(*_spellings("sample_weight"), metavar="FILE", help="a weight for each row, one a line")
    add("--init", metavar="MODEL", help="an earlier model to start from")


def _settings_of(name: str, about: About) -> dict[str, Any]:
    if about.plain_type is bool:
        return {"help": about.help, "action": argparse.BooleanOptionalAction}
    default = getattr(Options, name)
    help = about.help + ("" if default is None else f" (default {default})")
    if about.plain_type in (str, dict):
        return {"help": help, "choices": about.choices}

    def number(text: str) -> Any:
        return text if text in about.choices else about.plain_type(text)

    # argparse's messages call a type by its name.
    number.__name__ = " or ".join([about.plain_type.__name__, *about.choices])
    return {"help": help, "type": number}


def _declare_predict(parser: argparse.ArgumentParser) -> None:
    _declare_judging(parser)
    add = parser.add_argument
    add("output", help="a file or /dev/stdout")
    add("-b", dest="adds_probabilities", type=int, choices=(0, 1), help="1 adds probabilities")
    add("--top-k", type=int, metavar="K", help="write the K best labels, between tabs")
    add("-q", "--quiet", action="store_true", help="do not print the accuracy")
    texts.declare_reading(parser, has_labels=False)


def _declare_test(parser: argparse.ArgumentParser) -> None:
    _declare_judging(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="leave out the classes' lines")
    texts.declare_reading(parser)


def _declare_judging(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", help=_DATA_HELP)
    _declare_model(parser)
    _declare_first_index(parser, "as in the file that mmlr train read")


def _declare_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="in our format or LIBLINEAR's")


def _declare_convert(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", help="a LIBSVM file (plain, .gz, .bz2, .xz or .zst) of any size")
    parser.add_argument("folder", help="new or empty")
    parser.add_argument("-q", "--quiet", action="store_true", help="do not print the size")
    _declare_first_index(parser)
    _declare_multilabel(parser)


def _declare_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", help="a file of text (default: SciPy's docstrings)")
    _declare_multilabel(parser)
    texts.declare_reading(parser)


def _declare_first_index(
    parser: argparse.ArgumentParser, default: str = "0 only if the file names index 0"
) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    for flag, is_zero_based, help in (
        ("--zero-based", True, f"the first index is 0; by default {default}"),
        ("--one-based", False, "the first index is 1"),
    ):
        add(flag, dest="zero_based", action="store_const", const=is_zero_based, help=help)


def _declare_multilabel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--multilabel", action="store_true", help="rows have labels like 0,3,7 or a,b"
    )


def _spellings(name: str) -> list[str]:
    """Spell an option of `fit` with hyphens, and as Python does."""
    return list(dict.fromkeys([flag_of(name), f"--{name}"]))
