"""The settings that a sweep tries, and the trials that they make of the chosen methods."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from d2ia_tf.errors import InputError
from d2ia_tf.research.methods.planning import make_plans
from d2ia_tf.research.methods.registry import find_method
from d2ia_tf.research.training.plan import Plan
from d2ia_tf.research.training.recipe import Changes

MAX_COMBINATIONS = 200


@dataclass(frozen=True)
class Trial:
    plan: Plan
    settings: dict[str, Any]  # the swept ones that reach the plan or its start


@dataclass(frozen=True)
class Grid:
    """Each swept setting, as `name` or `method.name`, with its values as they were typed."""

    values: dict[str, list[str]]

    @classmethod
    def read(cls, sweeps: Iterable[str]) -> Self:
        values: dict[str, list[str]] = {}
        for sweep in sweeps:
            typed, _, listed = sweep.partition("=")
            items = [item.strip() for item in listed.strip("[]() ").split(",") if item.strip()]
            if not typed.strip() or not items:
                raise InputError(f"--sweep takes name=a,b,c; got {sweep!r}")
            if any("=" in item for item in items):
                raise InputError(f"--sweep takes one setting; repeat the flag for a grid; got {sweep!r}")
            (name,) = Changes.read(None, [sweep]).values
            if name in values:
                raise InputError(f"--sweep names {name} twice; give all of its values at once")
            if name.rpartition(".")[2] == "hold_out":
                raise InputError("hold_out cannot be swept: a sweep always holds the validation rows out")
            values[name] = items
        if (count := math.prod(map(len, values.values()))) > MAX_COMBINATIONS:
            raise InputError(f"a sweep tries at most {MAX_COMBINATIONS} combinations; got {count:,}")
        return cls(values)

    def among(self, names: Sequence[str]) -> list[str]:
        """The methods that have a swept setting; all of them if none has, so that planning names the typo."""

        def has_one(name: str) -> bool:
            own = find_method(name).recipe.settings
            return any(key.removeprefix(f"{name}.") in own for key in self.values)

        return list(filter(has_one, names)) or list(names)

    def trials(self, names: Sequence[str], changes: Changes) -> list[Trial]:
        """By method. One that no swept setting reaches is tried once, to compare with."""
        trials: dict[str, dict[tuple[int, ...], Trial]] = {name: {} for name in names}
        for combination in itertools.product(*map(enumerate, self.values.values())):
            places, values = zip(*combination, strict=True)
            swept = Changes({**changes.values, **dict(zip(self.values, values, strict=True))})
            for plan in make_plans(names, swept):
                settings = self.settings_of(plan, names)
                own = tuple(place for key, place in zip(self.values, places, strict=True) if key in settings)
                trials[plan.method.name][own] = Trial(plan, settings)
        for name, its_trials in trials.items():
            _check(name, list(its_trials.values()))
        return [trial for its_trials in trials.values() for trial in its_trials.values()]

    def settings_of(self, plan: Plan, names: Sequence[str]) -> dict[str, Any]:
        """As in `Changes`, a bare name reaches only the chosen methods, which are `names`."""
        settings: dict[str, Any] = {}
        for key, each in itertools.product(self.values, _with_starts(plan)):
            method, _, name = key.rpartition(".")
            recipe = each.recipe.to_config()
            if name in recipe and each.method.name in ([method] if method else names):
                # A list of values to choose from is swept one value at a time.
                settings.setdefault(key, recipe[name][0] if isinstance(recipe[name], list) else recipe[name])
        return settings


def _with_starts(plan: "Plan | None") -> Iterator[Plan]:
    while plan:
        yield plan
        plan = plan.start


def _check(method: str, trials: Sequence[Trial]) -> None:
    seen = []
    for trial in trials:
        if not all(each.recipe.hold_out for each in _with_starts(trial.plan)):
            raise InputError("--sweep scores the validation rows, so it cannot go with hold_out=false")
        if trial.settings in seen:
            repeated = ", ".join(f"{key}={value}" for key, value in trial.settings.items())
            raise InputError(
                f"--sweep gives {method} {repeated} twice: a value is repeated, "
                f"or a setting named {method}.NAME overrides the swept one"
            )
        seen.append(trial.settings)
