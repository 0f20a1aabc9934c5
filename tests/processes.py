"""Fresh processes, forked from one that has imported TensorFlow and not yet used it."""

import multiprocessing
import os
import sys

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


def _run(arguments, before, log):
    if log:
        sys.stderr = log.open("w", buffering=1)
    os.environ.pop("TF_CONFIG", None)
    if before:
        before()
    main(arguments)
