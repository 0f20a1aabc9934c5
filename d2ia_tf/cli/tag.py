"""d2ia tag (PHOTO|DIR... | --features=FILE) [--model=MODEL.keras | --words=FILE|a,b,c]

Prints several distinct subsets of tags for each image, best first, with their union and scores.
Exits with 1 if it had to skip some photos.
"""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from absl import flags as absl_flags
from tqdm import tqdm

from d2ia_tf.cli import common_flags, tagger_flags
from d2ia_tf.data.readers.features import read_features
from d2ia_tf.errors import InputError
from d2ia_tf.photos.finding import find_photos
from d2ia_tf.runtime.opening import open_model
from d2ia_tf.runtime.printing.text import record_printer
from d2ia_tf.runtime.records import Record, Request
from d2ia_tf.runtime.streaming import OnError, stream_records

TAKES_ARGUMENTS = True
_LOWEST_UNREVIEWED_SCORE = 0.5  # What goes into a library unseen should be more likely true than false.
_log = logging.getLogger(__name__)


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(flags, "features", "tag the rows of this .npy, .mat or text file, not photos")
    tagger_flags.define(flags)
    decisions = ["top-k", "threshold", "label-count", "label-thresholds"]
    absl_flags.DEFINE_enum(
        "decision", None, decisions, "for a ranker: one set by this rule, not subsets", flags
    )
    absl_flags.DEFINE_boolean("untagged", False, "take only the photos that have no keywords", flags)
    absl_flags.DEFINE_boolean("new", False, "take only the photos that have no sidecar of ours yet", flags)
    common_flags.define_skip(flags)
    absl_flags.DEFINE_boolean("all-scores", False, "give every tag's score, not only the subsets'", flags)
    tagger_flags.define_precision(flags)
    absl_flags.DEFINE_enum("format", "table", ["table", "jsonl", "csv"], "how to print the tags", flags)
    common_flags.define_path(flags, "html", "also write a gallery to this file")
    absl_flags.DEFINE_boolean("xmp", False, "also write each photo's likely tags to its sidecar", flags)
    names = "the sidecar is photo.jpg.xmp (digiKam, darktable) or photo.xmp (Lightroom)"
    absl_flags.DEFINE_enum("xmp-name", "digikam", ["digikam", "lightroom"], names, flags)
    flat = "also put suggestions in the flat keyword list, which PhotoPrism reads and exports carry"
    absl_flags.DEFINE_boolean("xmp-flat", False, flat, flags)


def run(options: SimpleNamespace, arguments: list[str]) -> int:
    given = _images(options, arguments)
    if options.xmp and options.min_score is None:
        options.min_score = _LOWEST_UNREVIEWED_SCORE
    request = Request.of(vars(options))
    model = open_model(tagger_flags.chosen_tagger(options, arguments), request)
    if not arguments:
        model.spec.check_width(len(given[0]), f"{options.features}: has")
    if str(model.spec.about.get("dataset")).endswith("(synthetic)"):
        _log.info("This model was trained on synthetic data.")
    skipped = tagged = 0

    def skip(error: InputError) -> None:
        nonlocal skipped
        skipped += 1
        _log.warning("Skipped %s", error)

    records = stream_records(model, given, request, skip)
    with _outputs(options, arguments, skip) as put_out:
        # On a terminal the records themselves show the progress.
        for record in tqdm(records, "tagging", unit="image", disable=sys.stdout.isatty() or None):
            put_out(record)
            tagged += 1
    if not tagged + skipped and (options.untagged or options.new):
        _log.info("Every photo has keywords already." if options.untagged else "No photo is new.")
    return 1 if skipped else 0


def _images(options: SimpleNamespace, arguments: list[str]) -> Any:
    if bool(arguments) == (options.features is not None):
        raise InputError("name photos or folders, or else give --features")
    if not (arguments or options.model or options.words):
        raise InputError(
            "--features needs the --model that was trained on such features, as in --model=corel5k"
        )
    for flag in ("xmp", "untagged", "new", "skip"):
        if getattr(options, flag) and not arguments:
            raise InputError(f"--{flag} needs photos, not --features")
    if options.xmp_flat and not options.xmp:
        raise InputError("--xmp-flat goes with --xmp")
    if options.html and options.html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{options.html}: a gallery's file name must end in .html")
    if arguments and next(find_photos(arguments, skip=options.skip), None) is None:
        raise InputError(f"{', '.join(arguments)}: holds no photos")
    return arguments or read_features(options.features)


@contextmanager
def _outputs(
    options: SimpleNamespace, folders: list[str], skip: OnError
) -> Iterator[Callable[[Record], None]]:
    """The gallery and the sidecars are imported only when asked for, as each adds to the start."""
    show = record_printer(options.format, options.subsets, sys.stdout)
    with ExitStack() as stack:
        add = sidecars = None
        if options.html:
            from d2ia_tf.runtime.printing.gallery import write_gallery

            add = stack.enter_context(write_gallery(options.html, options.html.stem, folders))
        if options.xmp:
            from d2ia_tf.photos.sidecars import SidecarWriter

            sidecars = SidecarWriter(options.xmp_name, options.xmp_flat)

        def put_out(record: Record) -> None:
            try:
                show(record)
            except BrokenPipeError:
                if not (add or sidecars):
                    raise
                # The reader has seen enough, as `head` does, but the files are still wanted.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            photo = Path(record["image"]) if isinstance(record["image"], str) else None
            if add:
                add(record, photo)
            if photo and sidecars:
                try:
                    sidecars.write(photo, record["ensemble"])
                except InputError as error:
                    skip(error)

        yield put_out
