"""The words of `everyday`, and which of them a caption names."""

import csv
import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

CHOICES: dict[str, Any] = tomllib.loads(Path(__file__).with_name("choices.toml").read_text(encoding="utf-8"))
_LONGEST_NAME = 3
_NOUN_SHARE = 0.05


def listed(text: str) -> list[str]:
    return [word.strip() for word in re.split("[,\n]", text) if word.strip()]


@dataclass(frozen=True)
class Words:
    tags: list[str]
    tag_of: dict[str, str]  # every name, to the tag that stands for it
    senses: dict[str, str]  # the WordNet sense of each tag that LVIS has

    @classmethod
    def read(cls, folder: Path) -> "Words":
        lines = [listed(line) for line in CHOICES["same"].strip().splitlines()]
        tag_of = {name: line[0] for line in lines for name in line}
        categories = json.loads((folder / "lvis_v1_train_cat_info.json").read_bytes())
        lvis = [(_plain(category["synonyms"][0]), category["synset"]) for category in categories]
        names = {name for name, _ in lvis} | _open_images_names(folder) | set(listed(CHOICES["more"]))
        names -= {*listed(CHOICES["unsafe"]), *listed(CHOICES["without"])}
        tag_of = {name: name for name in names} | tag_of
        senses = {tag_of[name]: sense for name, sense in reversed(lvis) if name in tag_of}
        return cls(sorted(set(tag_of.values())), tag_of, senses)

    def shares(self, described: list[list[str]]) -> np.ndarray:
        """The share of each photo's captions that name each tag, [photos, tags]."""
        column = {tag: index for index, tag in enumerate(self.tags)}
        shares = np.zeros((len(described), len(self.tags)), np.float32)
        for row, captions in zip(shares, described, strict=True):
            for caption in captions:
                row[[column[tag] for tag in set(self.named_in(caption))]] += 1 / len(captions)
        return shares

    def credit(self) -> np.ndarray:
        """How much of a use in a caption is a use as a tag."""
        return np.where(np.isin(self.tags, listed(CHOICES["mostly_not_nouns"])), _NOUN_SHARE, 1)

    def named_in(self, caption: str) -> Iterator[str]:
        """Takes the longest name at each place, so that a hot dog is no dog."""
        words = re.findall("[a-z]+(?:-[a-z]+)*", caption.lower())
        start = 0
        while start < len(words):
            phrases = ((size, " ".join(words[start : start + size])) for size in range(_LONGEST_NAME, 0, -1))
            found = (
                (size, form) for size, phrase in phrases for form in _forms(phrase) if form in self.tag_of
            )
            size, name = next(found, (1, None))
            if name:
                yield self.tag_of[name]
            start += size


def coco_captions(folder: Path) -> list[list[str]]:
    """Each photo's captions."""
    photos = defaultdict(list)
    for entry in json.loads((folder / "coco_captions_val2017.json").read_bytes())["annotations"]:
        photos[entry["image_id"]].append(entry["caption"])
    return list(photos.values())


def _forms(phrase: str) -> list[str]:
    """The phrase, and the singulars that it may have."""
    endings = {"s": "", "es": "", "ies": "y", "ves": "f"}
    return [phrase, *(phrase.removesuffix(old) + new for old, new in endings.items() if phrase.endswith(old))]


def _open_images_names(folder: Path) -> set[str]:
    """The 600 classes that have boxes."""
    with (folder / "oidv6-class-descriptions.csv").open(encoding="utf-8", newline="") as file:
        names = {row[0]: row[1] for row in csv.reader(file)}
    tree = (folder / "bbox_labels_600_hierarchy.json").read_text(encoding="utf-8")
    return {_plain(names[code]) for code in re.findall(r"/m/\w+", tree) if code in names}


def _plain(name: str) -> str:
    return re.sub(r"\s*\(.*", "", name.replace("_", " ")).lower()
