"""The table of the ways to choose among a sampler's draws."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from d2ia_tf.errors import InputError
from d2ia_tf.research.training.fingerprint import code_digest
from d2ia_tf.research.training.recipe import Recipe

Fit = Callable[[Any, Any], Any]  # from a `Run` and a `Tagger` to a Keras model
HEAVIEST = "heaviest"
_HOME = "d2ia_tf.research.methods.critic"
_BUILT_IN = {"calibrated": "calibrated", "critic": "method"}  # the modules that register them
_registered: dict[str, Fit] = {}


def register_choosing(name: str, fit: Fit) -> None:
    """Makes `name` a value of the setting `choosing`.

    `fit(run, tagger)` returns a Keras model from `(features, subsets)` to a number for each subset, where
    higher is better. `subsets` holds tag indices [images, draws, k], padded with -1.
    """
    is_taken = name in _BUILT_IN and not getattr(fit, "__module__", "").startswith(_HOME)
    if is_taken or name in (HEAVIEST, *_registered):
        raise InputError(f"there is already a way of choosing named {name!r}")
    _registered[name] = fit


def check_choosing(name: str) -> None:
    if name not in (names := dict.fromkeys([HEAVIEST, *_BUILT_IN, *_registered])):
        raise InputError(f"the setting choosing must be one of {', '.join(names)}; got {name!r}")


def find_choosing(name: str) -> Fit:
    check_choosing(name)
    if name in _BUILT_IN:
        importlib.import_module(f"{_HOME}.{_BUILT_IN[name]}")
    return _registered[name]


def choosing_code(recipe: Recipe) -> dict[str, str]:
    """The digest of a user's own way of choosing, so that a run of an edited one is not taken as finished."""
    name = getattr(recipe, "choosing", HEAVIEST)
    is_own = name in _registered and name not in _BUILT_IN
    return {f"{sys.implementation.cache_tag} choosing": _digest(name)} if is_own else {}


@functools.cache
def _digest(name: str) -> str:
    return code_digest(_registered[name])
