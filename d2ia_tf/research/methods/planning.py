"""From methods' names and users' settings to plans."""

from collections.abc import Sequence
from pathlib import Path

from d2ia_tf.errors import InputError
from d2ia_tf.research.methods.registry import find_method
from d2ia_tf.research.training.choosing import HEAVIEST, check_choosing
from d2ia_tf.research.training.plan import Plan
from d2ia_tf.research.training.recipe import Changes, Recipe


def make_plans(names: Sequence[str], changes: Changes, init: Path | None = None) -> list[Plan]:
    starts: dict[str, Recipe] = {}

    def plan(name: str) -> Plan:
        method = find_method(name)
        recipe = changes.apply(name, method.recipe, chosen=name in names)
        check_choosing(getattr(recipe, "choosing", HEAVIEST))
        if init and not method.takes_init:
            raise InputError(f"the method {name} cannot start from --init")
        if init or not hasattr(recipe, "start"):
            return Plan(method, recipe, init=init)
        start = plan(recipe.start)
        starts[recipe.start] = start.recipe
        return Plan(method, recipe, start)

    plans = [plan(name) for name in names]
    changes.check_used({each.method.name: each.recipe for each in plans}, starts)
    return plans
