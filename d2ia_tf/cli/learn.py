"""d2ia learn DIR [--tags=CSV] [--words=FILE|a,b,c] [--hierarchy=FILE] [--exclude=...] --out=MODEL.keras

Learns a tagger from the keywords of some photos in a folder, and from your decisions in `d2ia review`.
It ends by saying which tags it can be trusted on, and which it left out.
"""

import os
from pathlib import Path
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError

TAKES_ARGUMENTS = True


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(flags, "out", "the tagger to write, a .keras file")
    common_flags.define_path(flags, "tags", "a CSV file of images and tags, to use instead of their keywords")
    absl_flags.DEFINE_string(
        "words", None, "more tags to know, which need no example: a file, or a,b,c", flags
    )
    common_flags.define_path(
        flags, "hierarchy", "parents and synonyms: a CSV file or Lightroom's keyword list"
    )
    absl_flags.DEFINE_string("exclude", None, "tags or whole branches not to learn: a file, or a,b,c", flags)
    absl_flags.DEFINE_string("backbone", None, "another SigLIP 2: its name, or a folder", flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise InputError("name one folder of photos")
    common_flags.require(options, "out")
    _check_writable(options.out)
    from d2ia_tf.backbones.pretrained import SIGLIP2
    from d2ia_tf.learning.folder import learn
    from d2ia_tf.learning.report import ValidationReport

    given = {name: getattr(options, name) for name in ("tags", "words", "hierarchy", "exclude")}
    tagger = learn(arguments[0], **given, backbone=options.backbone or SIGLIP2)
    tagger.save(options.out)
    account = ValidationReport.from_config(tagger.about["account"])
    print(f"{account.table()}{account.summary()}\nWrote {options.out}.")


def _check_writable(out: Path) -> None:
    """Before the photos are read, which can take hours."""
    if out.suffix != ".keras" or out.is_dir():
        raise InputError(f"{out}: a model is a file whose name ends in .keras")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{out}: cannot be written, as {folder} is not a folder that you may write to")
