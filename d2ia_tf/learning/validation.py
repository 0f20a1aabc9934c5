"""Cross-validation: how each tag does on photos that it did not learn from."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats

from d2ia_tf.learning import report
from d2ia_tf.learning.fitting import APPLIES, Evidence, fit
from d2ia_tf.learning.labels import Targets
from d2ia_tf.learning.report import TagAccount, ValidationReport

# Starting logits from which a tag's word counts as evidence, and as enough alone. Most have about -4.
_SEEN, _CLEARLY_SEEN = -2.0, -1.0
_FEWEST_TO_TEST = 3
_FOLDS = 5
_BURST_COSINE = 0.96
_FEWEST_GROUPS = 2 * _FOLDS
_FEWEST_TO_TRUST = 5
_TRUSTED_PRECISION, _TRUSTED_RECALL = 0.7, 0.5
# How far above chance a tag's examples must rank: in area under the ROC curve, and in its standard errors.
_NEEDED_LEADS, _LEAST_ERRORS = (0.15, 0.45), 2.0

# From logits [photos, heads, tags] and bans [tags] to the tags that `d2ia tag` gives, bool [photos, tags].
Chooser = Callable[[np.ndarray, np.ndarray], np.ndarray]


def group_photos(summaries: np.ndarray, names: Sequence[object]) -> np.ndarray:
    """A number for each photo, shared by those of one group name and by a run of near-copies.

    They are held out together, or any tag of a burst would seem to be predicted by its twins.
    """
    if not len(summaries):
        return np.zeros(0, int)
    unit = summaries / np.maximum(np.linalg.norm(summaries, axis=1, keepdims=True), 1e-12)
    runs = np.cumsum([0, *((unit[1:] * unit[:-1]).sum(axis=1) < _BURST_COSINE)])
    if runs[-1] + 1 < _FEWEST_GROUPS:  # All look alike, so likeness marks no burst.
        runs = np.arange(len(summaries))
    numbers: dict[object, int] = {}
    keys = (("name", name) if name else ("run", run) for name, run in zip(names, runs, strict=False))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def cross_validate(
    evidence: Evidence, targets: Targets, groups: np.ndarray, tags: Sequence[str], choose: Chooser
) -> ValidationReport:
    """Leaves out the tags that the pixels do not predict, and those that are wrong whenever given."""
    logits, known = _held_out_logits(evidence, targets, groups), targets.known
    true, false = targets.applies, known & ~targets.applies
    independent = np.array([len(np.unique(groups[column])) for column in true.T], int)
    is_tested = independent >= _FEWEST_TO_TEST
    is_blind = np.zeros(len(tags), bool)
    for tag in np.flatnonzero(is_tested & ((~true).sum(axis=0) >= _FEWEST_TO_TEST)):
        start, examples = evidence.starts[:, APPLIES, tag], true[:, tag]
        # Most photos that show the tag may lack the keyword, so only rejections can outweigh a clear word.
        if np.median(start[examples]) > _CLEARLY_SEEN and targets.rejected[:, tag].sum() < examples.sum():
            continue
        columns = logits[:, APPLIES, tag], start, examples, false[:, tag]
        is_blind[tag] = not _is_predicted(*columns, independent[tag])

    # A tag that is left out makes room for others, so its photos are tagged again.
    given, left_out = np.zeros_like(true), is_blind.copy()
    rows = np.flatnonzero(known.any(axis=1) & is_tested.any())
    while len(rows):
        given[rows] = choose(logits[rows], left_out)
        always_wrong = is_tested & (given & false).any(axis=0) & ~(given & true).any(axis=0)
        left_out |= always_wrong
        rows = np.flatnonzero(given[:, always_wrong].any(axis=1))

    def account_of(tag: int) -> TagAccount:
        name, examples = tags[tag], int(true[:, tag].sum())
        if is_blind[tag]:
            return TagAccount(name, examples, None, None, report.LEFT_OUT)
        if left_out[tag]:
            return TagAccount(name, examples, 0.0, 0.0, report.LEFT_OUT)
        return _measured(name, given[:, tag], true[:, tag], false[:, tag], independent[tag])

    return ValidationReport.of(int(known.any(axis=1).sum()), list(map(account_of, range(len(tags)))))


def _held_out_logits(evidence: Evidence, targets: Targets, groups: np.ndarray) -> np.ndarray:
    # RandomState, because NumPy promises its stream for good.
    folds = (np.random.RandomState(0).permutation(groups.max(initial=0) + 1) % _FOLDS)[groups]
    logits = evidence.starts.copy()
    for fold in np.unique(folds):
        held_out = np.flatnonzero(folds == fold)
        logits[held_out] = fit(evidence, targets, np.flatnonzero(folds != fold)).logits(evidence, held_out)
    return logits


def _measured(name: str, given: np.ndarray, true: np.ndarray, false: np.ndarray, groups: int) -> TagAccount:
    """`groups` is the number of its examples, where near-copies count as one."""
    examples = int(true.sum())
    if not examples:
        return TagAccount(name, 0, None, None, report.WORD_ONLY)
    if groups < _FEWEST_TO_TEST:
        return TagAccount(name, examples, None, None, report.UNTESTED)
    recall = round(float(given[true].mean()), 4)
    if false.sum() < _FEWEST_TO_TEST:
        return TagAccount(name, examples, None, recall, report.CHECK)
    judged = given & (true | false)
    precision = round(float(true[judged].mean()), 4) if judged.any() else None
    is_good = (precision or 0) >= _TRUSTED_PRECISION and recall >= _TRUSTED_RECALL
    verdict = report.TRUSTED if is_good and groups >= _FEWEST_TO_TRUST else report.CHECK
    return TagAccount(name, examples, precision, recall, verdict)


def _is_predicted(
    logits: np.ndarray, start: np.ndarray, true: np.ndarray, false: np.ndarray, groups: int
) -> bool:
    errors = _LEAST_ERRORS * np.sqrt(true.sum() / groups)  # a burst is one piece of evidence
    # Rejected suggestions are the hardest counter-examples, so standing out from all other photos is enough.
    if any(_ranks_above(logits[true], logits[others], errors) for others in (false, ~true)):
        return True
    # No margin of error is asked of a word that scores its examples highly: a few photos could never give
    # it. Nor is a lead asked where most photos are examples, as in a folder of dogs.
    is_seen = np.median(start[true]) > _SEEN
    return is_seen and (true.sum() > false.sum() or _ranks_above(start[true], start[~true], errors=0))


def _ranks_above(examples: np.ndarray, others: np.ndarray, errors: float) -> bool:
    """Mann and Whitney's test."""
    if not (pairs := len(examples) * len(others)):
        return False
    ranks = stats.rankdata(np.concatenate([examples, others]))[: len(examples)]
    area = (ranks.sum() - len(examples) * (len(examples) + 1) / 2) / pairs
    error = np.sqrt((len(examples) + len(others) + 1) / (12 * pairs))
    return bool(area - 0.5 >= np.clip(errors * error, *_NEEDED_LEADS))
