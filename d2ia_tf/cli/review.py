"""d2ia review DIR [--model=MODEL.keras] [--port=N]

Serves a page, on this computer only, on which you accept, reject and add tags by keyboard.
Each decision goes to the photo's sidecar at once. Ctrl+C stops it.
"""

from pathlib import Path
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError

TAKES_ARGUMENTS = True


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(
        flags, "model", "the tagger that suggests; by default what the folder learned, or everyday"
    )
    description = "by default 8642, or any free port if that is taken; 0 is any free port"
    absl_flags.DEFINE_integer("port", None, description, 0, 65535, flags)
    names = "a new sidecar is photo.jpg.xmp (digiKam, darktable) or photo.xmp (Lightroom)"
    absl_flags.DEFINE_enum("xmp-name", "digikam", ["digikam", "lightroom"], names, flags)
    common_flags.define_language(flags)
    common_flags.define_skip(flags)
    common_flags.define_path(flags, "backbone", "a folder with the weights of the model's backbone")


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.review.server import serve_review

    if len(arguments) != 1:
        raise InputError("name one folder of photos")
    serve_review(
        Path(arguments[0]),
        options.model,
        options.port,
        xmp_name=options.xmp_name,
        backbone=options.backbone,
        language=options.language,
        skip=options.skip,
    )
