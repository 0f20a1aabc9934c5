"""Cross-validation: how each tag does on photos that it did not learn from."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from d2ia_tf.learning import report
from d2ia_tf.learning.fitting import APPLIES, Evidence, fit
from d2ia_tf.learning.labels import Truth
from d2ia_tf.learning.report import TagAccount, ValidationReport

_FOLDS = 5
_BURST_COSINE = 0.96
_FEWEST_GROUPS = 2 * _FOLDS
_FEWEST_TO_TEST = 3
_FEWEST_TO_TRUST = 5
_TRUSTED_PRECISION, _TRUSTED_RECALL = 0.7, 0.5
# How far above chance a tag's examples must rank: in area under the ROC curve, and in its standard errors.
_NEEDED_LEADS, _LEAST_ERRORS = (0.15, 0.45), 2.0
_SEEN = -2.0  # a word's logit; most words have about -4 on most photos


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
    evidence: Evidence, truth: Truth, groups: np.ndarray, tags: Sequence[str]
) -> ValidationReport:
    tested = np.flatnonzero(truth.applies.any(axis=0))
    # RandomState, because NumPy promises its stream for good.
    folds = (np.random.RandomState(0).permutation(groups.max(initial=0) + 1) % _FOLDS)[groups]
    logits = evidence.starts[:, APPLIES, tested].astype(np.float32)
    for fold in np.unique(folds) if groups.any() else ():
        held_out = np.flatnonzero(folds == fold)
        weights = fit(evidence, truth, np.flatnonzero(folds != fold), both_heads=False)
        logits[held_out] = weights.applies(evidence, held_out, tested)
    rows = {tag: TagAccount(name, 0, None, None, report.WORD_ONLY) for tag, name in enumerate(tags)}
    for tag, held_out_logits in zip(tested.tolist(), logits.T, strict=True):
        columns = evidence.starts[:, APPLIES, tag], truth.applies[:, tag], truth.known[:, tag]
        rows[tag] = _judge(tags[tag], held_out_logits, *columns, groups)
    order = sorted(rows.values(), key=lambda row: (report.VERDICTS.index(row.verdict), -row.examples))
    return ValidationReport(int(truth.known.any(axis=1).sum()), order)


def _judge(
    name: str,
    logits: np.ndarray,
    start: np.ndarray,
    applies: np.ndarray,
    known: np.ndarray,
    groups: np.ndarray,
) -> TagAccount:
    lacks, examples = known & ~applies, int(applies.sum())
    independent = len(np.unique(groups[applies]))
    if min(independent, (~applies).sum()) < _FEWEST_TO_TEST:
        return TagAccount(name, examples, None, None, report.UNTESTED)
    # Rejected suggestions are the hardest counter-examples, so standing out from all other photos is enough.
    errors = _LEAST_ERRORS * np.sqrt(examples / independent)  # a burst is one piece of evidence
    stands_out = any(_ranks_above(logits[applies], logits[others], errors) for others in (lacks, ~applies))
    # A word that sees its examples needs less proof: a few photos give little, and a folder of dogs none.
    word_sees = np.median(start[applies]) > _SEEN and (
        examples > lacks.sum() or _ranks_above(start[applies], start[~applies], errors=0)
    )
    if not (stands_out or word_sees):
        verdict = report.LEFT_OUT
    elif lacks.sum() < _FEWEST_TO_TEST:
        return TagAccount(name, examples, None, None, report.UNTESTED)
    else:
        verdict = report.CHECK
    shown = known & (logits >= 0)
    precision = round(float(applies[shown].mean()), 3) if shown.any() else None
    recall = round(float(shown[applies].mean()), 3)
    is_good = (precision or 0) >= _TRUSTED_PRECISION and recall >= _TRUSTED_RECALL
    if verdict == report.CHECK and is_good and independent >= _FEWEST_TO_TRUST:
        verdict = report.TRUSTED
    return TagAccount(name, examples, precision, recall, verdict)


def _ranks_above(examples: np.ndarray, others: np.ndarray, errors: float) -> bool:
    """Mann and Whitney's test."""
    if not (pairs := len(examples) * len(others)):
        return False
    ranks = stats.rankdata(np.concatenate([examples, others]))[: len(examples)]
    area = (ranks.sum() - len(examples) * (len(examples) + 1) / 2) / pairs
    error = np.sqrt((len(examples) + len(others) + 1) / (12 * pairs))
    return bool(area - 0.5 >= np.clip(errors * error, *_NEEDED_LEADS))
