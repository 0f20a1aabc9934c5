"""What training needs to know of a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.research.training.recipe import Recipe


@dataclass(frozen=True)
class Method:
    name: str
    train: Callable[[Any], Any]
    recipe: Recipe
    per_k: bool
    transductive: bool
    takes_init: bool
    plain_top_k: bool
    summary: str
    suits: Callable[[Dataset], bool] | None
    code: dict[str, str]  # the digest of its code, under the name of the versions in which digests compare
