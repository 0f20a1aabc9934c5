"""d2ia export [--model=MODEL.keras | --words=FILE|a,b,c] --format=saved-model|litert --out=PATH

Writes a tagger that runs without this package: pixels in, or features for a model without a backbone;
scores, subsets and their tags out. --k, --subsets and the other options are built into it.
"""

from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.cli import common_flags, tagger_flags
from d2ia_tf.runtime.records import Request


def define(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_enum("format", None, ["saved-model", "litert"], "what to write", flags)
    common_flags.define_path(flags, "out", "the SavedModel's folder, or the .tflite file")
    absl_flags.DEFINE_enum(
        "weights", "float32", ["float32", "half", "int8"], "for litert; int8 is lossy", flags
    )
    tagger_flags.define(flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    common_flags.require(options, "format", "out")
    tagger = tagger_flags.chosen_tagger(options).load()
    from d2ia_tf.models.export import write_export

    tags = write_export(tagger, options.out, options.format, Request.of(vars(options)), options.weights)
    taken = "pixels" if tagger.feature_source else f"{tagger.feature_count} features"
    print(f"{options.out}: from {taken} to {len(tags):,} tags")
