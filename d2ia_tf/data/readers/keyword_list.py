"""Lightroom's exported keyword list: a keyword on each line, indented by one tab for each parent."""

from dataclasses import dataclass, field

from d2ia_tf.data.readers.spreadsheet import from_text
from d2ia_tf.errors import InputError
from d2ia_tf.semantics.names import SEPARATOR, tidy_tag


@dataclass(frozen=True)
class ListedKeyword:
    tag: str  # its whole path
    is_heading: bool  # in [brackets]: it orders the list, and describes no photo
    synonyms: list[str] = field(default_factory=list)  # in {braces} below it


def parse_keyword_list(text: str, source: object) -> list[ListedKeyword]:
    """A list without indents is one of plain words, or of paths."""
    keywords: list[ListedKeyword] = []
    above: list[tuple[int, ListedKeyword]] = []
    for number, line in enumerate(text.splitlines(), 1):
        name = from_text(line.strip())
        if not tidy_tag(name):
            continue
        if "\t" in name:
            raise InputError(f"{source}, line {number}: has several columns; give one tag on each line")
        depth = line[: len(line) - len(line.lstrip())].count("\t")
        while above and above[-1][0] >= depth:
            above.pop()
        if name[0] + name[-1] == "{}":
            if not above:
                raise InputError(
                    f"{source}, line {number}: indent the synonym {name} by a tab, below its keyword"
                )
            above[-1][1].synonyms.append(tidy_tag(name[1:-1]))
            continue
        is_heading = name[0] + name[-1] == "[]"
        parent = above[-1][1].tag + SEPARATOR if above else ""
        keywords.append(ListedKeyword(tidy_tag(parent + (name[1:-1] if is_heading else name)), is_heading))
        above.append((depth, keywords[-1]))
    return keywords
