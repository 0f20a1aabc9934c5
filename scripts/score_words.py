"""Measures `everyday` and `--words` on the test splits, for docs/words.md and checkpoints/README.md.

python scripts/score_words.py DATA_DIR

DATA_DIR holds corel5k/tags.csv, ade20k/tags.csv and flickr8k/people.csv, each beside its images/.
"""

import sys
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np

from d2ia_tf import Tagger, tagger_from_words
from d2ia_tf.data.readers.tag_files import TaggedImage, read_tags
from d2ia_tf.runtime.records import Record
from d2ia_tf.semantics.people import Crowd

BANDS = (0, 0.3, 0.5, 0.7, 0.9, 1.01)
COMMON_WORDS = 100


class Split:
    def __init__(self, tags_file: Path) -> None:
        self.name, self.table = tags_file.parent.name, read_tags(tags_file)
        self.rows = [row for row, entry in enumerate(self.table) if entry.split == "test"]
        self.entries: list[TaggedImage] = [self.table[row] for row in self.rows]
        self.photos = [tags_file.parent / "images" / entry.image for entry in self.entries]
        self.tags = sorted({tag for entry in self.table for tag in entry.tags})

    def truth(self, words: list[str]) -> np.ndarray:
        return np.array([[word in entry.tags for word in words] for entry in self.entries])


def scores_of(records: list[Record], words: list[str]) -> np.ndarray:
    return np.array([[record["scores"][word] for word in words] for record in records])


def mean_average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    hits = np.take_along_axis(truth, np.argsort(-scores, axis=0, kind="stable"), 0)[:, truth.any(axis=0)]
    precisions = hits * hits.cumsum(axis=0) / np.arange(1, len(hits) + 1)[:, None]
    return 100 * float((precisions.sum(axis=0) / hits.sum(axis=0)).mean())


def with_interval(values: np.ndarray) -> str:
    return f"{100 * values.mean():.1f} ± {196 * values.std() / np.sqrt(len(values)):.1f}"


def print_calibration(records: list[Record], split: Split) -> None:
    """Over the shown tags that the data set knows."""
    known, pairs = set(split.tags), zip(records, split.entries, strict=True)
    shown = [
        (record["scores"][tag], tag in entry.tags)
        for record, entry in pairs
        for tag in record["ensemble"]
        if tag in known
    ]
    scores, hits = np.array(shown).T
    bands = np.digitize(scores, BANDS)
    for band in np.unique(bands):
        said, true = scores[bands == band], hits[bands == band]
        print(f"  {len(said):5} tags from {BANDS[band - 1]}: mean {said.mean():.2f}, {true.mean():.2f} true")
    print(f"  calibration error {np.abs(np.bincount(bands, scores - hits)).sum() / len(scores):.3f}")


def score_everyday(flickr: Split, other: Split) -> None:
    tagger, crowd = Tagger.load("everyday"), Crowd([entry.people for entry in flickr.table])
    records = tagger.tag(flickr.photos, 3, subsets=5)
    agreement = crowd.agreement(flickr.rows, [(record["subsets"] or [[]])[0] for record in records])
    coverage = crowd.coverage(flickr.rows, [record["ensemble"] for record in records])
    print(
        f"everyday on {flickr.name}: agreement {with_interval(agreement)} "
        f"(people {100 * (crowd.own_agreement(flickr.rows) or 0):.1f}), coverage {with_interval(coverage)}, "
        f"union {np.mean([len(record['ensemble']) for record in records]):.2f} "
        f"(people {crowd.own_union_size(flickr.rows):.2f}), "
        f"subsets {np.mean([len(record['subsets']) for record in records]):.2f}"
    )
    print_calibration(records, flickr)
    print(f"everyday on {other.name}:")
    print_calibration(tagger.tag(other.photos, 3, subsets=5), other)


def score_words(split: Split, words: list[str]) -> None:
    tagger = tagger_from_words(words)
    records = tagger.tag(split.photos, all_scores=True)
    scores, truth = scores_of(records, words), split.truth(words)
    top_hits = np.take_along_axis(truth, np.argsort(-scores, axis=1)[:, :3], 1).sum(axis=1)
    print(
        f"{len(words)} words on {split.name}: mAP {mean_average_precision(scores, truth):.1f}, "
        f"F1 of the top 3 {with_interval(2 * top_hits / (3 + truth.sum(axis=1)))}, "
        f"{(scores[~truth] >= tagger.selector.floor).mean():.1%} of absent words pass the floor"
    )
    print_calibration(records, split)


def score_languages(ade: Split) -> None:
    lists = tomllib.loads(Path(__file__).with_name("ade20k_words.toml").read_text(encoding="utf-8"))
    truth = ade.truth(lists["en"].split())
    for language, listed in lists.items():
        words = listed.split()
        scores = scores_of(tagger_from_words(words).tag(ade.photos, all_scores=True), words)
        print(
            f"{len(words)} words on {ade.name} in {language}: mAP {mean_average_precision(scores, truth):.1f}"
        )


def main(folder: Path) -> None:
    flickr = Split(folder / "flickr8k" / "people.csv")
    corel, ade = (Split(folder / name / "tags.csv") for name in ("corel5k", "ade20k"))
    score_everyday(flickr, ade)
    for split in (corel, ade):
        score_words(split, split.tags)
    score_languages(ade)
    uses = Counter(tag for entry in flickr.table if entry.split == "train" for tag in entry.tags)
    score_words(flickr, [tag for tag, _ in uses.most_common(COMMON_WORDS)])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
