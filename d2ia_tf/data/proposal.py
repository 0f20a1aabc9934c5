"""A proposed hierarchy as a file for a person to edit."""

import csv

from d2ia_tf.data.readers.spreadsheet import as_text
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.semantics.wordnet import Proposal


def write_proposal(proposal: Proposal, path: PathLike) -> None:
    """A row per relation, and a row with no relation for each other tag, so that every sense is shown."""
    relations = [(child, "parent", parent) for child, parent in proposal.edges]
    relations += [(tag, "synonym", leader) for tag, leader in proposal.synonyms]
    related = {tag for tag, _, _ in relations}
    others = [(tag, "", "") for tag in proposal.senses if tag not in related]
    # Excel needs the byte-order mark to show accents.
    with whole_file(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["tag", "relation", "other", "sense", "gloss"])
        for tag, relation, other in sorted(relations) + others:
            sense = proposal.senses[tag]
            writer.writerow(map(as_text, [tag, relation, other, sense.name, sense.gloss]))
