"""From a partly keyworded folder to a tagger."""

import itertools
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import SIGLIP2
from d2ia_tf.backbones.quiet import without_stderr
from d2ia_tf.data.readers.tag_files import Relations, read_hierarchy
from d2ia_tf.data.readers.words import read_words
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.learning.examples import read_examples, tags_of
from d2ia_tf.models.word_hierarchy import vocabulary_among, vocabulary_from_wordnet
from d2ia_tf.runtime.bans import Bans
from d2ia_tf.semantics.names import SEPARATOR, TagSet, path_edges, tidy_tag

if TYPE_CHECKING:
    from d2ia_tf.models.tagger import Tagger

Words = Iterable[str] | PathLike


def learn(
    folder: PathLike,
    tags: PathLike | None = None,
    words: Words | None = None,
    hierarchy: PathLike | None = None,
    exclude: Words | None = None,
    backbone: PathLike = SIGLIP2,
) -> "Tagger":
    """Learns from the photos' keywords, or from the file `tags` instead, and from the decisions of a review.

    The tagger knows their tags and any further `words`, but for the tags and branches of `exclude` and those
    that the pixels do not predict. Its `about["account"]` says how each tag did in cross-validation.
    """
    further, unwanted = _listed(words), _listed(exclude)
    examples = read_examples(Path(folder), tags)
    own = TagSet(tags_of(examples))
    names = list(own | [word for word in further if not own.meant_by(word)])
    if not names:
        raise InputError(
            f"{folder}: none of its {len(examples):,} photos has keywords or accepted tags; "
            "give them with --tags or `d2ia review`, or start from --words"
        )
    relations = Relations("the keywords", path_edges(names))
    if hierarchy is not None:
        relations |= read_hierarchy(hierarchy, names, allow_unknown=True)
    vocabulary = vocabulary_among(names, relations)
    excluded = Bans(vocabulary.tags, vocabulary.ancestors, unwanted).excluded
    if excluded.all():
        raise InputError("every tag is excluded, so there is nothing to learn")
    source = FeatureSource.of_regions(backbone)

    # Here, so that bad input need not wait for TensorFlow.
    with without_stderr():
        from d2ia_tf.learning.learning import learn_from_photos
        from d2ia_tf.learning.prior import Prior, conflicting_pairs, part_of

    start = Prior.from_words(part_of(vocabulary, ~excluded), source, find_alike=hierarchy is None)
    if hierarchy is None and not any(SEPARATOR in name for name in names):
        # WordNet only keeps tags apart. As a hierarchy, it would teach `flower` on a girl named Rose.
        related = conflicting_pairs(vocabulary_from_wordnet(start.vocabulary.tags))
        start = replace(start, alike=[*start.alike, *related])
    return learn_from_photos(
        start,
        examples,
        lambda chosen: tqdm(chosen, "photos", unit="photo", disable=None),
        excluded=[*unwanted, *itertools.compress(vocabulary.tags, excluded)],
    )


def _listed(words: Words | None) -> list[str]:
    if isinstance(words, str | os.PathLike):
        return read_words(words)[0]
    return list(TagSet(map(tidy_tag, () if words is None else words)))
