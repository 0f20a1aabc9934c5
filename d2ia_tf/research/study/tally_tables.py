"""A study's tally in the layout of the paper's Tables 3 and 4."""

import dataclasses
import json
from collections.abc import Sequence

from d2ia_tf.research.reports.fields import ABSENT
from d2ia_tf.research.reports.findings import counted
from d2ia_tf.research.reports.table_formats import Column, Section, Table, as_latex, as_markdown, as_text
from d2ia_tf.research.study.comparisons import MIN_F1, MIN_GAP, Study
from d2ia_tf.research.study.tally import HumanVerdict, Tally

_JSON_FORMAT = 1
_WRITERS = {"table": as_text, "markdown": as_markdown, "latex": as_latex}


def format_tally(study: Study, tally: Tally, form: str = "table") -> str:
    """`form` is table, markdown, latex or json."""
    if form != "json":
        return "\n\n".join(map(_WRITERS[form], study_tables(study, tally)))
    about = dataclasses.asdict(study) | {"questions": len(study.questions)}
    return json.dumps(
        {"format": _JSON_FORMAT, "study": study.id} | about | dataclasses.asdict(tally), indent=1
    )


def study_tables(study: Study, tally: Tally) -> list[Table]:
    title = f"Subject study on {study.dataset}, {counted(study.k, 'tag')}"
    wins = [Column(f"{model} wins") for model in study.models]
    columns = [Column("Judge"), *wins, Column("Total")]
    f1_row = ["semantic F1", *_with_total(tally.f1_wins)]
    human = tally.human
    if human is None:
        notes = [_filter_note(study), "There are no raters' answers here, so this is F1's verdict alone."]
        return [Table(title, columns, [Section("", [f1_row])], notes)]
    rows = [
        ["human majority", *_with_total(human.wins)],
        f1_row,
        ["consistency", *map(str, human.consistent), _percent(sum(human.consistent), sum(human.wins))],
    ]
    rater_rows = [
        [
            counts.rater,
            *_with_total(counts.wins),
            _percent(counts.chose_left, sum(counts.wins)),
            _percent(counts.agreed_with_f1, sum(counts.wins)),
        ]
        for counts in human.raters
    ]
    rater_columns = [Column("Rater"), *wins, *map(Column, ("Answered", "Chose left", "Agrees with F1"))]
    return [
        Table(title, columns, [Section("", rows)], [_filter_note(study), *_vote_notes(human)]),
        Table(f"{title}: each rater", rater_columns, [Section("", rater_rows)]),
    ]


def _with_total(wins: Sequence[int]) -> list[str]:
    return [*map(str, wins), str(sum(wins))]


def _percent(part: int, whole: int) -> str:
    return f"{part / whole:.2%}" if whole else ABSENT


def _filter_note(study: Study) -> str:
    note = (
        f"{study.passed:,} of {study.images:,} images pass the filter: both ensembles' F1 is above {MIN_F1}, "
        f"and they differ by more than {MIN_GAP}."
    )
    asked = len(study.questions)
    return note if asked == study.passed else f"{note} The study holds a random {asked:,} of them."


def _vote_notes(human: HumanVerdict) -> list[str]:
    notes = [
        f"Raters: {len(human.raters)}. Images left out of the human rows: {human.ties} tied, "
        f"{human.unanswered} unanswered. Images that only some raters answered: {human.partly_answered}.",
        "Consistency counts the images where the majority and F1 choose the same model.",
    ]
    if human.sign_test is not None:
        notes.append(f"Two-sided sign test of the majority's wins: p = {human.sign_test:.2g}.")
    return notes
