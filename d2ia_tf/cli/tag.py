"""d2ia tag (PHOTO|DIR... | --features=FILE) [--model=MODEL.keras]

Prints several distinct subsets of tags for each image, best first, with their union and scores.
Exits with 1 if it had to skip some photos.
"""

import logging
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from absl import flags as absl_flags
from tqdm import tqdm

from d2ia_tf.cli import common_flags
from d2ia_tf.cli.quiet import load_tensorflow
from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_SUBSETS

TAKES_ARGUMENTS = True
_log = logging.getLogger(__name__)


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(flags, "features", "tag the rows of this .npy, .mat or text file, not photos")
    common_flags.define_path(flags, "model", "the tagger; by default the one that comes with the package")
    common_flags.define_k(flags)
    absl_flags.DEFINE_integer("subsets", 3, "the most subsets for an image", 1, MAX_SUBSETS, flags)
    common_flags.define_seed(flags)
    common_flags.define_diversity(flags)
    absl_flags.DEFINE_float("min-score", 0.0, "leave out tags that score lower", 0, 1, flags)
    decisions = ["top-k", "threshold", "label-count", "label-thresholds"]
    absl_flags.DEFINE_enum(
        "decision", None, decisions, "for a ranker: one set by this rule, not subsets", flags
    )
    absl_flags.DEFINE_enum("format", "table", ["table", "jsonl", "csv"], "how to print the tags", flags)
    common_flags.define_path(flags, "html", "also write a gallery to this file")
    absl_flags.DEFINE_boolean("xmp", False, "also write each photo's union of tags to its sidecar", flags)
    names = "the sidecar is photo.jpg.xmp (digiKam, darktable) or photo.xmp (Lightroom)"
    absl_flags.DEFINE_enum("xmp-name", "digikam", ["digikam", "lightroom"], names, flags)
    absl_flags.DEFINE_string("backbone", None, "a folder with the weights of the model's backbone", flags)


def run(options: SimpleNamespace, arguments: list[str]) -> int:
    from d2ia_tf.data.readers.features import read_features
    from d2ia_tf.photos.decoding import find_photos
    from d2ia_tf.photos.sidecars import SidecarWriter
    from d2ia_tf.reports.gallery import write_gallery
    from d2ia_tf.reports.record_printing import record_printer

    if bool(arguments) == (options.features is not None):
        raise InputError("name photos or folders, or else give --features")
    if options.xmp and not arguments:
        raise InputError("--xmp needs photos, not --features")
    if options.html and options.html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{options.html}: a gallery's file name must end in .html")
    for argument in arguments:
        if not Path(argument).exists():
            raise InputError(f"{argument}: no such file or folder")
    if arguments and next(find_photos(arguments), None) is None:
        raise InputError(f"{', '.join(arguments)}: holds no photos")
    given = arguments or read_features(options.features)

    load_tensorflow()
    from d2ia_tf.tagging.tagger import Tagger

    skipped = 0

    def skip(error: InputError) -> None:
        nonlocal skipped
        skipped += 1
        _log.warning("Skipped %s", error)

    tagger = Tagger.load(options.model)
    if not arguments:
        tagger.check_width(len(given[0]), f"{options.features}: has")
    if str(tagger.about.get("dataset")).endswith("(synthetic)"):
        _log.info("This model was trained on synthetic data.")
    passed_on = ("subsets", "seed", "diversity", "min_score", "decision", "backbone")
    records = tagger.stream(
        given, options.k, on_error=skip, **{name: getattr(options, name) for name in passed_on}
    )
    show = record_printer(options.format, options.subsets, sys.stdout)
    sidecars = SidecarWriter(options.xmp_name)
    with ExitStack() as stack:
        add = options.html and stack.enter_context(write_gallery(options.html, options.html.stem))
        # On a terminal the records themselves show the progress.
        for record in tqdm(records, "tagging", unit="image", disable=sys.stdout.isatty() or None):
            show(record)
            photo = Path(str(record["image"])) if arguments else None
            if add:
                add(record, photo)
            if photo and options.xmp:
                try:
                    sidecars.write(photo, record["ensemble"])
                except InputError as error:
                    skip(error)
    return 1 if skipped else 0
