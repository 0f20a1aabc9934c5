"""Measures what the parents in paths do to the scores of `--words`, for docs/words.md.

python -m scripts.score_senses ANIMALS_DIR COREL5K_DIR

ANIMALS_DIR holds images/ and labels.csv, with ImageNet's class in `name`. A language model wrote the parents.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from d2ia_tf import tagger_from_words
from scripts.learning.corel5k import Corel5k
from scripts.score_words import mean_average_precision, scores_of

# An animal, its right parent and a wrong one.
HOMONYMS = """crane Birds Machines, kite Birds Toys, boxer Dogs Athletes, drake Birds Musicians,
admiral Butterflies Navy, jay Birds Letters, robin Birds Superheroes, tick Animals Symbols,
slug Animals Ammunition, Cardigan Dogs Clothing, papillon Dogs Insects, Chihuahua Dogs Places,
Newfoundland Dogs Places, puffer Fish Jackets, impala Animals Cars, Lhasa Dogs Cities, Pembroke Dogs Castles,
beagle Dogs Ships, peacock Birds Colours, tiger Animals Tanks"""


def scores(photos: list[Path], words: list[str], beside: list[str]) -> np.ndarray:
    return scores_of(tagger_from_words([*words, *beside]).tag(photos, all_scores=True), words)


def score_homonyms(folder: Path) -> None:
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        photo_of = {row["name"]: folder / "images" / Path(row["image"]).name for row in csv.DictReader(file)}
    rows = [row.split() for row in HOMONYMS.split(",")]
    bare = [row[0] for row in rows]
    right, wrong = ([f"{row[column]}|{row[0]}" for row in rows] for column in (1, 2))
    cases: dict[str, tuple[list[str], list[str]]] = {
        "bare": (bare, []),
        "right": (right, []),
        "wrong": (wrong, []),
        "right, beside wrong": (right, wrong),
        "wrong, beside right": (wrong, right),
    }
    for title, lists in cases.items():
        found = np.diag(scores([photo_of[word] for word in bare], *lists))
        print(f"{title}: mean score {found.mean():.2f}, {(found >= 0.5).sum()} of {len(found)} reach 0.5")


def score_plain_words(corel: Corel5k) -> None:
    """Most words have one sense, and a parent must not harm them."""
    rows, vocabulary = [corel.table[row] for row in corel.train[:1500]], corel.dataset.vocabulary
    parent = {vocabulary.tags[child]: vocabulary.tags[upper] for child, upper in vocabulary.edges}
    truth = np.array([[word in row.tags for word in parent] for row in rows])
    for form in ("{word}", "{parent}|{word}", "What|{word}"):
        words = [form.format(word=word, parent=upper) for word, upper in parent.items()]
        found = scores([corel.photos / row.image for row in rows], words, [])
        print(f"{len(words)} tags of Corel5k as {form}: mAP {mean_average_precision(found, truth):.1f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    score_homonyms(Path(sys.argv[1]))
    score_plain_words(Corel5k(Path(sys.argv[2])))
