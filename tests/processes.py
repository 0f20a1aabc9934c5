"""Fresh processes, forked from one that has imported TensorFlow and not yet used it."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

from d2ia_tf.cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tensorflow", "tensorflow_probability.python.distributions", "scipy.stats"])


def start(*arguments, before=None, log=None):
    """Starts the d2ia command. The child first calls `before`, a function of a module; `log` gets stderr."""
    process = _CONTEXT.Process(target=_run, args=(list(map(str, arguments)), before, log), daemon=True)
    process.start()
    return process


def finish(process):
    process.join(300)
    process.kill()
    return process.exitcode


def run(*arguments, **options):
    return finish(start(*arguments, **options))


def without_tensorflow(*arguments):
    """Runs the command in a new interpreter that cannot import TensorFlow, and gives its stdout as bytes."""
    code = "import sys, d2ia_tf; sys.modules['tensorflow'] = None; d2ia_tf.main()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b""), result.stderr.decode()
    return result.stdout


def _run(arguments, before, log):
    if log:
        sys.stderr = log.open("w", buffering=1)
    os.environ.pop("TF_CONFIG", None)
    if before:
        before()
    main(arguments)
