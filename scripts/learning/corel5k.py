"""Corel5k as the measurements of `learn` and `review` use it."""

from pathlib import Path

import numpy as np

from d2ia_tf import Tagger, semantic_scores
from d2ia_tf.data.prepare import label_images
from d2ia_tf.data.readers.tag_files import read_hierarchy, read_tags


class Corel5k:
    """From a folder with images/, tags.csv, hierarchy.csv and ResNet-50's features.npy."""

    def __init__(self, folder: Path) -> None:
        self.photos, self.hierarchy = folder / "images", folder / "hierarchy.csv"
        self.table = read_tags(folder / "tags.csv")
        relations = read_hierarchy(self.hierarchy, {tag for row in self.table for tag in row.tags})
        features = np.load(folder / "features.npy")
        self.dataset = label_images(self.table, relations).with_features("corel5k", features)
        self.words = list(self.dataset.vocabulary.tags)
        self.test = self.dataset.rows("test")
        shuffled = np.random.RandomState(0).permutation(self.dataset.rows("train"))
        self.train = np.array([row for row in shuffled if self.table[row].tags])

    def test_f1(self, tagger: Tagger) -> float:
        """Of the first subset of 3 tags, under the whole hierarchy, whichever tags the tagger left out."""
        records = tagger.tag([self.photos / self.table[row].image for row in self.test], 3, subsets=1)
        vocabulary = self.dataset.vocabulary
        predicted = vocabulary.encode(record["ensemble"] for record in records)
        return 100 * float(semantic_scores(vocabulary, predicted, self.dataset.labels[self.test]).f1.mean())
