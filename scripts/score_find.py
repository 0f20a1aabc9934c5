"""How often `find` gives a photo for one person's caption of it, for docs/find.md.

python -m scripts.score_find FLICKR8K_DIR

FLICKR8K_DIR holds images/, and people.csv with a `caption` column. The search is among its test photos.
"""

import csv
import sys
from pathlib import Path

import numpy as np

import d2ia_tf
from d2ia_tf.backbones.feature_source import FeatureSource


def report(title: str, places: np.ndarray) -> None:
    print(f"{title}: recall at 1 {100 * np.mean(places < 1):.1f}, at 10 {100 * np.mean(places < 10):.1f}")


def main(folder: Path) -> None:
    with (folder / "people.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    captions = {
        folder / "images" / row["image"]: row["caption"] for row in reversed(rows)
    }  # the first person's
    photos, source = list(captions), FeatureSource.of_regions()
    wholes = np.array([row for _, row in source.features(photos)], np.float32)[:, : source.embedding_width]
    cosines = source.embed_texts(list(captions.values())) @ wholes.T
    report(f"Plain SigLIP 2, {len(photos)} photos", (cosines > cosines.diagonal()[:, None]).sum(axis=1))
    found = (
        [Path(match["image"]) for match in d2ia_tf.find(photos, text, top=10)] for text in captions.values()
    )
    report("find", np.array([[*its, photo].index(photo) for photo, its in zip(photos, found, strict=True)]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
