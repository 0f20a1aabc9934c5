"""d2ia train --dataset=NAME|FILE.h5 --out=DIR [--method=NAME]

Trains a tagger into DIR/model.keras. `tensorboard --logdir=DIR` shows its progress.
"""

from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.backbones.quiet import load_tensorflow
from d2ia_tf.cli import common_flags


def define(flags: absl_flags.FlagValues) -> None:
    from d2ia_tf.research.methods.registry import DEFAULT_METHOD, method_names

    common_flags.define_dataset(flags)
    absl_flags.DEFINE_string("method", DEFAULT_METHOD, f"one of {', '.join(method_names())}", flags)
    common_flags.define_k(flags)
    common_flags.define_seed(flags)
    common_flags.define_path(flags, "init", "a linear model for dia, dia-tuned or d2ia to start from")
    common_flags.define_training(flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.data.catalogue import open_dataset
    from d2ia_tf.research.methods.registry import check_method_name
    from d2ia_tf.research.training.recipe import Changes

    common_flags.require(options, "dataset", "out")
    check_method_name(options.method)
    changes = Changes.read(options.recipe, options.set)
    dataset = open_dataset(options.dataset, options.assets)

    load_tensorflow()
    from d2ia_tf.research.methods.planning import make_plans
    from d2ia_tf.research.training.devices import Devices
    from d2ia_tf.research.training.plan import train

    devices = Devices.choose(options.strategy, options.xla)
    (plan,) = make_plans([options.method], changes, options.init)
    plan.outcome.check_is_tagger(options.method)
    train(plan, dataset, options.out, options.k, options.seed, devices)
    if devices.is_chief:
        print(options.out / "model.keras")
