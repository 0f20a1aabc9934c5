"""Raters' answers to the counts of the paper's Tables 3 and 4."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from d2ia_tf.research.study.answers import Answers
from d2ia_tf.research.study.comparisons import Study

_NO_VOTE = -1


@dataclass(frozen=True)
class RaterCounts:
    rater: str
    wins: list[int]
    chose_left: int
    agreed_with_f1: int


@dataclass(frozen=True)
class HumanVerdict:
    """Wins, ties and unanswered images add up to the study's questions."""

    wins: list[int]  # by the majority of those who answered
    consistent: list[int]  # of those, the wins that F1 gives to the same model
    consistency: float | None  # percent of the images with a majority; None without any
    sign_test: float | None  # two-sided p of the wins, were both models equally good
    ties: int
    unanswered: int
    partly_answered: int  # by some raters and not all
    raters: list[RaterCounts]


@dataclass(frozen=True)
class Tally:
    """Each list of wins is in the order of the study's models."""

    f1_wins: list[int]
    human: HumanVerdict | None  # None without raters


def tally_study(study: Study, raters: Sequence[Answers] = ()) -> Tally:
    f1_winners = np.array([question.f1_winner for question in study.questions], int)
    return Tally(_wins(f1_winners), _human_verdict(study, raters, f1_winners) if raters else None)


def _human_verdict(study: Study, raters: Sequence[Answers], f1_winners: np.ndarray) -> HumanVerdict:
    votes = np.full((len(raters), len(study.questions)), _NO_VOTE)
    for row, answers in zip(votes, raters, strict=True):
        for index, side in answers.sides.items():
            row[index] = study.questions[index].model_on(side)
    first, second = (votes == 0).sum(axis=0), (votes == 1).sum(axis=0)
    answered = first + second
    majority = np.where(first == second, _NO_VOTE, second > first)
    wins, consistent = _wins(majority), _wins(majority[majority == f1_winners])
    decided = sum(wins)
    return HumanVerdict(
        wins=wins,
        consistent=consistent,
        consistency=100 * sum(consistent) / decided if decided else None,
        sign_test=float(stats.binomtest(wins[0], decided).pvalue) if decided else None,
        ties=int(np.sum((first == second) & (answered > 0))),
        unanswered=int(np.sum(answered == 0)),
        partly_answered=int(np.sum((answered > 0) & (answered < len(raters)))),
        raters=[
            RaterCounts(
                rater=answers.rater,
                wins=_wins(row),
                chose_left=list(answers.sides.values()).count("left"),
                agreed_with_f1=int(np.sum(row == f1_winners)),
            )
            for row, answers in zip(votes, raters, strict=True)
        ],
    )


def _wins(winners: np.ndarray) -> list[int]:
    return [int(np.sum(winners == model)) for model in (0, 1)]
