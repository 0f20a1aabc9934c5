"""The tags of `everyday` in other languages. A language model translated them."""

import csv
import functools

from d2ia_tf.errors import InputError
from d2ia_tf.runtime.shipped import checkpoints_folder

ENGLISH = "en"
LANGUAGES = (ENGLISH, "de", "fr", "es")


@functools.cache
def translations(language: str) -> dict[str, str]:
    """By the English tag. No two have the same translation."""
    if language not in LANGUAGES:
        raise InputError(f"the language must be one of {', '.join(LANGUAGES)}; got {language!r}")
    with (checkpoints_folder() / "translations.csv").open(encoding="utf-8", newline="") as file:
        return {row[ENGLISH]: row[language] for row in csv.DictReader(file)}


@functools.cache
def meanings(language: str) -> dict[str, str]:
    """The English tag, by its translation in lower case."""
    return {word.lower(): english for english, word in translations(language).items()}
