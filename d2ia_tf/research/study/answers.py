"""Reading the files that raters download from a study's page."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from d2ia_tf.data.readers.spreadsheet import read_text
from d2ia_tf.errors import InputError, check_format, reading
from d2ia_tf.files import PathLike
from d2ia_tf.research.study.comparisons import SIDES, Study
from d2ia_tf.semantics.names import clean_tag

FORMAT = 1
KIND = "d2ia study answers"


@dataclass(frozen=True)
class Answers:
    rater: str
    sides: dict[int, str]  # by the question's index from 0; a skipped question is absent


def read_answers(paths: Iterable[PathLike], study: Study) -> list[Answers]:
    """One file per rater. Of two files with one name, only the user knows which should count."""
    sources: dict[str, PathLike] = {}
    raters = []
    for path in paths:
        answers = _read_file(path, study)
        name = clean_tag(answers.rater)
        if name in sources:
            raise InputError(
                f"{path}: the rater {answers.rater!r} has already answered in {sources[name]}; "
                "give one file for each rater"
            )
        sources[name] = path
        raters.append(answers)
    return raters


def _read_file(path: PathLike, study: Study) -> Answers:
    with reading(path, "a rater's answers in JSON"):
        stored = json.loads(read_text(path))
    if not isinstance(stored, dict) or stored.get("kind") != KIND or not _is_whole(stored.get("format")):
        raise InputError(f"{path}: is not an answers file; raters download theirs from the study's page")
    check_format(path, stored["format"], FORMAT)
    if stored.get("study") != study.id:
        raise InputError(f"{path}: answers another study ({stored.get('study')}); this one is {study.id}")
    rater, answers = stored.get("rater"), stored.get("answers")
    if not isinstance(rater, str) or not rater.strip():
        raise InputError(f'{path}: "rater" must be a name, not {rater!r}')
    if not isinstance(answers, list):
        raise InputError(f'{path}: "answers" must be a list')
    return Answers(" ".join(rater.split()), _sides(path, answers, len(study.questions)))


def _sides(path: PathLike, answers: list[Any], count: int) -> dict[int, str]:
    sides = {}
    for number, answer in enumerate(answers, 1):
        place = f"{path}, answer {number}"
        if not isinstance(answer, dict):
            raise InputError(f'{place}: must hold a "question" and a "choice"')
        question: Any = answer.get("question")
        if not _is_whole(question) or not 1 <= question <= count:
            raise InputError(
                f'{place}: "question" must be a whole number from 1 to {count}, not {question!r}'
            )
        if answer.get("choice") not in SIDES:
            raise InputError(f'{place}: "choice" must be "left" or "right", not {answer.get("choice")!r}')
        if question - 1 in sides:
            raise InputError(f"{place}: question {question} is answered twice")
        sides[question - 1] = answer["choice"]
    return sides


def _is_whole(value: object) -> bool:
    return type(value) is int  # not a bool
