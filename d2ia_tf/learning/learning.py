"""From a start and labelled photos to a scorer, a selector and their account."""

import dataclasses
import itertools
import logging
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf import __version__
from d2ia_tf.errors import InputError
from d2ia_tf.learning.examples import Example
from d2ia_tf.learning.fitting import Evidence, Weights, fit
from d2ia_tf.learning.labels import Labels
from d2ia_tf.learning.prior import Prior, part_of
from d2ia_tf.learning.report import LEFT_OUT, ValidationReport
from d2ia_tf.learning.scorer import LearnedScorer
from d2ia_tf.learning.selector import LearnedSubsets
from d2ia_tf.learning.validation import cross_validate, group_photos
from d2ia_tf.models.best_subsets import bare_roots
from d2ia_tf.models.tagger import Tagger

_FLOOR = 0.15
_NEVER = -30.0  # a logit
_ORDINARY_PHOTOS = 100
_REMEMBERED_PHOTOS = 64
_BATCH = 16
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FitResult:
    start: Prior
    labels: Labels
    weights: Weights
    kept: np.ndarray  # bool [tags]: the others are left out, and score 0
    account: ValidationReport

    def parts(self, tags: np.ndarray) -> tuple[LearnedScorer, LearnedSubsets]:
        """For the `tags` that are true."""
        start, scorer = self.start, self.start.scorer(tags)
        scorer.take(self.weights, tags)
        vocabulary = part_of(start.vocabulary, tags)
        place = {tag: index for index, tag in enumerate(vocabulary.tags)}
        completed = sparse.csr_array(self.labels.completed[:, tags].multiply(self.kept[tags]), dtype=bool)
        completed.eliminate_zeros()
        has_examples = completed.sum(axis=0) > 0
        hidden = {root for root in bare_roots(vocabulary, completed) if has_examples[root]}
        hidden |= {place[tag] for tag in start.hidden if tag in place}
        # Tags that the person gives together are not the same to them.
        given = (self.labels.keywords + self.labels.accepted)[:, tags]
        together = set(zip(*(given.T @ given).nonzero(), strict=True))
        pairs = {
            (place[first], place[second]) for first, second in start.alike if {first, second} <= place.keys()
        }
        parents = np.flatnonzero((completed @ vocabulary.ancestor_table).sum(axis=0))
        alike = sorted(pairs - together)
        return scorer, LearnedSubsets(vocabulary, parents, hidden=sorted(hidden), floor=_FLOOR, alike=alike)


def gather(start: Prior, rows: Iterable[np.ndarray]) -> Evidence:
    """Keeps only what learning needs of each photo's regions, which is a small part."""
    scorer, remaining = start.scorer(), iter(rows)
    summaries = [np.zeros((0, scorer.width), np.float32)]
    starts = [np.zeros((0, 2, scorer.tag_count), np.float16)]
    while batch := list(itertools.islice(remaining, _BATCH)):
        features = tf.constant(np.stack(batch))
        summaries.append(scorer.summaries(features).numpy())
        starts.append(scorer.starting_logits(features).numpy().astype(np.float16))
    return Evidence(np.concatenate(summaries), np.concatenate(starts))


def study(start: Prior, evidence: Evidence, labels: Labels, groups: Sequence[object]) -> FitResult:
    """Tests every tag by cross-validation, then learns those that the pixels predict from all the photos."""
    tags = start.vocabulary.tags
    truth = labels.truth(np.ones(len(tags), bool))
    account = cross_validate(evidence, truth, group_photos(evidence.summaries, groups), tags)
    left_out = set(account.named(LEFT_OUT))
    if not (kept := np.array([tag not in left_out for tag in tags])).any():
        raise InputError(
            f"nothing can be learned, since the pixels predict none of the tags: {', '.join(tags[:20])}"
        )
    weights = fit(evidence, labels.truth(kept), np.arange(len(groups)))
    weights.slope[:, ~kept], weights.bias[:, ~kept] = 0, _NEVER
    return FitResult(start, labels, weights, kept, account)


def learn_from_photos(
    start: Prior,
    examples: Sequence[Example],
    progress: Callable[[Sequence[Example]], Iterable[Example]],
    excluded: Sequence[str] = (),
) -> Tagger:
    """`examples` may hold photos of which nothing is known. `progress` passes on those that are read."""
    chosen = [example for example in examples if example.teaches]
    if _lacks_counter_examples(chosen):
        chosen += _spread([example for example in examples if not example.teaches], _ORDINARY_PHOTOS)
    read: list[Example] = []

    def rows() -> Iterator[np.ndarray]:
        found = start.source.features(example.photo for example in chosen)
        for example, (_, row) in zip(progress(chosen), found, strict=True):
            if isinstance(row, InputError):
                _log.warning("Skipped %s", row)
            else:
                read.append(example)
                yield row

    evidence = gather(start, rows())
    taught = [example for example in read if example.teaches]
    if chosen and not taught:
        raise InputError(f"none of the photos to learn from can be read, such as {chosen[0].photo}")
    lesson = study(start, evidence, Labels.of(read, start.vocabulary), [example.group for example in read])
    about = {
        "method": "learn",
        "version": __version__,
        "account": dataclasses.asdict(lesson.account),
        "excluded": list(excluded),
        "photo_marks": [_mark(example) for example in _spread(taught, _REMEMBERED_PHOTOS)],
    }
    source = start.source
    return Tagger(*lesson.parts(lesson.kept), source.regions * source.embedding_width, None, source, about)


def has_learned_from(tagger: Tagger, examples: Sequence[Example]) -> bool:
    """Whether most of the photos that it learned from are among these."""
    marks, here = (
        tagger.about.get("photo_marks", []),
        {_mark(example) for example in examples if example.teaches},
    )
    return 2 * sum(mark in here for mark in marks) > len(marks)


def _mark(example: Example) -> int:
    """Stays the same when a folder moves. Cameras repeat their file names, so the size counts too."""
    size = example.photo.stat().st_size if example.photo.exists() else 0
    return zlib.crc32(os.fsencode(example.photo.name), size % 2**32)


def _lacks_counter_examples(examples: Sequence[Example]) -> bool:
    commonest = max(Counter(tag for example in examples for tag in example.keywords).values(), default=0)
    return any(example.is_reviewed for example in examples) or 2 * commonest > len(examples)


def _spread(examples: Sequence[Example], most: int) -> list[Example]:
    return [examples[int(place)] for place in np.linspace(0, len(examples) - 1, min(most, len(examples)))]
