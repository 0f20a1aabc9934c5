"""d2ia study --dataset=NAME|FILE.h5 --model=A.keras --against=B.keras --out=DIR
d2ia study --out=DIR [ANSWERS.json...]

The first form writes DIR/study.html, on which raters choose blindly between the two taggers' subsets.
The second tallies the files that they download from it, beside the verdict of semantic F1.
"""

import dataclasses
import logging
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

from absl import flags as absl_flags

from d2ia_tf.backbones.quiet import load_tensorflow
from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError

if TYPE_CHECKING:
    from d2ia_tf.data.dataset import Dataset
    from d2ia_tf.research.study.comparisons import Study

TAKES_ARGUMENTS = True
_MAKING_FLAGS = ("dataset", "model", "against", "assets", "images", "limit", "set", "whole_sets")
_log = logging.getLogger(__name__)


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_dataset(flags)
    common_flags.define_path(flags, "model", "one tagger")
    common_flags.define_path(flags, "against", "the tagger to compare it with")
    common_flags.define_k(flags)
    common_flags.define_seed(flags)
    common_flags.define_sampling(flags)
    common_flags.define_path(flags, "images", "the folder of photos; by default the one in the data set")
    absl_flags.DEFINE_integer("limit", None, "ask about a random sample of this many images", 1, None, flags)
    whole = "show each union whole, as the paper did, though its length can give its tagger away"
    absl_flags.DEFINE_boolean("whole-sets", False, whole, flags)
    common_flags.define_path(flags, "out", "the study's folder")
    formats = ["table", "markdown", "latex", "json"]
    absl_flags.DEFINE_enum("format", "table", formats, "how to print the tally", flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    common_flags.require(options, "out")
    making = [name for name in _MAKING_FLAGS if getattr(options, name)]
    if making and arguments:
        raise InputError(f"--{making[0]} makes a study; to tally {arguments[0]}, give only --out with it")

    from d2ia_tf.research.study.answers import read_answers
    from d2ia_tf.research.study.page import read_study
    from d2ia_tf.research.study.tally import tally_study
    from d2ia_tf.research.study.tally_tables import format_tally

    study = _make(options) if making else read_study(options.out)
    print(format_tally(study, tally_study(study, read_answers(arguments, study)), options.format))


def _make(options: SimpleNamespace) -> "Study":
    from d2ia_tf.data.catalogue import open_dataset
    from d2ia_tf.research.study.page import KEY_NAME, PAGE_NAME, write_study

    common_flags.require(options, "dataset", "model", "against")
    if options.model.resolve() == options.against.resolve():
        raise InputError(f"--model and --against are both {options.model}")
    dataset = open_dataset(options.dataset, options.assets)
    photo_folder = _photo_folder(options.images, dataset)
    study = _design(options, dataset)
    if not study.questions:
        _log.warning("No image passes the filter, so there is nothing to ask; nothing was written.")
        return study
    write_study(study, options.out, _photos(study, dataset, photo_folder) if photo_folder else None)
    if photo_folder is None:
        _log.info("Without photos there is no page for raters; the same command with --images adds it.")
    else:
        _log.info("Send raters %s. Keep %s from them.", options.out / PAGE_NAME, options.out / KEY_NAME)
    return study


def _photo_folder(given: Path | None, dataset: "Dataset") -> Path | None:
    if given and not given.is_dir():
        raise InputError(f"{given}: no such folder")
    if given or dataset.photo_folder is None:
        return given
    if not Path(dataset.photo_folder).is_dir():
        _log.warning("The photos of %s are no longer in %s.", dataset.name, dataset.photo_folder)
        return None
    return Path(dataset.photo_folder)


def _photos(study: "Study", dataset: "Dataset", folder: Path) -> dict[str, Path]:
    there = dataclasses.replace(dataset, photo_folder=str(folder.resolve()))
    row_of, photos = {name: row for row, name in enumerate(dataset.images)}, {}
    for question in study.questions:
        if (photo := there.photo(row_of[question.image])) is None:
            raise InputError(f"{dataset.name}: the image {question.image!r} is not inside {folder}")
        photos[question.image] = photo
    return photos


def _design(options: SimpleNamespace, dataset: "Dataset") -> "Study":
    load_tensorflow()
    from d2ia_tf.models.tagger import Tagger
    from d2ia_tf.research.experiments.resampling import resampled
    from d2ia_tf.research.study.comparisons import SUBSETS_PER_SET, design_study
    from d2ia_tf.research.training.evaluation import named_subsets, split_rows
    from d2ia_tf.research.training.inputs import inputs_for
    from d2ia_tf.research.training.recipe import Changes

    rows, paths = split_rows(dataset, "test"), (options.model, options.against)
    taggers = [Tagger.load(path) for path in paths]
    inputs = []
    for path, tagger in zip(paths, taggers, strict=True):
        try:
            inputs.append(inputs_for(tagger.feature_source, dataset))
            tagger.spec.check_width(inputs[-1].feature_count, f"the features of {dataset.name} have")
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    taggers = resampled(taggers, Changes.read(None, options.set), dataset, options.k, options.seed)
    names = [tagger.about.get("method", "") for tagger in taggers]
    if not all(names) or names[0] == names[1]:
        names = [str(path) for path in paths]
    subsets = [
        named_subsets(tagger, its_inputs, rows, options.k, SUBSETS_PER_SET, options.seed)
        for tagger, its_inputs in zip(taggers, inputs, strict=True)
    ]
    return design_study(
        dataset, rows, names, subsets, options.seed, options.k, options.limit, options.whole_sets
    )
