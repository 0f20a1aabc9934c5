"""A small synthetic data set with a real little hierarchy, so that everything runs offline."""

from dataclasses import replace

import numpy as np

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.semantics.vocabulary import Vocabulary

_CHILDREN = {
    "people": "woman man child",
    "woman": "lady",
    "child": "boy girl",
    "animal": "cat dog horse bird",
    "cat": "tiger kitten",
    "plant": "tree flower grass cactus",
    "tree": "palm pine",
    "water": "sea lake river",
    "vehicle": "car boat bicycle",
    "building": "house church",
}
_SYNONYMS = [("people", "person"), ("rock", "stone"), ("sea", "ocean")]
_SCENES = (
    "sea sand sky palm boat lady boy bird",
    "car bicycle house church man lady dog sky road",
    "pine river rock lake snow bird horse sky",
    "flower grass kitten dog girl boy house",
    "tiger grass river palm rock bird",
    "cactus sand rock sky horse man road",
)
_IMAGES, _TEST_IMAGES, _FEATURES = 1200, 200, 32


def demo_dataset() -> Dataset:
    """Each image is some tags of one scene; its features are the noisy sum of a vector per tag."""
    generator = np.random.RandomState(0)  # its stream never changes, so saved demo runs stay valid
    parents = [(child, parent) for parent, children in _CHILDREN.items() for child in children.split()]
    scenes = [scene.split() for scene in _SCENES]
    tags = sorted(set().union(*parents, *_SYNONYMS, *scenes))
    vocabulary = Vocabulary.from_hierarchy(tags, parents, _SYNONYMS)
    raw = vocabulary.encode(
        generator.choice(scenes[generator.randint(len(scenes))], generator.randint(2, 6), replace=False)
        for _ in range(_IMAGES)
    )
    looks = generator.normal(size=(len(tags), _FEATURES))
    features = (raw @ looks + generator.normal(scale=2.0, size=(_IMAGES, _FEATURES))) / 8
    # Relatives get alike vectors, as they would from text.
    vectors = vocabulary.conflicts @ generator.normal(size=(len(tags), 24))
    splits = ["train"] * (_IMAGES - _TEST_IMAGES) + ["test"] * _TEST_IMAGES
    images = [f"synthetic-{row:04}" for row in range(_IMAGES)]
    dataset = Dataset.from_arrays(
        vocabulary.with_vectors(vectors), features.astype(np.float32), raw, splits, images, "demo"
    )
    return replace(dataset, synthetic=True)
