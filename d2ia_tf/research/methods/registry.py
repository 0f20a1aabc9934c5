"""The table of methods."""

import functools
import importlib
import re
import sys
from collections.abc import Callable
from typing import Any

from d2ia_tf import __version__
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.research.training.fingerprint import code_digest
from d2ia_tf.research.training.method import Method
from d2ia_tf.research.training.recipe import Recipe, SamplingRecipe

DEFAULT_METHOD = "d2ia-plus"
# Imported on first use, so that listing and checking names needs no TensorFlow.
_BUILT_IN = {
    "leml-dpp": ("leml", "Low-rank linear regression (LEML), sampled through the DPP."),
    "mlmg-dpp": ("mlmg", "Labels spread over a graph of all images (ML-MG), sampled through the DPP."),
    "dia": ("dia", "A linear model trained on the DPP's likelihood, by the authors' recipe."),
    "dia-tuned": ("dia", "DIA with its rate, weight decay and candidates chosen on validation."),
    "d2ia": ("d2ia", "D²IA-GAN: DIA fine-tuned against a discriminator, as the paper describes it."),
    "d2ia-tuned": ("d2ia", "D²IA-GAN from dia-tuned, with its optimiser and rates chosen on validation."),
    "d2ia-critic": (
        "critic",
        "D²IA-GAN with a critic that predicts a draw's F1, and chooses among the draws.",
    ),
    "d2ia-plus": ("d2ia_plus", "A small network, and a search for the subsets of best expected F1."),
    "learn": ("learn", "Each tag's word in SigLIP 2, moved by its examples."),
    "softmax": ("rankers", "A linear ranker under the softmax loss."),
    "ranking": ("rankers", "A linear ranker under the pairwise hinge loss."),
    "bp-mll": ("rankers", "A linear ranker under BP-MLL's pairwise exponential loss."),
    "warp": ("rankers", "A linear ranker under the hinge loss weighted by rank (WARP)."),
    "lsep": ("rankers", "A linear ranker under the log-sum-exp pairwise loss."),
}
_registered: dict[str, Callable[[], Method]] = {}


def register_method(
    name: str,
    train: Callable[[Any], Any],
    recipe: Recipe | None = None,
    *,
    per_k: bool = False,
    transductive: bool = False,
    takes_init: bool = False,
    plain_top_k: bool = False,
    suits: Callable[[Dataset], bool] | None = None,
) -> None:
    """Makes `name` a method of `d2ia train` and `d2ia reproduce`.

    `train(run)` returns `run.tagger(scorer)`, and `recipe` holds the default settings. A `per_k` method is
    trained once for each subset size. A `transductive` one sees the test images' features, and returns their
    qualities instead: [all images, tags], from 0 to 1. One that `takes_init` finds `--init` in `run.init`.
    `plain_top_k` adds a row for the plain top k of its scores. `reproduce` runs it unasked on the data sets
    that it `suits`, by default all.
    """
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise InputError(f"a method's name is lower-case letters, digits, - and _; got {name!r}")
    is_ours = train.__module__.startswith(f"{__package__}.") if hasattr(train, "__name__") else True
    if name in _registered or (name in _BUILT_IN and not is_ours):
        raise InputError(f"there is already a method named {name!r}")
    summary = _BUILT_IN[name][1] if name in _BUILT_IN else (train.__doc__ or "").strip().partition("\n")[0]

    @functools.cache
    def method() -> Method:
        """Made at first use, when all that `train` names is defined."""
        # Bytecode differs between Pythons, and a new release's code must still open its predecessor's runs.
        versions = sys.implementation.cache_tag + (f" d2ia-tf {__version__}" if name in _BUILT_IN else "")
        return Method(
            *(name, train, recipe or SamplingRecipe(), per_k, transductive),
            *(takes_init, plain_top_k, summary, suits),
            code={versions: code_digest(train)},
        )

    _registered[name] = method


def method_names() -> list[str]:
    return list(_BUILT_IN | _registered)


def default_methods(dataset: Dataset) -> list[str]:
    methods = map(find_method, method_names())
    return [method.name for method in methods if method.suits is None or method.suits(dataset)]


def check_method_name(name: str) -> None:
    if name not in method_names():
        raise InputError(f"unknown method {name!r}; choose from {', '.join(method_names())}")


def find_method(name: str) -> Method:
    check_method_name(name)
    if name in _BUILT_IN:
        importlib.import_module(f"{__package__}.{_BUILT_IN[name][0]}.method")
    return _registered[name]()
