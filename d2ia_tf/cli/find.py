"""d2ia find DIR... (PHRASE | --like=PHOTO)

Prints the photos that best match a phrase in any language, or that look most like a photo; best first.
Exits with 1 if it had to skip some photos.
"""

import json
import logging
import os
import sys
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.backbones.pretrained import SIGLIP2
from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError
from d2ia_tf.runtime.printing.text import printable
from d2ia_tf.runtime.search import DEFAULT_TOP, find

TAKES_ARGUMENTS = True
_log = logging.getLogger(__name__)


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(flags, "like", "find the photos that look like this one, instead of a phrase")
    absl_flags.DEFINE_integer("top", DEFAULT_TOP, "how many photos to print", 1, flag_values=flags)
    absl_flags.DEFINE_enum("format", "table", ["table", "jsonl", "paths"], "how to print them", flags)
    common_flags.define_skip(flags)
    absl_flags.DEFINE_string("backbone", SIGLIP2, "the folder or hub name of a SigLIP 2", flags)


def run(options: SimpleNamespace, arguments: list[str]) -> int:
    folders, phrase = (arguments, None) if options.like else (arguments[:-1], "".join(arguments[-1:]))
    if not folders:
        raise InputError("name a folder, and then a phrase or --like=PHOTO")
    for later in folders[1:]:
        if not os.path.lexists(later):
            hint = (
                "give either a phrase or --like"
                if options.like
                else "put a phrase of several words in quotes"
            )
            raise InputError(f"{later}: no such file or folder; {hint}")
    skipped = []

    def skip(error: InputError) -> None:
        skipped.append(error)
        _log.warning("Skipped %s", error)

    options_given = {name: getattr(options, name) for name in ("like", "top", "backbone", "skip")}
    found = find(folders, phrase, on_error=skip, **options_given)
    for match in found:
        if options.format == "paths":  # As the system has it, so that another program can open it.
            sys.stdout.buffer.write(os.fsencode(match["image"]) + b"\n")
        elif options.format == "jsonl":
            print(json.dumps(match, ensure_ascii=False))
        else:
            print(f"{match['score']:6.3f}  {printable(match['image'])}")
    return 1 if skipped else 0
