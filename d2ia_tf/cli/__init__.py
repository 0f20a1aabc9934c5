"""The `d2ia` command. Each command's module has `define(flags)` and `run(options, arguments)`.

Modules import TensorFlow only inside `run`, so that help and a mistyped flag answer at once.
"""

import importlib
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NoReturn

from absl import flags as absl_flags

from d2ia_tf import __version__
from d2ia_tf.errors import InputError

COMMANDS = {
    "tag": "tag photos, or rows of features",
    "find": "search photos by a phrase, or by a photo",
    "learn": "learn your own keywords from a partly keyworded folder",
    "review": "check and correct suggested tags in your browser",
    "withdraw": "take undecided suggestions out of your sidecars",
    "batch": "tag shards of millions of images, here or on Spark",
    "export": "write a tagger as a SavedModel or as LiteRT",
    "hierarchy": "propose parents and synonyms for your tags, from WordNet",
    "prepare": "make a data set of tagged photos or features",
    "train": "train a tagger",
    "evaluate": "score a tagger",
    "reproduce": "train and compare methods, as the papers' tables do",
    "import-dia": "turn the DIA authors' weights into a tagger",
    "study": "make or tally a blind comparison of two taggers",
}
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141
# Without the second, TensorFlow takes all of a GPU's memory at once.
_ENVIRONMENT = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}


def main(argv: Sequence[str] | None = None) -> NoReturn:
    """Runs a command and exits. Call it from your own script to use methods that the script registered."""
    with _environment(), _utf8_output(), _logging_to_stderr():
        status = _status_of(list(sys.argv[1:] if argv is None else argv))
    sys.exit(status)


def _status_of(argv: list[str]) -> int:
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        status = _PIPE_CLOSED
    except (InputError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"d2ia: {named or error}", file=sys.stderr)
        status = _BAD_INPUT
    except KeyboardInterrupt:
        print("d2ia: interrupted; the same command resumes what was saved", file=sys.stderr)
        status = _INTERRUPTED
    return status


def _dispatch(argv: list[str]) -> int:
    if argv[:1] == ["--version"]:
        print(f"d2ia-tf {__version__}")
        return 0
    if not argv or argv[0] in ("--help", "-h", "help"):
        listed = "\n".join(f"  {name:<11} {summary}" for name, summary in COMMANDS.items())
        print(
            f"Diverse and distinct image tags.\n\n{listed}\n\n`d2ia COMMAND --help` lists a command's flags."
        )
        return 0
    name = argv[0]
    if name not in COMMANDS:
        raise InputError(f"unknown command {name!r}; choose from {', '.join(COMMANDS)}")
    command = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    flags = absl_flags.FlagValues()
    command.define(flags)
    if {"--help", "-h"} & set(argv):
        print(f"{command.__doc__}\n" + "\n".join(_flag_help(flags[flag]) for flag in flags))
        return 0
    try:
        arguments = flags(argv)[1:]
    except absl_flags.Error as error:
        raise InputError(f"{str(error).rstrip('.?')}; see `d2ia {name} --help`") from error
    if arguments and not getattr(command, "TAKES_ARGUMENTS", False):
        raise InputError(f"unexpected argument {arguments[0]!r}; see `d2ia {name} --help`")
    options = SimpleNamespace(**{flag.replace("-", "_"): flags[flag].value for flag in flags})
    return command.run(options, arguments) or 0


def _flag_help(flag: absl_flags.Flag) -> str:
    shown = flag.default is not None and flag.default != [] and not flag.boolean
    default = f" (default: {flag.default_as_str})" if shown else ""
    text = flag.help.split(";\n    repeat this option")[0] + default
    return absl_flags.text_wrap(text, 100, indent=" " * 18, firstline_indent=f"  --{flag.name:<13} ")


@contextmanager
def _environment() -> Iterator[None]:
    added = {name: value for name, value in _ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


@contextmanager
def _utf8_output() -> Iterator[None]:
    if not isinstance(stdout := sys.stdout, io.TextIOWrapper):
        yield
        return
    encoding, errors = stdout.encoding, stdout.errors
    stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        yield
    finally:
        stdout.reconfigure(encoding=encoding, errors=errors)


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    def only_errors(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    log, handler = logging.getLogger("d2ia_tf"), logging.StreamHandler(sys.stderr)
    level, propagate = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    # It warns of retracing whenever several models are trained in one process.
    logging.getLogger("tensorflow").addFilter(only_errors)
    try:
        yield
    finally:
        logging.getLogger("tensorflow").removeFilter(only_errors)
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
