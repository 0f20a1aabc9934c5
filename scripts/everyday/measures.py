"""How `everyday`'s tags are scored on animals, and the pictures that are made to try it on."""

import csv
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from d2ia_tf.semantics.senses import ancestors, load_wordnet

CLUTTER_TAGS = {"screenshot", "document", "receipt", "chart", "qr code", "barcode"}
_ROLES = {"puppy", "kitten", "chick", "duckling", "calf", "foal", "lamb", "pet", "wildlife"}
_wordnet = functools.cache(load_wordnet)
Animal = tuple[Path, Any]  # a photo, and its WordNet sense


def read_animals(folder: Path) -> list[Animal]:
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    sense = functools.partial(_wordnet().synset_from_pos_and_offset, "n")
    return [(folder / "images" / row["image"], sense(int(row["synset"][1:]))) for row in rows]


@functools.cache
def _senses(tag: str) -> list[Any]:
    wordnet = _wordnet()
    return wordnet.synsets(tag.lower().replace(" ", "_"), "n") or wordnet.synsets(
        tag.split()[-1].lower(), "n"
    )


@functools.cache
def _lineage(sense: Any) -> set[Any]:
    return {sense, *ancestors(sense)}


def _is_animal(sense: Any) -> bool:
    return any(upper.name() == "animal.n.01" for upper in _lineage(sense))


def is_right(tag: str, truth: Any) -> bool:
    return any(
        _is_animal(sense) and (sense in _lineage(truth) or truth in _lineage(sense)) for sense in _senses(tag)
    )


def is_wrong(tag: str, truth: Any) -> bool:
    return not is_right(tag, truth) and tag not in _ROLES and any(map(_is_animal, _senses(tag)[:1]))


def animal_scores(unions: Sequence[Iterable[str]], animals: Sequence[Animal]) -> np.ndarray:
    """The percent of photos with the exact name, with any right name, and with a wrong animal."""
    tests = (lambda tag, truth: truth in _senses(tag)), is_right, is_wrong
    found = [
        [any(test(tag, truth) for tag in tags) for test in tests]
        for tags, (_, truth) in zip(unions, animals, strict=True)
    ]
    return 100 * np.mean(found, axis=0)


def read_judged(split: str) -> dict[str, dict[str, set[str]]]:
    """By each photo's path in the data folder: its `true` and `false` tags, and its `specific` names.

    A language model gave these verdicts, from looking at the photos.
    """
    with Path(__file__).with_name("judged.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.pop("split") == split]
    return {
        row.pop("image"): {name: set(filter(None, text.split(";"))) for name, text in row.items()}
        for row in rows
    }


def judged_scores(unions: Sequence[Iterable[str]], judged: Iterable[dict[str, set[str]]]) -> dict[str, float]:
    pairs = list(zip(map(set, unions), judged, strict=True))
    specific = [bool(tags & its["specific"]) for tags, its in pairs if its["specific"]]
    figures = {
        "clean": 100 * np.mean([not tags & its["false"] for tags, its in pairs]),
        "true tags": np.mean([len(tags & its["true"]) for tags, its in pairs]),
        "unjudged tags": np.mean([len(tags - its["true"] - its["false"]) for tags, its in pairs]),
        "specific": 100 * np.mean(specific or [False]),
    }
    return {name: float(figure) for name, figure in figures.items()}


def women_called_men(unions: Sequence[Iterable[str]], described: Iterable[Iterable[str]]) -> float:
    """Of the photos in which people describe only women or girls, the percent that get `man` or `boy`."""
    others = {"man", "guy", "boy", "people", "couple", "crowd"}
    pairs = zip(unions, map(set, described), strict=True)
    of_women = [tags for tags, said in pairs if said & {"woman", "lady", "girl"} and not said & others]
    return 100 * float(np.mean([not {"man", "boy"}.isdisjoint(tags) for tags in of_women]))


def pairs_of(animals: Sequence[Animal]) -> list[tuple[Animal, Animal]]:
    order = np.random.RandomState(0).permutation(len(animals))
    return [(animals[one], animals[other]) for one, other in zip(order[::2], order[1::2], strict=False)]


def each_is_named(unions: Sequence[Iterable[str]], pairs: Sequence[tuple[Animal, Animal]]) -> np.ndarray:
    """The percent of pairs in which each has a right name, and one that does not also fit the other."""
    found = []
    for tags, pair in zip(unions, pairs, strict=True):
        one, other = ({tag for tag in tags if is_right(tag, truth)} for _, truth in pair)
        found.append([bool(one and other), bool(one - other and other - one)])
    return 100 * np.mean(found, axis=0)


def side_by_side(pairs: Sequence[tuple[Animal, Animal]], folder: Path) -> list[Path]:
    paths = [folder / f"{one.stem}-{other.stem}.jpg" for (one, _), (other, _) in pairs]
    for path, pair in zip(paths, pairs, strict=True):
        if not path.exists():
            halves = [Image.open(photo).convert("RGB") for photo, _ in pair]
            halves = [half.resize((half.width * 240 // half.height, 240)) for half in halves]
            Image.fromarray(np.hstack([np.array(half) for half in halves])).save(path, quality=92)
    return paths


def spoiled(photos: Sequence[Path], folder: Path) -> list[Path]:
    """In turn made dark and blurred. They are still photos, and must not be taken for clutter."""
    paths = [folder / f"spoiled-{photo.name}" for photo in photos]
    for number, (path, photo) in enumerate(zip(paths, photos, strict=True)):
        if not path.exists():
            image = Image.open(photo).convert("RGB")
            blur = ImageFilter.GaussianBlur(image.width / 80)
            (image.filter(blur) if number % 2 else ImageEnhance.Brightness(image).enhance(0.12)).save(path)
    return paths
