"""Measures the default tagger through `d2ia tag`, for docs/words.md, on photos that chose no setting.

python -m scripts.everyday.score DATA_DIR CLUTTER_DIR [FLAGS OF d2ia tag]

DATA_DIR holds corel5k, ade20k and flickr8k as for scripts/score_words.py, and animals/: ImageNet photos in
images/, with a labels.csv that gives each `image` its `synset`. CLUTTER_DIR holds screenshots and the like.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from d2ia_tf.data.readers.tag_files import read_tags
from d2ia_tf.semantics.people import Crowd
from scripts.everyday import measures


def main(data: Path, clutter: Path, flags: Sequence[str]) -> None:
    def tagged(photos: Sequence[Path], *more: str) -> list[Any]:
        command = [sys.executable, "-m", "d2ia_tf", "tag", "--format=jsonl", *flags, *more, *map(str, photos)]
        return list(map(json.loads, subprocess.check_output(command).splitlines()))

    def unions(photos: Sequence[Path]) -> list[list[str]]:
        return [record["ensemble"] for record in tagged(photos)]

    judged = measures.read_judged("test")
    figures = measures.judged_scores(unions([data / name for name in judged]), judged.values())
    print(f"{len(judged)} judged photos:", *(f"{name} {figure:.2f};" for name, figure in figures.items()))

    every = measures.read_animals(data / "animals")
    for title, animals in (("unseen", every[1::2]), ("all", every)):
        exact, right, wrong = measures.animal_scores(unions([photo for photo, _ in animals]), animals)
        print(f"{len(animals)} animals, {title}: exact {exact:.1f}; right {right:.1f}; wrong {wrong:.1f}")

    flickr = [entry for entry in read_tags(data / "flickr8k/people.csv") if entry.split == "test"]
    photos, pairs = (
        [data / "flickr8k/images" / entry.image for entry in flickr],
        measures.pairs_of(every[1::2]),
    )
    with tempfile.TemporaryDirectory() as made:
        both, apart = measures.each_is_named(unions(measures.side_by_side(pairs, Path(made))), pairs)
        print(f"{len(pairs)} pairs: each has a right name {both:.1f}; and one of its own {apart:.1f}")
        spoiled = unions(measures.spoiled(photos[:40], Path(made)))
        blanked = sum(set(tags) <= measures.CLUTTER_TAGS for tags in spoiled)
        print(f"{len(spoiled)} dark or blurred: {blanked} blanked")
    clean = [set(tags) <= measures.CLUTTER_TAGS for tags in unions([clutter])]
    print(f"{len(clean)} of clutter: {sum(clean)} have no wrong tag")

    crowd, rows, records = (
        Crowd([entry.people for entry in flickr]),
        range(len(flickr)),
        tagged(photos, "--subsets=5"),
    )
    agreement = crowd.agreement(rows, [(record["subsets"] or [[]])[0] for record in records]).mean()
    ensembles = [record["ensemble"] for record in records]
    coverage = crowd.coverage(rows, ensembles).mean()
    called_men = measures.women_called_men(unions(photos), [entry.tags for entry in flickr])
    print(
        f"Flickr8k: agreement {100 * agreement:.1f}; coverage {100 * coverage:.1f}; "
        f"union {np.mean(list(map(len, ensembles))):.2f}; women called men {called_men:.1f}"
    )


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
