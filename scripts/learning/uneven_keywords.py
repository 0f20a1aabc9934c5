"""Measures whether a keyword that is given unevenly scores lower than its word alone, as in docs/learn.md.

python -m scripts.learning.uneven_keywords COREL5K_DIR

Learns from 600 training photos, where every other tag is kept on only one in eight of its photos. Compares
the scores on the next 1,000 training photos.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from d2ia_tf import learn, tagger_from_words
from scripts.learning.corel5k import Corel5k

TAUGHT, SCORED, KEPT_SHARE, FEWEST = 600, 1000, 8, 9


def main(folder: str) -> None:
    corel = Corel5k(Path(folder))
    taught, scored = ([corel.table[row] for row in rows] for rows in np.split(corel.train, [TAUGHT]))
    scored = scored[:SCORED]
    counts = Counter(tag for row in taught for tag in row.tags)
    uneven = sorted(tag for tag in counts if counts[tag] >= FEWEST)[::2]
    seen: Counter[str] = Counter()
    lines = ["image,tags\n"]
    for row in taught:
        kept = [tag for tag in row.tags if tag not in uneven or seen[tag] % KEPT_SHARE == 0]
        seen.update(row.tags)
        lines.append(f"{row.image},{';'.join(kept)}\n")
    with tempfile.TemporaryDirectory() as scratch:
        (tags := Path(scratch, "tags.csv")).write_text("".join(lines))
        learned = learn(corel.photos, tags)
    photos = [corel.photos / row.image for row in scored]
    results = [tagger.tag(photos, all_scores=True) for tagger in (tagger_from_words(uneven), learned)]

    def mean(records: list, tag: str, shows: bool) -> float:
        pairs = zip(records, scored, strict=True)
        return float(
            np.mean([each["scores"].get(tag, 0) for each, row in pairs if (tag in row.tags) == shows])
        )

    print("Mean scores by the word and after learning: on the photos that have the tag, then on the others.")
    table = np.array(
        [[mean(each, tag, shows) for shows in (True, False) for each in results] for tag in uneven]
    )
    for name, figures in [*zip(uneven, table, strict=True), ("mean", table.mean(axis=0))]:
        print(f"{name:12}", *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
