"""Finds the keywords that name people. They are never learned, since the backbone does not know faces."""

import itertools
from collections.abc import Sequence

import numpy as np

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.learning.examples import Example
from d2ia_tf.learning.training import batches
from d2ia_tf.models.person_names import filed_as_people, in_people_branch, reads_as_name
from d2ia_tf.models.words import word_scorer
from d2ia_tf.semantics.names import TagSet, leaf_of, lineage

_PERSON_WORDS = ("person", "people", "man", "woman", "child", "baby")
# Logits, chosen on Flickr8k's validation photos. Most words have about -4 on most photos.
_PERSON_SEEN, _WORD_SEEN, _WORD_SEEN_UNDER_PEOPLE = -2.0, -2.5, -1.5
_MOST_PHOTOS = 12  # of each keyword, which are enough to tell what it is put on


def names_among(tags: Sequence[str], examples: Sequence[Example], source: FeatureSource) -> TagSet:
    """The `tags` that name a person, and those below them.

    A name is one that a face region gives, one that is filed under people, or a keyword on photos of people
    that is no word for what they show. So a pet's name is not one, nor is a landmark or `wedding`.
    """
    marked = TagSet(name for example in examples for name in example.people)
    photos: dict[str, list[Example]] = {tag: [] for tag in tags}
    known = TagSet(tags)
    for example in examples:
        for tag in known & example.tags:
            photos[tag].append(example)
    photos = {tag: spread(its, _MOST_PHOTOS) for tag, its in photos.items() if its}
    shows_people, logits = _evidence(photos, source)
    names, under_people = filed_as_people(source, tags), set(in_people_branch(source, tags))
    for (tag, its), is_name in zip(photos.items(), reads_as_name(source, list(photos)), strict=True):
        is_on_people = 2 * sum(map(shows_people.__contains__, its)) >= len(its)
        least = _WORD_SEEN_UNDER_PEOPLE if tag in under_people else _WORD_SEEN
        is_unseen = bool(logits[tag]) and np.median(logits[tag]) < least
        has_its_face = any(leaf_of(tag) in TagSet(example.people) for example in its)
        if has_its_face or (is_on_people and (is_name or is_unseen or leaf_of(tag) in marked)):
            names.append(tag)
    # A keyword that is only a parent, or has no photo yet, is a name if some face has it.
    named = TagSet(names) | (tag for tag in tags if tag not in photos and leaf_of(tag) in marked)
    return TagSet(tag for tag in tags if any(upper in named for upper in lineage(tag)))


def spread(examples: Sequence[Example], most: int) -> list[Example]:
    return [examples[int(place)] for place in np.linspace(0, len(examples) - 1, min(most, len(examples)))]


def _evidence(
    photos: dict[str, list[Example]], source: FeatureSource
) -> tuple[set[Example], dict[str, list[float]]]:
    """The photos that show people, and the logit of each tag's own word on its photos."""
    scorer = word_scorer([*map(leaf_of, photos), *_PERSON_WORDS], source)
    columns: dict[Example, list[int]] = {}
    for column, its in enumerate(photos.values()):
        for example in its:
            columns.setdefault(example, []).append(column)
    shows_people = {example for example in columns if example.people}
    logits: list[list[float]] = [[] for _ in photos]
    found = zip(columns, source.features(example.photo for example in columns), strict=True)
    first, second = itertools.tee(
        (example, row) for example, (_, row) in found if isinstance(row, np.ndarray)
    )
    scored = (row for batch in batches(row for _, row in first) for row in scorer(batch).numpy())
    for (example, _), row in zip(second, scored, strict=True):
        if row[len(photos) :].max() > _PERSON_SEEN:
            shows_people.add(example)
        for column in columns[example]:
            logits[column].append(row[column])
    return shows_people, dict(zip(photos, logits, strict=True))
