"""Scores the WordNet proposal against hand-built hierarchies, as a Markdown table.

python scripts/score_hierarchy.py --tags=tags.csv --hierarchy=hierarchy.csv espgame_Theta_and_SP.mat ...
"""

import argparse
import sys
from collections.abc import Iterator

from d2ia_tf.data.authors.dia_assets import load_dia_assets
from d2ia_tf.data.readers.spreadsheet import read_rows
from d2ia_tf.errors import InputError
from d2ia_tf.semantics.names import clean_tag
from d2ia_tf.semantics.vocabulary import Vocabulary
from d2ia_tf.semantics.wordnet import propose_hierarchy

ImageTags = list[list[str]]


def read_spreadsheets(tags_csv: str, hierarchy_csv: str) -> tuple[Vocabulary, ImageTags]:
    """The hierarchy, and the tags of the training rows."""
    rows = [row.cells for row in read_rows(tags_csv, ["tags"])]
    image_tags = [list(filter(None, map(clean_tag, row["tags"].split(";")))) for row in rows]
    relations: dict[str, list[tuple[str, str]]] = {"parent": [], "synonym": [], "": []}
    for row in read_rows(hierarchy_csv, ["tag", "relation", "other"]):
        tag, relation, other = (clean_tag(row.cells[name]) for name in ("tag", "relation", "other"))
        relations[relation].append((tag, other))
    names = sorted({tag for tags in image_tags for tag in tags})
    training = [
        tags for tags, row in zip(image_tags, rows, strict=True) if row.get("split", "train") == "train"
    ]
    return Vocabulary.from_hierarchy(names, relations["parent"], relations["synonym"]), training


def ancestor_pairs(vocabulary: Vocabulary) -> set[tuple[int, int]]:
    return {(tag, upper) for tag, ancestors in enumerate(vocabulary.ancestors) for upper in ancestors}


def conflict_pairs(vocabulary: Vocabulary) -> set[tuple[int, int]]:
    return {
        (first, second)
        for first, second in zip(*vocabulary.conflicts.nonzero(), strict=True)
        if first < second
    }


def without_ancestors(truth: Vocabulary, image_tags: ImageTags) -> ImageTags:
    """Labels that were completed with the true hierarchy give part of it away; this takes them back out."""
    above = {
        tag: {truth.tags[upper] for upper in ancestors}
        for tag, ancestors in zip(truth.tags, truth.ancestors, strict=True)
    }
    return [[tag for tag in tags if not any(tag in above[other] for other in tags)] for tags in image_tags]


def score(truth: Vocabulary, image_tags: ImageTags) -> Iterator[str]:
    # Each tag also stands alone once, so that the proposal covers the whole vocabulary.
    proposal = propose_hierarchy(image_tags + [[tag] for tag in truth.tags])
    proposed = Vocabulary.from_hierarchy(truth.tags, proposal.edges, proposal.synonyms)
    for pairs in (ancestor_pairs, conflict_pairs):
        ours, theirs = pairs(proposed), pairs(truth)
        for total in (len(ours), len(theirs)):
            yield f"{100 * len(ours & theirs) / max(total, 1):.1f} ({len(ours & theirs)}/{total})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assets", nargs="*", help="the authors' *_Theta_and_SP.mat files")
    parser.add_argument("--tags", help="a tags CSV, to go with --hierarchy")
    parser.add_argument("--hierarchy", help="a hand-built hierarchy CSV over those tags")
    arguments = parser.parse_args()
    if bool(arguments.tags) != bool(arguments.hierarchy) or not (arguments.tags or arguments.assets):
        parser.error("give .mat files, or both --tags and --hierarchy")
    cases: list[tuple[str, str, Vocabulary, ImageTags]] = []
    if arguments.tags:
        truth, image_tags = read_spreadsheets(arguments.tags, arguments.hierarchy)
        cases += [("CSV", "as given", truth, image_tags), ("CSV", "none", truth, [])]
    for assets in map(load_dia_assets, arguments.assets):
        truth, completed = assets.vocabulary, assets.vocabulary.decode(assets.train_labels)
        cases += [
            (assets.name, "completed", truth, completed),
            (assets.name, "ancestors removed", truth, without_ancestors(truth, completed)),
            (assets.name, "none", truth, []),
        ]
    print(
        "| Hierarchy | Labels | Ancestor precision | Ancestor recall | Conflict precision | Conflict recall |"
    )
    print("|---" * 6 + "|")
    for name, labels, truth, image_tags in cases:
        print("|", " | ".join([name, labels, *score(truth, image_tags)]), "|")


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
