"""A tagger for any words, with no training."""

import dataclasses
import logging
import os
from collections.abc import Iterable, Sequence

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import SIGLIP2
from d2ia_tf.data.readers.tag_files import Relations, read_hierarchy
from d2ia_tf.data.readers.words import read_words, refuse_far_too_many
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.limits import MAX_TAGS
from d2ia_tf.models.person_names import filed_as_people
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.models.word_hierarchy import alike_pairs, headings, vocabulary_among, vocabulary_from_wordnet
from d2ia_tf.models.word_reference import Reference
from d2ia_tf.models.word_scorer import WordScorer
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.models.word_senses import embed_tags
from d2ia_tf.runtime.languages import meanings
from d2ia_tf.semantics.names import SEPARATOR, TagSet, names_in, path_edges, tidy_tag
from d2ia_tf.semantics.vocabulary import Vocabulary

# From evidence to a logit; docs/words.md says what they were fitted on.
_SLOPE, _SHIFT = 0.5, -5.1
_FLOOR = 0.25
ALIKE = 0.65
_log = logging.getLogger(__name__)


def tagger_from_words(
    words: Iterable[str] | PathLike,
    hierarchy: PathLike | None = None,
    backbone: PathLike = SIGLIP2,
    language: str | None = None,
) -> Tagger:
    """`words` are tags in any language: a list, a file with one on each line, or one text with commas.

    Subsets are distinct by the `hierarchy` file and by the parents in paths such as `Animals|Cat`. Without
    either, WordNet relates the English words. Words whose embeddings nearly agree are kept apart too, unless
    a `hierarchy` is given. With a `language`, "de", "fr" or "es", a word that is one of `everyday`'s in that
    language is read as that one: `Boot` is a boat.
    """
    tags = read_words(words)[0] if isinstance(words, str | os.PathLike) else _checked(words)
    known = meanings(language) if language else {}
    read_as = [SEPARATOR.join(known.get(name.lower(), name) for name in names_in(tag)) for tag in tags]
    vocabulary = _vocabulary(tags, read_as, hierarchy)
    source = FeatureSource.of_regions(backbone)
    scorer = word_scorer(read_as, source)
    alike = () if hierarchy else alike_pairs(scorer.directions.numpy().T, ALIKE)
    if names := set(filed_as_people(source, tags)):
        _log.info("These are never given, since we do not know faces: %s", ", ".join(sorted(names)[:20]))
    hidden = {*headings(vocabulary), *(index for index, tag in enumerate(tags) if tag in names)}
    selector = WordSubsets(vocabulary, hidden=sorted(hidden), floor=_FLOOR, alike=alike)
    return Tagger(scorer, selector, source.regions * scorer.width, None, source, {"method": "words"})


def word_scorer(tags: Sequence[str], source: FeatureSource, others: Iterable[str] = ()) -> WordScorer:
    """Calibrated logits. The `others` are not scored, but may show that a word has a second sense."""
    reference = Reference.for_source(source)
    directions = reference.directions(embed_tags(source, tags, others))
    return WordScorer.of(directions, reference, _SLOPE, _SHIFT)


def _checked(words: Iterable[str]) -> list[str]:
    listed = list(words)
    if others := [word for word in listed if not isinstance(word, str)]:
        raise InputError(f"words must be text; got {others[0]!r}")
    refuse_far_too_many(listed, "the list of words")
    tags = list(TagSet(map(tidy_tag, listed)))
    if not 1 <= len(tags) <= MAX_TAGS:
        raise InputError(f"give 1 to {MAX_TAGS:,} words, not {len(tags):,}")
    return tags


def _vocabulary(tags: Sequence[str], read_as: Sequence[str], hierarchy: PathLike | None) -> Vocabulary:
    own = Relations("the words' paths", path_edges(tags))
    if hierarchy is not None:
        return vocabulary_among(tags, own | read_hierarchy(hierarchy, tags, allow_unknown=True))
    if any(SEPARATOR in tag for tag in tags):
        return vocabulary_among(tags, own)
    # A list may hold a word both in English and in its own language.
    english = read_as if len(set(read_as)) == len(tags) else tags
    return dataclasses.replace(vocabulary_from_wordnet(english), tags=tuple(tags))
