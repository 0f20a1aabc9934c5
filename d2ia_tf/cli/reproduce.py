"""d2ia reproduce --dataset=demo|espgame|iaprtc12|FILE.h5 [--out=DIR] [--methods=dia,d2ia]

Trains and scores each method, and writes results.json, tables.md, tables.tex and report.html.
DIR is runs/NAME by default, after the data set. Finished runs in DIR are not redone.
"""

import logging
from pathlib import Path
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.cli import common_flags
from d2ia_tf.cli.quiet import load_tensorflow
from d2ia_tf.errors import InputError

_log = logging.getLogger(__name__)


def define(flags: absl_flags.FlagValues) -> None:
    from d2ia_tf.methods.registry import method_names

    common_flags.define_dataset(flags)
    absl_flags.DEFINE_list("methods", None, f"by default all: {', '.join(method_names())}", flags)
    absl_flags.DEFINE_integer("seeds", 1, "how many seeds to average over", 1, 100, flags)
    absl_flags.DEFINE_boolean(
        "retrain-dia", False, "train DIA here, instead of using the released weights", flags
    )
    common_flags.define_scoring(flags)
    common_flags.define_training(flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.data.catalogue import open_dataset
    from d2ia_tf.methods.registry import check_method_name, method_names
    from d2ia_tf.training.recipe import Changes

    common_flags.require(options, "dataset")
    out = options.out or Path("runs", Path(options.dataset).stem)
    names = method_names() if options.methods is None else list(dict.fromkeys(filter(None, options.methods)))
    if not names:
        raise InputError("--methods names no method")
    for name in names:
        check_method_name(name)
    stated = options.set + ["dia.released=false"] * options.retrain_dia
    # Scores on validation rows mean something only if training never saw them.
    changes = Changes.read(options.recipe, ["hold_out=true"] * (options.split == "validation") + stated)
    sizes = common_flags.sizes(options)
    dataset = open_dataset(options.dataset, options.assets)

    load_tensorflow()
    from d2ia_tf.experiments.reproduction import Reproduction
    from d2ia_tf.methods.planning import make_plans
    from d2ia_tf.reports.paper import released_weights_warnings
    from d2ia_tf.reports.report import write_report
    from d2ia_tf.reports.score_tables import text_tables
    from d2ia_tf.training.devices import Devices
    from d2ia_tf.training.evaluation import subset_sizes
    from d2ia_tf.training.folder import claimed, write_json

    devices = Devices.choose(options.strategy, options.xla)
    plans, seeds = make_plans(names, changes), range(options.seeds)
    reproduction = Reproduction(
        dataset, plans, out, seeds, subset_sizes(dataset, sizes), options.split, devices
    )
    identity = {"method": "reproduce", "data": dataset.checksum, "split": options.split}
    with claimed(out, identity, devices.is_chief):
        results = reproduction.run()
        if not devices.is_chief:
            return
        warnings = released_weights_warnings(results) if reproduction.used_released_weights else []
        results["notes"] += warnings
        write_json(out / "results.json", results)
        write_report(results, out)
    print(text_tables(results))
    for warning in warnings:
        _log.warning("Warning: %s", warning)
    _log.info("The report is %s.", out / "report.html")
