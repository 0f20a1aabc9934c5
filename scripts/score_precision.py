"""What half precision and int8 lose against float32, for docs/performance.md.

python -m scripts.score_precision DATA_DIR [half] [int8]

DATA_DIR is that of `scripts.everyday.score`. `half` is the graph that a GPU runs, in bfloat16 under XLA, so
it can be measured on any processor.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from d2ia_tf import Tagger, tagger_from_words
from d2ia_tf.backbones.cache import pack_regions, unpack_regions
from d2ia_tf.backbones.conversion import trace_tower
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.semantics.people import Crowd
from scripts.everyday import measures
from scripts.score_words import Split, mean_average_precision, scores_of

Embed = Callable[[Sequence[Path]], np.ndarray]


def through_the_cache(source: FeatureSource, precision: str, photos: Sequence[Path]) -> np.ndarray:
    return np.array([row for _, row in source.features(photos, precision=precision)], np.float32)


def as_on_a_gpu(source: FeatureSource) -> Embed:
    backbone = source.load_backbone()
    tower = trace_tower(backbone, 1, half=True, xla=True)

    def row_of(photo: Path) -> np.ndarray:
        packed = pack_regions(tower(backbone.decode(photo)[None])["embeddings"].numpy()[0])
        return unpack_regions(packed, backbone.width, source.regions).ravel()

    return lambda photos: np.array(list(map(row_of, photos)))


def main(data: Path, precisions: Sequence[str]) -> None:
    flickr, rooms = Split(data / "flickr8k/people.csv"), Split(data / "ade20k/tags.csv")
    animals, crowd = measures.read_animals(data / "animals"), Crowd([entry.people for entry in flickr.table])
    everyday, words, source = Tagger.load(), tagger_from_words(rooms.tags), FeatureSource.of_regions()
    exact = through_the_cache(source, "float32", flickr.photos)[:, : source.embedding_width]
    for precision in ("float32", *precisions):
        embed: Embed = functools.partial(through_the_cache, source, precision)
        embed = as_on_a_gpu(source) if precision == "half" else embed
        rows = embed(flickr.photos)
        cosine = (rows[:, : source.embedding_width] * exact).sum(axis=1).mean()
        agreement = crowd.agreement(
            flickr.rows, [(each["subsets"] or [[]])[0] for each in everyday.tag(rows)]
        )
        scores = scores_of(words.tag(embed(rooms.photos), all_scores=True), rooms.tags)
        unions = [record["ensemble"] for record in everyday.tag(embed([photo for photo, _ in animals]))]
        print(
            f"{precision}: cosine {cosine:.4f}, agreement {100 * agreement.mean():.2f}, "
            f"mAP {mean_average_precision(scores, rooms.truth(rooms.tags)):.2f}, "
            f"exact animal names {measures.animal_scores(unions, animals)[0]:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:] or ["half", "int8"])
