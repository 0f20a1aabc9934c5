"""Settings: frozen dataclasses, and users' changes to them."""

import dataclasses
import difflib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.data.readers.spreadsheet import read_text
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.limits import MAX_CANDIDATES

FEATURE_LENGTH = 3.0  # the root mean squared length of the features that the papers' rates are used with


def setting(
    default: Any,
    *,
    low: float = 0,
    high: float = math.inf,
    choices: Sequence[str] = (),
    earlier: Any = None,
    former: Any = None,
) -> Any:
    """A field with its allowed values. A number declared without this may be anything from 0 up.

    A default of None stands for a number that the method works out, and is typed as `auto`. `earlier` is how
    stored runs that lack the field behaved, and `former` is an earlier release's default. Such runs go on so.
    """
    allowed = {"low": low, "high": high, "choices": tuple(choices)}
    return field(default=default, metadata={"allowed": allowed, "earlier": earlier, "former": former})


def retired(default: Any, *, earlier: Any) -> Any:
    """A field that users cannot set. A stored run goes on with the value that it began with."""
    return field(default=default, metadata={"earlier": earlier, "retired": True})


@dataclass(frozen=True)
class Recipe:
    """A method's settings. A field is a bool, int, float, str or a tuple of those, going by its default."""

    hold_out: bool = False  # keep the validation tenth out of training, to choose settings on it

    def __post_init__(self) -> None:
        for declared in dataclasses.fields(self):
            value = getattr(self, declared.name)
            for item in value if isinstance(value, tuple) else (value,):
                _check(declared.name, item, **declared.metadata.get("allowed", {}))

    def to_config(self) -> dict[str, Any]:
        return json.loads(json.dumps(dataclasses.asdict(self)))

    @property
    def settings(self) -> list[str]:
        """The names of the fields that users can set."""
        return [each.name for each in dataclasses.fields(self) if not each.metadata.get("retired")]

    def earlier_values(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The fields that a `stored` recipe lacks, has at a former default, or that are retired."""
        values = {}
        for each in dataclasses.fields(self):
            earlier, former = each.metadata.get("earlier"), each.metadata.get("former")
            if each.name not in stored and each.default is not dataclasses.MISSING:
                values[each.name] = each.default if earlier is None else earlier
            elif each.metadata.get("retired"):
                values[each.name] = stored[each.name]
            elif former is not None and stored[each.name] == json.loads(json.dumps(former)):
                values[each.name] = former
        return values


@dataclass(frozen=True)
class SamplingRecipe(Recipe):
    """For methods whose subsets come from the k-DPP sampler."""

    candidates: int = setting(0, high=MAX_CANDIDATES)  # 0 stands for k + 3
    draws: int = setting(10, low=5, high=100)
    choosing: str = "heaviest"  # how the draws are ranked: heaviest, calibrated, critic, or a registered way
    aim: str = setting("f1", choices=("f1", "agreement"))  # the score that `calibrated` and `critic` predict

    def check_aim(self, dataset: Dataset) -> None:
        if self.aim == "agreement" and dataset.people is None:
            raise InputError(f"aim=agreement needs tags from several people, and {dataset.name} has none")


AnyRecipe = TypeVar("AnyRecipe", bound=Recipe)


@dataclass(frozen=True)
class Changes:
    """Users' settings, as `name` for every chosen method that has it, or as `method.name`."""

    values: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def read(path: PathLike | None, assignments: Iterable[str]) -> "Changes":
        values: dict[str, Any] = {}
        if path is not None:
            with reading(path, "JSON"):
                stated = json.loads(read_text(path))
            if not isinstance(stated, dict):
                raise InputError(f'{path}: must hold one object, such as {{"epochs": 10}}')
            for name, value in stated.items():
                nested = isinstance(value, dict)
                values |= {f"{name}.{key}": item for key, item in value.items()} if nested else {name: value}
        for assignment in assignments:
            name, equals, text = assignment.partition("=")
            if not equals:
                raise InputError(f"--set takes name=value; got {assignment!r}")
            values[name] = text
        return Changes({_tidy(name): value for name, value in values.items()})

    def apply(self, method: str, recipe: AnyRecipe, chosen: bool = True) -> AnyRecipe:
        """A method that only serves as another's start is not `chosen`, and takes only what names it."""
        changed = {}
        for name in recipe.settings:
            general = [name] if chosen or name == "hold_out" else []
            for key in (*general, f"{method}.{name}"):
                if key in self.values:
                    changed[name] = _converted(key, self.values[key], getattr(recipe, name))
        return dataclasses.replace(recipe, **changed)

    def check_used(self, chosen: Mapping[str, Recipe], others: Mapping[str, Recipe]) -> None:
        plain = sorted({name for recipe in chosen.values() for name in recipe.settings})
        named = [f"{m}.{name}" for m, recipe in {**others, **chosen}.items() for name in recipe.settings]
        for key in self.values:
            if key not in plain + named:
                close = difflib.get_close_matches(key, plain + named, n=1)
                hint = f"did you mean {close[0]!r}? " if close else ""
                raise InputError(
                    f"unknown setting {key!r}; {hint}{', '.join(chosen)} has: {', '.join(plain)}"
                )


def _tidy(key: str) -> str:
    method, dot, name = key.strip().lower().rpartition(".")
    return method + dot + name.replace("-", "_")


def _converted(key: str, value: Any, default: Any) -> Any:
    if isinstance(default, tuple):
        items = (
            [item for item in value.strip("[]() ").split(",") if item] if isinstance(value, str) else value
        )
        items = items if isinstance(items, list | tuple) else [items]
        return tuple(_converted(key, item, default[0] if default else 0) for item in items)
    text = str(value).strip()
    try:
        if default is None:
            return None if value is None or text.lower() == "auto" else float(text)
        if isinstance(default, bool):
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        if isinstance(default, int) and float(text).is_integer():
            return int(float(text))
        return type(default)(text)
    except (KeyError, ValueError) as error:
        kind = {bool: "true or false", int: "a whole number"}.get(type(default), "a number")
        raise InputError(f"the setting {key} must be {kind}; got {value!r}") from error


def _check(
    name: str, value: Any, low: float = 0, high: float = math.inf, choices: Sequence[str] = ()
) -> None:
    if choices and value not in choices:
        raise InputError(f"the setting {name} must be one of {', '.join(choices)}; got {value!r}")
    if isinstance(value, int | float) and not (low <= value <= high and math.isfinite(value)):
        span = f"from {low} to {high}" if high < math.inf else f"{low} or more"
        raise InputError(f"the setting {name} must be {span}; got {value}")
