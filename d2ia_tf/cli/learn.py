"""d2ia learn DIR [--tags=CSV] [--words=FILE|a,b,c] [--hierarchy=FILE] [--exclude=...] [--out=MODEL.keras]

Learns a tagger from the keywords of some photos in a folder, and from your decisions in `d2ia review`.
It ends by saying which tags it can be trusted on, and which it left out.
"""

import os
from pathlib import Path
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.backbones.quiet import load_tensorflow
from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError
from d2ia_tf.learning.report import ValidationReport
from d2ia_tf.photos.finding import find_photos
from d2ia_tf.runtime.folder_model import drop_oldest, next_model

TAKES_ARGUMENTS = True


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(flags, "out", "a .keras file to write; by default the folder keeps the tagger")
    common_flags.define_path(flags, "model", "a tagger to add to: everyday, a .keras file or a folder")
    common_flags.define_path(flags, "tags", "a CSV file of images and tags, to use instead of their keywords")
    absl_flags.DEFINE_string(
        "words", None, "more tags to know, which need no example: a file, or a,b,c", flags
    )
    common_flags.define_path(
        flags, "hierarchy", "parents and synonyms: a CSV file or Lightroom's keyword list"
    )
    absl_flags.DEFINE_string("exclude", None, "tags or whole branches not to learn: a file, or a,b,c", flags)
    common_flags.define_skip(flags)
    absl_flags.DEFINE_string("backbone", None, "another SigLIP 2: its name, or a folder", flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise InputError("name one folder of photos")
    folder = Path(arguments[0])
    if folder.is_dir() or options.out:
        _check_writable(options.out or next_model(folder))
    load_tensorflow()
    from d2ia_tf.learning.folder import learn

    given = ("tags", "words", "hierarchy", "exclude", "backbone", "model", "skip")
    tagger = learn(folder, **{name: getattr(options, name) for name in given})
    tagger.save(
        out := options.out or next_model(folder, options.model),
        readable_as=list(find_photos([folder], skip=options.skip, quiet=True)),
    )
    if not options.out:
        drop_oldest(folder)
    account = ValidationReport.from_config(tagger.about["account"])
    print(f"{account.table()}{account.summary()}\nWrote {out}.")


def _check_writable(out: Path) -> None:
    """Before the photos are read, which can take hours."""
    if out.suffix != ".keras" or out.is_dir():
        raise InputError(f"{out}: a model is a file whose name ends in .keras")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{out}: cannot be written, as {folder} is not a folder that you may write to")
