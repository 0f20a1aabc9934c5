"""`choosing=calibrated`: the draw of best expected F1, by each tag's Platt-scaled score alone.

It knows nothing of subsets, so it is the control that a discriminator has to beat.
"""

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.methods.critic.networks import CalibratedScores, FrozenLogits, worth_and_sizes
from d2ia_tf.research.training.choosing import register_choosing
from d2ia_tf.research.training.run import Run
from d2ia_tf.semantics.metrics import path_scores, ratio

_PENALTY = 3.0  # on a tag's own slope and shift, beside the summed cross-entropy


def fit_calibrated(run: Run, tagger: Tagger) -> CalibratedScores:
    """Fits the lines on each training image's candidates, since no other tag is ever drawn."""
    chooser = CalibratedScores(FrozenLogits.of(run, tagger.scorer), *worth_and_sizes(run))
    count, parts = tagger.selector.candidates_for(run.k), []
    for rows, features in run.dataset.blocks(run.rows):
        logits, (scores, sizes) = chooser.logits(features).numpy(), _truth(run, rows)
        tags = np.argpartition(-logits, count - 1)[:, :count]
        parts.append([tags, *(np.take_along_axis(each, tags, 1) for each in (logits, scores)), sizes])
    tags, logits, scores, sizes = (np.concatenate(each).ravel() for each in zip(*parts, strict=True))
    shares = np.minimum(ratio(scores, np.array(chooser.worth)[tags]), 1)
    lines = _platt_lines(tags, logits, shares, len(chooser.worth))
    chooser.line.assign(lines[0])
    chooser.tag_lines.assign(lines[1:])
    chooser.log_size.assign(np.log(max(sizes.mean(), 1)))
    return chooser


def _truth(run: Run, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each tag scores [images, tags], and the size of what it is scored against [images]."""
    dataset, vocabulary = run.dataset, run.dataset.vocabulary
    if getattr(run.recipe, "aim", "f1") == "f1":
        paths = vocabulary.path_table.of(dataset.labels[rows])
        return path_scores(vocabulary, paths).toarray(), np.diff(paths.indptr)
    assert dataset.people is not None
    known, people = set(vocabulary.tags), [dataset.people[row] or ((),) for row in rows]
    said = (vocabulary.encode(known.intersection(person) for person in each) for each in people)
    sizes = [np.mean([len(person) for person in each]) for each in people]
    return np.stack([each.toarray().mean(axis=0) for each in said]), np.array(sizes)


def _platt_lines(tags: np.ndarray, logits: np.ndarray, shares: np.ndarray, tag_count: int) -> np.ndarray:
    """[1 + tags, 2]: the slope and shift that all tags share, and then each tag's own addition."""
    inputs = np.stack([logits, np.ones(len(logits))] * 2, axis=1).astype(float)
    columns = np.stack([0 * tags, 0 * tags + 1, 2 * tags + 2, 2 * tags + 3], axis=1)
    shape = (len(tags), 2 * tag_count + 2)
    design = sparse.csr_array((inputs.ravel(), columns.ravel(), 4 * np.arange(len(tags) + 1)), shape)
    penalties = np.repeat([1e-3, _PENALTY], [2, 2 * tag_count])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ weights
        value = np.sum(np.logaddexp(0, odds) - shares * odds) + penalties @ weights**2 / 2
        return value, design.T @ (expit(odds) - shares) + penalties * weights

    return optimize.minimize(loss, np.zeros(shape[1]), jac=True, method="L-BFGS-B").x.reshape(-1, 2)


register_choosing("calibrated", fit_calibrated)
