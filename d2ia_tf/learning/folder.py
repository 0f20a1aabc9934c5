"""From a partly keyworded folder to a tagger."""

import dataclasses
import itertools
import logging
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from d2ia_tf import __version__
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import SIGLIP2
from d2ia_tf.data.readers.tag_files import Relations, read_hierarchy
from d2ia_tf.data.readers.words import read_words
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.learning.examples import Example, read_examples, tags_of
from d2ia_tf.learning.labels import Labels
from d2ia_tf.learning.people import names_among, spread
from d2ia_tf.learning.prior import Prior, conflicting_pairs, part_of
from d2ia_tf.learning.report import LEFT_OUT, NAME, TagAccount, ValidationReport
from d2ia_tf.learning.training import gather, train
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.models.word_hierarchy import vocabulary_among, vocabulary_from_wordnet
from d2ia_tf.photos.finding import Patterns
from d2ia_tf.runtime.bans import Bans
from d2ia_tf.semantics.names import SEPARATOR, TagSet, path_edges, tidy_tag

Words = Iterable[str] | PathLike
Progress = Callable[[Sequence[Example]], Iterable[Example]]  # passes on the photos as they are read
_ORDINARY_PHOTOS = 100
_REMEMBERED_PHOTOS = 64
_log = logging.getLogger(__name__)


def learn(
    folder: PathLike,
    tags: PathLike | None = None,
    words: Words | None = None,
    hierarchy: PathLike | None = None,
    exclude: Words | None = None,
    backbone: PathLike | None = None,
    model: Tagger | PathLike | None = None,
    skip: Patterns = (),
) -> Tagger:
    """Learns from the photos' keywords, or from the file `tags` instead, and from the decisions of a review.

    The tagger knows their tags and any further `words`, and all the tags of a `model` to start from. It
    leaves out the tags and branches of `exclude`, people's names, and what the pixels do not predict. Its
    `about["account"]` says how each tag did in cross-validation.
    """
    further, unwanted = _listed(words), _listed(exclude)
    examples = read_examples(Path(folder), tags, skip)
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
    wanted = TagSet(itertools.compress(vocabulary.tags, ~excluded))

    def progress(chosen: Sequence[Example]) -> Iterable[Example]:
        return tqdm(chosen, "photos", unit="photo", disable=None)

    if model is not None:
        base = _prior_of(model if isinstance(model, Tagger) else Tagger.load(model), examples, backbone)
        base = base.only(
            ~Bans(base.vocabulary.tags, base.vocabulary.ancestors, unwanted, quiet=True).excluded
        )
        return _learn(
            lambda kept: base.with_own_tags(kept, relations),
            base.source,
            wanted,
            examples,
            progress,
            bool(unwanted),
        )

    source = FeatureSource.of_regions(backbone or SIGLIP2)
    # WordNet only keeps tags apart. As a hierarchy, it would teach `flower` on a girl named Rose.
    is_flat = hierarchy is None and not any(SEPARATOR in name for name in names)
    related = conflicting_pairs(vocabulary_from_wordnet(list(wanted))) if is_flat else []

    def from_words(kept: TagSet) -> Prior:
        if not kept:
            raise InputError(
                "nothing can be learned, since each tag is a person's name or is not predicted by the "
                f"pixels: {', '.join(list(wanted)[:20])}"
            )
        part = part_of(vocabulary, np.array([tag in kept for tag in vocabulary.tags]))
        prior = Prior.from_words(part, source, wanted, find_alike=hierarchy is None)
        return dataclasses.replace(prior, alike=[*prior.alike, *related])

    return _learn(from_words, source, wanted, examples, progress, bool(unwanted))


def teach(
    tagger: Tagger, examples: Sequence[Example], backbone: PathLike | None, progress: Progress
) -> Tagger:
    """Adds the `examples` to what `tagger` knows. The tags that they do not mention keep their scores."""
    base, own = _prior_of(tagger, examples, backbone), TagSet(tags_of(examples))
    if has_exclusions := bool(tagger.about.get("excluded")):
        # What was excluded is not stored, so a keyword that the tagger lacks may be among it.
        accepted = tags_of(Example(example.photo, example.accepted) for example in examples)
        own &= [*tagger.vocabulary.tags, *accepted]
    tree = Relations("the keywords", path_edges(own))
    return _learn(
        lambda kept: base.with_own_tags(kept, tree), base.source, own, examples, progress, has_exclusions
    )


def _prior_of(tagger: Tagger, examples: Sequence[Example], backbone: PathLike | None) -> Prior:
    """A tagger that learned from these photos goes back to its start, so that no example counts twice."""
    source = tagger.feature_source
    if source is None or source.regions == 1:
        source = FeatureSource.of_regions()
    elif backbone is not None:
        source = dataclasses.replace(source, backbone=source.load_backbone(backbone).name)
    marks, here = tagger.about.get("photo_marks", []), {_mark(each) for each in examples if each.teaches}
    return Prior.from_tagger(tagger, source, unlearned=2 * sum(mark in here for mark in marks) > len(marks))


def _learn(
    prior_of: Callable[[TagSet], Prior],
    source: FeatureSource,
    own: TagSet,
    examples: Sequence[Example],
    progress: Progress,
    has_exclusions: bool,
) -> Tagger:
    """`prior_of` gives the prior for some of the person's `own` tags."""
    chosen = [example for example in examples if example.teaches]
    if _lacks_counter_examples(chosen):
        chosen += spread([example for example in examples if not example.teaches], _ORDINARY_PHOTOS)
    read = list(_readable(chosen, source, progress))
    taught = [example for example in read if example.teaches]
    if chosen and not taught:
        raise InputError(f"none of the photos to learn from can be read, such as {chosen[0].photo}")
    names = names_among(list(own), [*taught, *(each for each in examples if not each.teaches)], source)
    prior = prior_of(own - names)
    evidence = gather(prior, _rows(read, source))
    labels = Labels.of([example.without(names) for example in read], prior.vocabulary)
    result = train(prior, evidence, labels, [example.group for example in read])

    uses = Counter(tag for example in taught for tag in names & example.tags)
    rows = [*result.report.tags, *(TagAccount(name, uses[name], None, None, NAME) for name in names)]
    about = {
        "method": "learn",
        "version": __version__,
        "account": dataclasses.asdict(ValidationReport.of(len(taught), rows)),
        "excluded": has_exclusions,
        "photo_marks": [_mark(example) for example in spread(taught, _REMEMBERED_PHOTOS)],
    }
    # Built anew, so that nothing of a tag that is left out stays in the model.
    left_out = result.report.named(LEFT_OUT)
    final = prior_of(own - names - left_out) if left_out else prior
    return Tagger(*result.parts(final), source.regions * source.embedding_width, None, source, about)


def _readable(examples: Sequence[Example], source: FeatureSource, progress: Progress) -> Iterator[Example]:
    """This is the slow pass over new photos. The later ones find their embeddings in the cache."""
    found = source.features(example.photo for example in examples)
    for example, (_, row) in zip(progress(examples), found, strict=True):
        if isinstance(row, InputError):
            _log.warning("Skipped %s", row)
        else:
            yield example


def _rows(examples: Sequence[Example], source: FeatureSource) -> Iterator[np.ndarray]:
    for _, row in source.features(example.photo for example in examples):
        if isinstance(row, InputError):
            raise row
        yield row


def _mark(example: Example) -> int:
    """Stays the same when a folder moves. Cameras repeat their file names, so the size counts too."""
    size = example.photo.stat().st_size if example.photo.exists() else 0
    return zlib.crc32(os.fsencode(example.photo.name), size % 2**32)


def _lacks_counter_examples(examples: Sequence[Example]) -> bool:
    commonest = max(Counter(tag for example in examples for tag in example.keywords).values(), default=0)
    return any(example.is_reviewed for example in examples) or 2 * commonest > len(examples)


def _listed(words: Words | None) -> list[str]:
    if isinstance(words, str | os.PathLike):
        return read_words(words)[0]
    return list(TagSet(map(tidy_tag, () if words is None else words)))
