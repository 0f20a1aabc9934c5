"""Flags that several commands have."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from absl import flags as absl_flags
from absl.flags import FlagValues

from d2ia_tf.errors import InputError
from d2ia_tf.limits import MAX_SEED
from d2ia_tf.runtime.languages import LANGUAGES


class _PathParser(absl_flags.ArgumentParser):
    def parse(self, argument: Any) -> Path:
        if not str(argument):
            raise ValueError("names no file or folder")
        return Path(argument).expanduser()  # shells leave the ~ of --flag=~/name alone


def define_path(flags: FlagValues, name: str, description: str) -> None:
    absl_flags.DEFINE(_PathParser(), name, None, description, flags, absl_flags.ArgumentSerializer())


def require(options: SimpleNamespace, *names: str) -> None:
    for name in names:
        if getattr(options, name) is None:
            raise InputError(f"--{name} is required")


def define_dataset(flags: FlagValues) -> None:
    absl_flags.DEFINE_string("dataset", None, "demo, espgame, iaprtc12, or a file from `d2ia prepare`", flags)
    define_path(flags, "assets", "a folder or zip of the DIA authors' files, instead of downloading them")


def define_language(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_enum("language", None, LANGUAGES, "of everyday's tags, or of --words", flags)


def define_skip(flags: FlagValues) -> None:
    description = "leave out the folders of this name or path, such as Exports or '20??/private*'; repeat it"
    absl_flags.DEFINE_multi_string("skip", [], description, flags)


def define_seed(flags: FlagValues) -> None:
    absl_flags.DEFINE_integer("seed", 0, "the random seed", 0, MAX_SEED, flags)


def define_k(flags: FlagValues) -> None:
    absl_flags.DEFINE_integer("k", 3, "the most tags in a subset", 1, flag_values=flags)


def define_diversity(flags: FlagValues) -> None:
    description = "for d2ia-plus: how far apart the subsets are, from 0 to 1; by default the model's own"
    absl_flags.DEFINE_float("diversity", None, description, 0, 1, flags)


def define_scoring(flags: FlagValues) -> None:
    absl_flags.DEFINE_list("k", None, "the subset sizes to score; by default 3,5", flags)
    absl_flags.DEFINE_enum("split", "test", ["test", "validation", "train"], "the images to score", flags)


def define_sampling(flags: FlagValues) -> None:
    description = (
        "for a model that samples: candidates, draws, draws_per_noise, choosing or aim, as name=value"
    )
    absl_flags.DEFINE_multi_string("set", [], description, flags)


def sizes(options: SimpleNamespace) -> list[int] | None:
    if options.k is None:
        return None
    if not options.k or not all(size.isdecimal() and int(size) > 0 for size in options.k):
        raise InputError(f"--k takes whole numbers from 1 up, such as 3,5; got {','.join(options.k)!r}")
    return [int(size) for size in options.k]


def define_training(flags: FlagValues) -> None:
    define_path(flags, "out", "the folder to write to; running the same command again resumes it")
    define_path(flags, "recipe", 'a JSON file of settings, such as {"epochs": 10, "dia": {"steps": 400}}')
    absl_flags.DEFINE_multi_string(
        "set", [], "one setting, as name=value or method.name=value; repeat it", flags
    )
    strategies = ["single", "mirrored", "multi-worker"]
    absl_flags.DEFINE_enum(
        "strategy", "single", strategies, "one device, all GPUs, or TF_CONFIG's workers", flags
    )
    absl_flags.DEFINE_boolean(
        "xla", None, "compile training with XLA (--noxla: do not); by default on a GPU", flags
    )
