"""d2ia reproduce --dataset=demo|espgame|iaprtc12|FILE.h5 [--out=DIR] [--methods=dia,d2ia] [--redo=d2ia]
               [--baseline=lsep]
d2ia reproduce --dataset=... --sweep=name=a,b,c [--out=DIR] [--methods=...]

Trains and scores each method, and writes results.json, tables.md, tables.tex and report.html.
DIR is runs/NAME by default, after the data set. The report covers every finished run in DIR,
and only --redo trains one again.

With --sweep it compares values of a setting on the validation rows instead, and writes one table
(sweep.md, sweep.tex, sweep.json) and TensorBoard's HParams, by default to runs/NAME-sweep-SETTING.
"""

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
    from d2ia_tf.research.experiments.sweep_grid import Grid
    from d2ia_tf.research.training.devices import Devices
    from d2ia_tf.research.training.recipe import Changes

_log = logging.getLogger(__name__)


def define(flags: absl_flags.FlagValues) -> None:
    from d2ia_tf.research.methods.registry import method_names

    common_flags.define_dataset(flags)
    absl_flags.DEFINE_list(
        "methods", None, f"by default all that suit the data set: {', '.join(method_names())}", flags
    )
    absl_flags.DEFINE_list("redo", [], "methods whose runs in DIR to delete and train again", flags)
    absl_flags.DEFINE_string("baseline", None, "the method to compare all rows with; by default DIA", flags)
    absl_flags.DEFINE_integer("seeds", 1, "how many seeds to average over", 1, 100, flags)
    absl_flags.DEFINE_boolean(
        "retrain-dia", False, "train DIA here, instead of using the released weights", flags
    )
    absl_flags.DEFINE_multi_string(
        "sweep", [], "values to compare, as name=a,b,c or method.name=a,b,c; repeat it for a grid", flags
    )
    common_flags.define_scoring(flags)
    flags.set_default("split", None)
    flags["split"].help += "; by default test, or validation in a sweep"
    common_flags.define_training(flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.data.catalogue import open_dataset
    from d2ia_tf.research.methods.registry import check_method_name, default_methods
    from d2ia_tf.research.training.recipe import Changes

    common_flags.require(options, "dataset")
    names = list(dict.fromkeys(filter(None, [*(options.methods or ()), *options.redo])))
    if not names and options.methods is not None:
        raise InputError("--methods names no method")
    for name in names:
        check_method_name(name)
    if options.sweep and options.redo:
        raise InputError("--redo cannot go with --sweep; give the sweep another --out")
    if options.sweep and options.baseline:
        raise InputError("--baseline cannot go with --sweep, which compares each trial with the best")
    if options.sweep and options.split not in (None, "validation"):
        raise InputError(f"--sweep chooses on the validation rows; it cannot go with --split={options.split}")
    options.split = options.split or ("validation" if options.sweep else "test")
    stated = options.set + ["dia.released=false"] * options.retrain_dia
    # Scores on validation rows mean something only if training never saw them.
    changes = Changes.read(options.recipe, ["hold_out=true"] * (options.split == "validation") + stated)
    sizes = common_flags.sizes(options)
    dataset = open_dataset(options.dataset, options.assets)

    load_tensorflow()
    from d2ia_tf.research.experiments.sweep_grid import Grid
    from d2ia_tf.research.training.devices import Devices
    from d2ia_tf.research.training.evaluation import subset_sizes

    devices, sizes = Devices.choose(options.strategy, options.xla), subset_sizes(dataset, sizes)
    if options.sweep:
        grid = Grid.read(options.sweep)
        _sweep(options, dataset, names or grid.among(default_methods(dataset)), changes, sizes, devices, grid)
    else:
        _reproduce(options, dataset, names or default_methods(dataset), changes, sizes, devices)


def _reproduce(
    options: SimpleNamespace,
    dataset: "Dataset",
    names: list[str],
    changes: "Changes",
    sizes: list[int],
    devices: "Devices",
) -> None:
    from d2ia_tf.research.experiments.reproduction import Reproduction
    from d2ia_tf.research.methods.planning import make_plans
    from d2ia_tf.research.reports.documents import text_tables
    from d2ia_tf.research.reports.paper import released_weights_warnings
    from d2ia_tf.research.reports.report import write_report
    from d2ia_tf.research.training.folder import claimed, write_json

    out = options.out or Path("runs", Path(options.dataset).stem)
    baseline = options.baseline
    if baseline and baseline not in [*names, *(run.parts[-3] for run in out.glob("*/*/history.json"))]:
        names = [*names, baseline]
    plans, seeds = make_plans(names, changes), range(options.seeds)
    how = (options.split, devices, options.redo, baseline)
    reproduction = Reproduction(dataset, plans, out, seeds, sizes, *how)
    identity = {"method": "reproduce", "data": dataset.checksum, "split": options.split}
    with claimed(out, identity, devices.is_chief):
        reproduction.train()
        if not devices.is_chief:
            return
        results = reproduction.results()
        warnings = released_weights_warnings(results) if reproduction.used_released_weights else []
        results["notes"] += warnings
        write_json(out / "results.json", results)
        write_report(results, out)
    print(text_tables(results))
    for warning in warnings:
        _log.warning("Warning: %s", warning)
    _log.info("The report is %s.", out / "report.html")


def _sweep(
    options: SimpleNamespace,
    dataset: "Dataset",
    names: list[str],
    changes: "Changes",
    sizes: list[int],
    devices: "Devices",
    grid: "Grid",
) -> None:
    from d2ia_tf.files import write_text
    from d2ia_tf.research.experiments.sweep import Sweep
    from d2ia_tf.research.reports.sweep_table import sweep_table
    from d2ia_tf.research.reports.table_formats import as_latex, as_markdown, as_text
    from d2ia_tf.research.training.folder import claimed, write_json

    out = options.out or Path("runs", "-".join([Path(options.dataset).stem, "sweep", *sorted(grid.values)]))
    sweep = Sweep(dataset, names, changes, grid, out, range(options.seeds), sizes, devices)
    with claimed(out, sweep.identity, devices.is_chief):
        results = sweep.run()
        if not devices.is_chief:
            return
        table = sweep_table(results)
        write_json(out / "sweep.json", results)
        write_text(out / "sweep.md", as_markdown(table) + "\n")
        write_text(out / "sweep.tex", as_latex(table) + "\n")
    print(as_text(table))
    _log.info("`tensorboard --logdir=%s` shows the trials under HParams.", out)
