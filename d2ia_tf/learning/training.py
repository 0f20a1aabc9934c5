"""From a prior and labelled features to a scorer, a selector and their account."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import sparse

from d2ia_tf.dpp.compiling import compiled
from d2ia_tf.learning.fitting import APPLIES, Evidence, Weights, fit
from d2ia_tf.learning.labels import Labels
from d2ia_tf.learning.prior import Prior, named
from d2ia_tf.learning.report import LEFT_OUT, ValidationReport
from d2ia_tf.learning.scorer import LearnedScorer, chances_of
from d2ia_tf.learning.selector import LearnedSubsets
from d2ia_tf.learning.validation import Chooser, cross_validate, group_photos
from d2ia_tf.models.answer import answer_graph
from d2ia_tf.models.best_subsets import bare_roots
from d2ia_tf.models.word_selector import WordSubsets
from d2ia_tf.runtime.records import Request

_FLOOR = 0.15
_UNSAID, _PARENT_WEIGHT = 0.15, 0.3  # chosen on 900 training photos of Corel5k
_BATCH = 16
_CHOSEN_TOGETHER = 256


@dataclass(frozen=True)
class FitResult:
    labels: Labels
    weights: Weights
    kept: np.ndarray  # bool [tags]; the others learned from their rejections alone
    report: ValidationReport

    def parts(self, prior: Prior) -> tuple[LearnedScorer, WordSubsets]:
        """For a `prior` that may lack some of the tags. They are matched by name."""
        place = {tag: index for index, tag in enumerate(self.labels.vocabulary.tags)}
        tags = prior.vocabulary.tags
        shared = [index for index, tag in enumerate(tags) if tag in place]
        scorer = prior.scorer()
        weights = Weights.unchanged(scorer.width, len(tags))
        for name, table in vars(weights).items():
            table[..., shared] = getattr(self.weights, name)[..., [place[tags[index]] for index in shared]]
        scorer.assign(weights)
        return scorer, _selector(prior, self.labels, self.kept)


def batches(rows: Iterable[np.ndarray]) -> Iterator[tf.Tensor]:
    remaining = iter(rows)
    while batch := list(itertools.islice(remaining, _BATCH)):
        yield tf.constant(np.stack(batch))


def gather(prior: Prior, rows: Iterable[np.ndarray]) -> Evidence:
    """Keeps only what learning needs of each photo's regions, which is a small part."""
    scorer = prior.scorer()
    summaries = [np.zeros((0, scorer.width), np.float32)]
    starts = [np.zeros((0, 2, scorer.tag_count), np.float16)]
    for batch in batches(rows):
        summaries.append(scorer.summaries(batch).numpy())
        starts.append(scorer.starting_logits(batch).numpy().astype(np.float16))
    return Evidence(np.concatenate(summaries), np.concatenate(starts), prior.is_of_words)


def train(prior: Prior, evidence: Evidence, labels: Labels, groups: Sequence[object]) -> FitResult:
    """Tests every tag by cross-validation, then learns those that pass from all the photos."""
    tags = prior.vocabulary.tags
    # A tagger's own broader tags are left alone: teaching `boy` must not move `child`.
    taught = np.ones(len(tags), bool) if prior.settings is None else labels.named()
    choose = _chooser(_selector(prior, labels, taught))
    numbers = group_photos(evidence.summaries, groups)
    report = cross_validate(evidence, labels.targets(taught), numbers, tags, choose)
    kept = taught & ~np.isin(tags, report.named(LEFT_OUT))
    return FitResult(labels, fit(evidence, labels.targets(kept), np.arange(len(groups))), kept, report)


def _selector(prior: Prior, labels: Labels, kept: np.ndarray) -> WordSubsets:
    """The `labels` may have other tags than the `prior`; only those that are `kept` count."""
    vocabulary, labelled, completed = prior.vocabulary, labels.vocabulary, labels.completed(kept)
    place = {tag: index for index, tag in enumerate(vocabulary.tags)}

    def places(tags: Iterable[int], more: Iterable[str]) -> list[int]:
        return sorted({place[tag] for tag in [*(labelled.tags[tag] for tag in tags), *more] if tag in place})

    has_examples = completed.sum(axis=0) > 0
    roots = [root for root in bare_roots(labelled, completed) if has_examples[root]]
    # Tags that the person gives together are not the same to them.
    given = labels.keywords + labels.accepted
    together = set(named(labelled, zip(*(given.T @ given).nonzero(), strict=True)))
    pairs = (pair for pair in prior.alike if pair not in together and place.keys() >= set(pair))
    alike = sorted({(place[first], place[second]) for first, second in pairs})
    if prior.settings is not None:
        hidden = places((root for root in roots if labelled.tags[root] in prior.added), prior.hidden)
        return WordSubsets(vocabulary, hidden=hidden, alike=alike, **prior.settings)
    parents = places(np.flatnonzero((completed @ labelled.ancestor_table).sum(axis=0)), prior.parents)
    hidden = places(roots, prior.hidden)
    return LearnedSubsets(
        vocabulary, parents, _UNSAID, _PARENT_WEIGHT, hidden=hidden, floor=_FLOOR, alike=alike
    )


class _KnownLogits:
    """Stands in for a learned scorer. Its features are the logits [images, heads, tags] themselves."""

    def probability(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(logits[:, APPLIES])

    def expectations(self, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return chances_of(logits)


def _chooser(selector: WordSubsets) -> Chooser:
    """Runs the graph of `d2ia tag`, with its default options, on held-out logits."""
    vocabulary, scorer = selector.vocabulary, _KnownLogits()
    count = len(vocabulary)

    def given(logits: tf.Tensor, banned: tf.Tensor) -> tf.Tensor:
        inputs: dict[str, Any] = {"features": logits, "banned": banned[None], "min_score": Request.min_score}
        subsets = answer_graph(scorer, selector, {}, Request(), **inputs)["subsets"]  # type: ignore[arg-type]
        return tf.reduce_any(subsets[..., None] == tf.range(count), axis=(1, 2))

    # Traced here, or TensorFlow would warn of retracing from a process's fifth learning on.
    specs = tf.TensorSpec([None, 2, count]), tf.TensorSpec([count], tf.bool)
    graph = compiled(given, *specs).get_concrete_function()

    def choose(logits: np.ndarray, banned: np.ndarray) -> np.ndarray:
        parts = np.split(logits, range(_CHOSEN_TOGETHER, len(logits), _CHOSEN_TOGETHER))
        chosen = np.concatenate([graph(tf.constant(part, tf.float32), tf.constant(banned)) for part in parts])
        return vocabulary.complete(sparse.csr_array(chosen)).toarray() & ~banned  # A tag implies its parents.

    return choose
