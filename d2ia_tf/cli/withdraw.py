"""d2ia withdraw (PHOTO|DIR)...

Takes the suggestions that you have not decided on out of the sidecars. They do not count as rejected.
A sidecar that d2ia made, and that holds nothing else, is deleted. Exits with 1 if it had to skip some.
"""

import logging
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError
from d2ia_tf.photos.withdrawing import withdraw

TAKES_ARGUMENTS = True
_log = logging.getLogger(__name__)


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_skip(flags)


def run(options: SimpleNamespace, arguments: list[str]) -> int:
    if not arguments:
        raise InputError("name the folder of your photos")
    errors: list[InputError] = []
    done = withdraw(arguments, skip=options.skip, on_error=errors.append)
    for error in errors:
        _log.warning("Skipped %s", error)
    print(f"Suggestions withdrawn: {done.suggestions:,}. Photos that had any: {done.photos:,}.")
    print(f"Sidecars deleted: {done.sidecars:,}.")
    return 1 if errors else 0
