"""Chooses the numbers in judging.json, one at a time, on photos that `scripts.everyday.score` does not score.

python -m scripts.everyday.fit_judging DATA_DIR

DATA_DIR is that of `scripts.everyday.score`. Every second animal, Flickr8k's validation photos, half of
ADE20K's test photos and the validation rows of judged.csv are used.
"""

import copy
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from d2ia_tf.data.readers.tag_files import read_tags
from d2ia_tf.models.scorer import Scorer
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.semantics.people import Crowd
from scripts.everyday import measures
from scripts.everyday.judging import JUDGING_FILE, Judging
from scripts.everyday.parts import Constants

GRID = {
    ("judgement", "presence"): (0.15, 0.25, 0.35),
    ("least", "animal"): (0.3, 0.5),
    ("least", "person"): (0.0, 0.1, 0.2),
    ("judgement", "sure"): (0.55, 0.7),
    ("judgement", "bar"): (0.11, 0.13),
    ("judgement", "whole_bar"): (0.125, 0.14),
    ("judgement", "overlap"): (0.1, 0.25, 1.0),
    ("judgement", "clear_win"): (0.3, 0.6, 1.0),
}


class Trial:
    def __init__(self, judging: Judging, data: Path, made: Path) -> None:
        self.judging, self.animals = judging, measures.read_animals(data / "animals")[::2]
        self.pairs = measures.pairs_of(self.animals)
        flickr = [each for each in read_tags(data / "flickr8k/people.csv") if each.split == "validation"]
        self.rooms = [each for each in read_tags(data / "ade20k/tags.csv") if each.split == "test"][::2]
        self.described = [entry.tags for entry in flickr]
        self.crowd = Crowd([entry.people for entry in flickr])
        photos = {
            "animals": [photo for photo, _ in self.animals],
            "judged": [data / name for name in measures.read_judged("validation")],
            "pairs": measures.side_by_side(self.pairs, made),
            "flickr": [data / "flickr8k/images" / entry.image for entry in flickr],
            "rooms": [data / "ade20k/images" / entry.image for entry in self.rooms],
        }
        self.features = {name: self._features(its) for name, its in photos.items()}
        selector = judging.tagger(json.loads(JUDGING_FILE.read_bytes())).selector
        self._chooser = Tagger(Scorer(keras.layers.Identity()), selector, len(judging.vocabulary))

    def figures(self, constants: Constants) -> dict[str, float]:
        scorer = self.judging.scorer(constants)

        def tagged(name: str, subsets: int = 3) -> list[Any]:
            rows = self.features[name]
            logits = np.concatenate([scorer(part) for part in np.array_split(rows, len(rows) // 16)])
            return self._chooser.tag(logits, subsets=subsets)

        def unions(name: str) -> list[list[str]]:
            return [record["ensemble"] for record in tagged(name)]

        exact, right, wrong = measures.animal_scores(unions("animals"), self.animals)
        both, apart = measures.each_is_named(unions("pairs"), self.pairs)
        records, rows = tagged("flickr", 5), range(len(self.features["flickr"]))
        known = {tag for entry in self.rooms for tag in entry.tags}
        shown = zip(unions("rooms"), self.rooms, strict=True)
        confirmed = np.array([tag in entry.tags for tags, entry in shown for tag in known.intersection(tags)])
        return {
            **measures.judged_scores(unions("judged"), measures.read_judged("validation").values()),
            "exact": exact,
            "right": right,
            "wrong": wrong,
            "pairs": both,
            "pairs apart": apart,
            "agreement": 100
            * self.crowd.agreement(rows, [(each["subsets"] or [[]])[0] for each in records]).mean(),
            "coverage": 100 * self.crowd.coverage(rows, [each["ensemble"] for each in records]).mean(),
            "union": float(np.mean([len(each["ensemble"]) for each in records])),
            "called men": measures.women_called_men(unions("flickr"), self.described),
            "confirmed": 100 * confirmed.mean(),
        }

    def _features(self, photos: Sequence[Path]) -> np.ndarray:
        return np.array([row for _, row in self.judging.source.features(photos)], np.float32)


def worth(figures: dict[str, float]) -> float:
    """The animals are few, so a point of theirs counts less. Saying less must not pay."""
    animals = figures["exact"] + figures["right"] + figures["pairs apart"] - figures["wrong"]
    people = figures["agreement"] + figures["coverage"]
    truth = figures["clean"] / 2 + figures["confirmed"] / 2 - figures["called men"] / 10
    return animals / 6 + people + truth - 10 * max(0, 6.2 - figures["union"])


def main(data: Path) -> None:
    best = json.loads(JUDGING_FILE.read_bytes())
    with tempfile.TemporaryDirectory() as made:
        trial = Trial(Judging.of_shipped_words(data / "vocabulary"), data, Path(made))
    highest = worth(trial.figures(best))
    for (part, name), values in GRID.items():
        for value in (value for value in values if value != best[part][name]):
            tried = copy.deepcopy(best)
            tried[part][name] = value
            figures = trial.figures(tried)
            print(name, value, *(f"{key} {figure:.1f}" for key, figure in figures.items()), flush=True)
            if worth(figures) > highest:
                best, highest = tried, worth(figures)
    JUDGING_FILE.write_text(json.dumps(best, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
