"""The table of methods."""

import importlib
import re
from collections.abc import Callable
from typing import Any

from d2ia_tf.errors import InputError
from d2ia_tf.training.method import Method
from d2ia_tf.training.recipe import Recipe

DEFAULT_METHOD = "d2ia-plus"
# Imported on first use, so that listing and checking names needs no TensorFlow.
_BUILT_IN = {
    "leml-dpp": "leml",
    "mlmg-dpp": "mlmg",
    "dia": "dia",
    "dia-tuned": "dia",
    "d2ia": "d2ia",
    "d2ia-plus": "d2ia_plus",
    **dict.fromkeys(("softmax", "ranking", "bp-mll", "warp", "lsep"), "rankers"),
}


_registered: dict[str, Method] = {}


def register_method(
    name: str,
    train: Callable[[Any], Any],
    recipe: Recipe | None = None,
    *,
    per_k: bool = False,
    transductive: bool = False,
    takes_init: bool = False,
    plain_top_k: bool = False,
) -> None:
    """Makes `name` a method of `d2ia train` and `d2ia reproduce`.

    `train(run)` returns `run.tagger(scorer)`, and `recipe` holds the default settings. A `per_k` method is
    trained once for each subset size. A `transductive` one sees the test images' features, and returns their
    qualities instead: [all images, tags], from 0 to 1. One that `takes_init` finds `--init` in `run.init`.
    `plain_top_k` adds a row for the plain top k of its scores.
    """
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise InputError(f"a method's name is lower-case letters, digits, - and _; got {name!r}")
    is_ours = train.__module__.startswith(f"{__package__}.") if hasattr(train, "__name__") else True
    if name in _registered or (name in _BUILT_IN and not is_ours):
        raise InputError(f"there is already a method named {name!r}")
    _registered[name] = Method(name, train, recipe or Recipe(), per_k, transductive, takes_init, plain_top_k)


def method_names() -> list[str]:
    return list(_BUILT_IN | _registered)


def check_method_name(name: str) -> None:
    if name not in method_names():
        raise InputError(f"unknown method {name!r}; choose from {', '.join(method_names())}")


def find_method(name: str) -> Method:
    check_method_name(name)
    if name in _BUILT_IN:
        importlib.import_module(f"{__package__}.{_BUILT_IN[name]}.method")
    return _registered[name]
