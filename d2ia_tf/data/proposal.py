"""Writes a proposed hierarchy as a CSV file to edit, and keeps the edits when it is run again."""

import csv
import io
import json
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from d2ia_tf.data.readers.spreadsheet import escape_formula, read_table, read_text, unescape_formula
from d2ia_tf.data.readers.tag_files import HIERARCHY_COLUMNS, Relations, read_hierarchy
from d2ia_tf.errors import reading
from d2ia_tf.files import whole_file, write_text
from d2ia_tf.semantics.names import TagSet, path_edges
from d2ia_tf.semantics.wordnet import Proposal

Relation = tuple[str, str, str]  # tag, parent or synonym, other

_COLUMNS = (*HIERARCHY_COLUMNS, "sense", "gloss")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _CsvFile:
    text: str = ",".join(_COLUMNS) + "\n"
    encoding: str = "utf-8-sig"  # Excel needs the byte-order mark to show accents.
    columns: Sequence[str] = _COLUMNS
    delimiter: str = ","


def write_proposal(
    proposal: Proposal, path: Path, *, overwrite: bool = False, readable_as: Collection[Path] | None = None
) -> list[Relation]:
    """Adds rows for the tags that are new since the last run, and returns their relations.

    A tag without a relation gets a row too, so that every sense is shown.
    """
    tags = TagSet(proposal.senses)
    seen_file = path.with_name(f"{path.name}.seen.json")
    file, kept, mentioned, seen = _CsvFile(), Relations(), TagSet(), TagSet()
    if path.exists() and not overwrite:
        table = read_table(path, HIERARCHY_COLUMNS)
        encoding = json.detect_encoding(content := path.read_bytes())
        file = _CsvFile(content.decode(encoding), encoding, table.columns, table.delimiter)
        kept = read_hierarchy(path, tags, allow_unknown=True)
        names = (unescape_formula(row.cells[column]) for row in table.rows for column in ("tag", "other"))
        mentioned = TagSet(tag for name in names for tag in tags.meant_by(name))
        seen = _seen(seen_file, path, tags, was_proposed="gloss" in table.columns)

    own = path_edges(tags)
    graph = _Graph([*own, *kept.parents], kept.synonyms)
    added = [(a, "parent", b) for a, b in own if a not in seen and (a, b) not in kept.parents]
    proposed = [(a, "synonym", b) for a, b in proposal.synonyms] + [
        (a, "parent", b) for a, b in proposal.edges
    ]
    added += [row for row in proposed if not (row[0] in seen and row[2] in seen) and graph.add(*row)]
    others = tags - mentioned - (tag for tag, _, _ in added)
    if seen_file.exists():
        others -= seen
    text = _with_rows(file, proposal, sorted(added) + [(tag, "", "") for tag in others])
    with whole_file(path, readable_as) as draft:
        draft.write_bytes(text.encode(file.encoding))
    write_text(seen_file, json.dumps(list(seen | tags), ensure_ascii=False, indent=0) + "\n", readable_as)
    return added


def _seen(seen_file: Path, path: Path, tags: TagSet, was_proposed: bool) -> TagSet:
    """Returns the tags of earlier runs. The CSV file lacks those whose rows were all deleted."""
    if seen_file.exists():
        with reading(seen_file, "a list of tags"):
            return TagSet(json.loads(read_text(seen_file)))
    if not was_proposed:
        return TagSet()
    _log.warning(
        "%s is missing, so the rows that you deleted from %s are not known, and none is proposed this time.",
        seen_file,
        path.name,
    )
    return tags


def _with_rows(file: _CsvFile, proposal: Proposal, relations: list[Relation]) -> str:
    newline = "\r\n" if "\r\n" in file.text else "\n"
    rows = io.StringIO()
    writer = csv.writer(rows, delimiter=file.delimiter, lineterminator=newline)
    for relation in relations:
        sense = proposal.senses[relation[0]]
        cells = dict(zip(_COLUMNS, (*relation, sense.name, sense.gloss), strict=True))
        writer.writerow(escape_formula(cells.get(column, "")) for column in file.columns)
    is_open = relations and not file.text.endswith(("\n", "\r"))
    return file.text + (newline if is_open else "") + rows.getvalue()


class _Graph:
    """The relations so far. `add` rejects one that repeats or contradicts them."""

    def __init__(self, parents: Iterable[tuple[str, str]], synonyms: Iterable[tuple[str, str]]) -> None:
        self._upward: dict[str, set[str]] = {}
        for child, parent in [*parents, *(pair for a, b in synonyms for pair in ((a, b), (b, a)))]:
            self._upward.setdefault(child, set()).add(parent)

    def add(self, tag: str, relation: str, other: str) -> bool:
        if other in self._implied(tag) or tag in self._implied(other):
            return False
        self._upward.setdefault(tag, set()).add(other)
        if relation == "synonym":
            self._upward.setdefault(other, set()).add(tag)
        return True

    def _implied(self, tag: str) -> set[str]:
        found, layer = {tag}, {tag}
        while layer := {upper for lower in layer for upper in self._upward.get(lower, ())} - found:
            found |= layer
        return found
