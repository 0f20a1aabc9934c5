"""d2ia evaluate --dataset=NAME|FILE.h5 --model=MODEL.keras

Scores the single subset and the ensemble of five, and each tag's precision and recall.
"""

import json
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.cli import common_flags
from d2ia_tf.cli.quiet import load_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_dataset(flags)
    common_flags.define_path(flags, "model", "the tagger to score")
    common_flags.define_scoring(flags)
    common_flags.define_seed(flags)
    common_flags.define_diversity(flags)
    absl_flags.DEFINE_enum("format", "table", ["table", "json"], "how to print the scores", flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.data.catalogue import open_dataset

    common_flags.require(options, "dataset", "model")
    sizes = common_flags.sizes(options)
    dataset = open_dataset(options.dataset, options.assets)

    load_tensorflow()
    from d2ia_tf.reports.score_tables import text_tables
    from d2ia_tf.tagging.tagger import Tagger
    from d2ia_tf.training.evaluation import evaluate

    tagger = Tagger.load(options.model)
    results = evaluate(
        tagger, dataset, sizes, split=options.split, seed=options.seed, diversity=options.diversity
    )
    print(json.dumps(results, indent=1) if options.format == "json" else text_tables(results))
