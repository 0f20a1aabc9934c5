"""d2ia evaluate --dataset=NAME|FILE.h5 --model=MODEL.keras [--set=draws_per_noise=10]

Scores the single subset and the ensemble of five, and each tag's precision and recall.
"""

import json
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.backbones.quiet import load_tensorflow
from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError
from d2ia_tf.files import write_text


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_dataset(flags)
    common_flags.define_path(flags, "model", "the tagger to score")
    common_flags.define_scoring(flags)
    common_flags.define_seed(flags)
    common_flags.define_diversity(flags)
    common_flags.define_sampling(flags)
    absl_flags.DEFINE_enum("format", "table", ["table", "json"], "how to print the scores", flags)
    common_flags.define_path(
        flags, "per-image", "also write each image's subsets, truth and scores to this .jsonl"
    )


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.data.catalogue import open_dataset

    common_flags.require(options, "dataset", "model")
    if options.per_image and options.per_image.suffix.lower() != ".jsonl":
        raise InputError(f"{options.per_image}: is written as JSON Lines, so its name must end in .jsonl")
    sizes = common_flags.sizes(options)
    dataset = open_dataset(options.dataset, options.assets)

    load_tensorflow()
    from d2ia_tf.models.tagger import Tagger
    from d2ia_tf.research.experiments.resampling import resampled
    from d2ia_tf.research.reports.documents import text_tables
    from d2ia_tf.research.training.evaluation import evaluate, subset_sizes
    from d2ia_tf.research.training.recipe import Changes

    changes, k = Changes.read(None, options.set), subset_sizes(dataset, sizes)[0]
    (tagger,) = resampled([Tagger.load(options.model)], changes, dataset, k, options.seed)
    passed_on = {name: getattr(options, name) for name in ("split", "seed", "diversity")}
    results = evaluate(tagger, dataset, sizes, per_image=bool(options.per_image), **passed_on)
    results |= {"sampling": dict(changes.values)} if changes.values else {}
    if options.per_image:
        lines = (json.dumps(image, ensure_ascii=False) + "\n" for image in results.pop("per_image"))
        write_text(options.per_image, "".join(lines))
    print(json.dumps(results, indent=1) if options.format == "json" else text_tables(results))
