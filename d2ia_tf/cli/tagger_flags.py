"""The flags that choose a tagger and its subsets, for `tag` and `export`."""

from collections.abc import Sequence
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.backbones.tower import PRECISIONS
from d2ia_tf.cli import common_flags
from d2ia_tf.data.readers.words import read_words
from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_SUBSETS
from d2ia_tf.runtime.folder_model import model_for
from d2ia_tf.runtime.opening import StoredTagger, WordTagger
from d2ia_tf.runtime.records import Request
from d2ia_tf.runtime.shipped import EVERYDAY


def define(flags: absl_flags.FlagValues) -> None:
    model = "a .keras file, a folder, everyday or corel5k; by default what the folder learned, or everyday"
    common_flags.define_path(flags, "model", model)
    absl_flags.DEFINE_string("words", None, "your own tags instead: a,b,c, or a file with one a line", flags)
    common_flags.define_path(flags, "hierarchy", "with --words: their parents and synonyms")
    absl_flags.DEFINE_string("exclude", None, "never give these tags, or those below them; as --words", flags)
    common_flags.define_language(flags)
    common_flags.define_k(flags)
    absl_flags.DEFINE_integer(
        "subsets", Request.subsets, "the most subsets for an image", 1, MAX_SUBSETS, flags
    )
    common_flags.define_seed(flags)
    common_flags.define_diversity(flags)
    lowest = "leave out tags that score lower; by default 0, and 0.5 for tag --xmp"
    absl_flags.DEFINE_float("min-score", None, lowest, 0, 1, flags)
    backbone = "the folder or hub name of the model's backbone; with --words, of any SigLIP 2"
    absl_flags.DEFINE_string("backbone", None, backbone, flags)


def define_precision(flags: absl_flags.FlagValues) -> None:
    precision = "of the image tower; auto is half where the device has it, and int8 changes scores"
    absl_flags.DEFINE_enum("precision", Request.precision, PRECISIONS, precision, flags)


def chosen_tagger(options: SimpleNamespace, photos: Sequence[str] = ()) -> StoredTagger | WordTagger:
    if options.words is not None:
        if options.model:
            raise InputError("give either --words or --model")
        return WordTagger(read_words(options.words)[0], options.hierarchy, options.backbone, options.language)
    if options.hierarchy:
        raise InputError("--hierarchy needs --words, since a model brings its own")
    learned = None if options.model else model_for(photos)
    return StoredTagger(learned) if learned else StoredTagger(options.model or EVERYDAY, options.language)
