"""Prints tagged images one by one, as a table, JSON Lines or CSV."""

import csv
import json
from collections.abc import Callable, Mapping
from typing import Any, TextIO

from d2ia_tf.data.readers.tag_cells import image_cell, join_tags, tags_cell

Record = Mapping[str, Any]


def record_printer(style: str, subsets: int, stream: TextIO) -> Callable[[Record], None]:
    writer = csv.writer(stream, lineterminator="\n")
    header = [["image", "tags", "scores", *(f"subset_{number + 1}" for number in range(subsets))]]

    def show(record: Record) -> None:
        if style == "jsonl":
            print(json.dumps(record, ensure_ascii=False), file=stream)
        elif style == "csv":
            writer.writerows([*header, _cells(record, subsets)])
            header.clear()
        else:
            print(*map(printable, _lines(record)), sep="\n", file=stream)
        stream.flush()

    return show


def _cells(record: Record, subsets: int) -> list[str]:
    """`image` and `tags` are the columns of a tags file, so corrected output can be trained on."""
    scores = [f"{record['scores'][tag]:.4f}" for tag in record["ensemble"]]
    lists = [scores, *record["subsets"], *[[]] * (subsets - len(record["subsets"]))]
    return [image_cell(str(record["image"])), tags_cell(record["ensemble"]), *map(join_tags, lists)]


def _lines(record: Record) -> list[str]:
    image = record["image"]
    scored = {tag: f"{tag} {score:.2f}" for tag, score in record["scores"].items()}
    union = ", ".join(scored.pop(tag) for tag in record["ensemble"])
    return [
        f"row {image}" if isinstance(image, int) else image,
        *(f"  {number:>3}  {', '.join(subset)}" for number, subset in enumerate(record["subsets"], 1)),
        f"  all  {union or '(no tag)'}",
        *([f" rest  {', '.join(scored.values())}"] if scored else []),
    ]


def printable(line: str) -> str:
    """Keeps a control character in a name from reaching the terminal."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in line)
