"""Reads a list with one keyword on each line. As in Lightroom's export, each leading tab is a parent."""

import logging
import re
from collections import Counter
from dataclasses import dataclass, field

from d2ia_tf.data.readers.spreadsheet import is_missing_value, unescape_formula
from d2ia_tf.errors import InputError
from d2ia_tf.semantics.names import (
    SEPARATOR,
    TagSet,
    clean_tag,
    leaf_of,
    lineage,
    names_in,
    tag_key,
    tidy_tag,
)

Pairs = list[tuple[str, str]]

_HEADERS = ("tag", "tags", "word", "words", "keyword", "keywords")
_NOT_TAGS = ("# ", "```", "sep=")  # a comment, a pasted code fence, and Excel's note of its delimiter
_EMPTY_CELLS = ",;\t "
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListedKeyword:
    tag: str  # its whole path
    is_heading: bool  # in [brackets]: it orders the list, and describes no photo
    synonyms: list[str] = field(default_factory=list)  # in {braces} below it


def parse_keyword_list(text: str, source: object) -> list[ListedKeyword]:
    """Returns the keywords in order. Without indents, each line is a word or a whole path."""
    keywords: list[ListedKeyword] = []
    above: list[tuple[int, ListedKeyword]] = []
    for place, depth, name in _lines(text, source):
        while above and above[-1][0] >= depth:
            above.pop()
        if name[0] + name[-1] == "{}" and "{" not in name[1:]:
            if not above:
                raise InputError(f"{place}: indent the synonym {name} by a tab, below its keyword")
            above[-1][1].synonyms.append(tidy_tag(name[1:-1]))
            continue
        parent = above[-1][1].tag + SEPARATOR if above else ""
        is_heading = name[0] + name[-1] == "[]" and SEPARATOR not in name
        keywords.append(ListedKeyword(tidy_tag(parent + (name[1:-1] if is_heading else name)), is_heading))
        above.append((depth, keywords[-1]))
    return keywords


def keyword_list_relations(keywords: list[ListedKeyword], known: TagSet | None) -> tuple[Pairs, Pairs]:
    """Returns the (child, parent) and synonym pairs among the `known` tags, by default the list's own."""
    headings = TagSet(keyword.tag for keyword in keywords if keyword.is_heading)
    paths = TagSet(upper for keyword in keywords for upper in lineage(keyword.tag))
    synonyms = TagSet(name for keyword in keywords for name in keyword.synonyms)
    known = (paths - headings) | synonyms if known is None else known
    uses = Counter(tag_key(leaf_of(path)) for path in paths)

    def tags_for(path: str) -> list[str]:
        """The known tags that mean `path`: with or without its headings, or its last name if unique."""
        exported = SEPARATOR.join(leaf_of(upper) for upper in lineage(path) if upper not in headings)
        forms = [path, *([] if path in headings else [exported])]
        forms += names_in(path)[-1:] if uses[tag_key(leaf_of(path))] == 1 else []
        return [known.spelling(form) for form in TagSet(forms) if form in known]

    found = {tag_key(path): tags_for(path) for path in paths}
    parents, same = [], []
    for path in paths:
        tags = found[tag_key(path)]
        uppers = [found[tag_key(upper)][0] for upper in lineage(path)[:-1] if found[tag_key(upper)]]
        parents += [(tag, upper) for tag in tags for upper in uppers[-1:]]
        same += [(tag, tags[0]) for tag in tags[1:]]
    # A synonym of two keywords would make them one.
    uses.update(tag_key(name) for keyword in keywords for name in keyword.synonyms)
    for keyword in keywords:
        names = [
            known.spelling(name) for name in keyword.synonyms if name in known and uses[tag_key(name)] == 1
        ]
        same += [(name, tag) for name in names for tag in found.get(tag_key(keyword.tag), [])[:1]]
    return parents, same


def _lines(text: str, source: object) -> list[tuple[str, int, str]]:
    """Returns (place, depth, name) for each keyword. A spreadsheet may have saved them as one column."""
    lines, listing, spaced = [], [], []
    for number, line in _below_header(text.split("\n")):
        place, name = f"{source}, line {number}", line.strip().rstrip(_EMPTY_CELLS)
        if is_quoted := _QUOTED.fullmatch(name):
            name = name[1:-1].replace('""', '"').strip()
        elif name.startswith('"') and name.count('"') % 2:
            raise InputError(f"{place}: a tag runs over several lines; is a closing quote missing?")
        if not tidy_tag(name) or name.startswith(_NOT_TAGS) or (name[0] == "#" and is_missing_value(name)):
            continue
        if "\t" in name or name.startswith((",", ";")):
            raise InputError(f"{place}: has several columns; give one tag on each line")
        if not is_quoted and ("," in name or ";" in name):
            listing.append((place, name))
        indent = line[: len(line) - len(line.lstrip())]
        spaced.append(indent.count(" ") > 1 and "\t" not in indent)
        lines.append((place, indent.count("\t"), unescape_formula(tidy_tag(name))))
    if any(spaced) and not spaced[0]:
        place = lines[spaced.index(True)][0]
        raise InputError(f"{place}: is indented by spaces; use a tab for each parent, or no indent")
    for place, name in listing[:1]:
        if 2 * len(listing) > len(lines):
            raise InputError(f"{place}: give one tag on each line; if {name!r} is one, put it in quotes")
        _log.warning("%s: %r is read as one tag.", place, name)
    return lines


def _below_header(lines: list[str]) -> list[tuple[int, str]]:
    """Returns the numbered lines below the header, if any. A title and a blank line may precede it."""
    cells = [clean_tag(line).strip(_EMPTY_CELLS + '"') for line in lines]
    filled = [at for at, cell in enumerate(cells) if cell and not cell.startswith(_NOT_TAGS)]
    candidates = filled[:1] + [at for at in filled[1:2] if not cells[at - 1]]
    is_tree = any(line.startswith("\t") and line.strip() for line in lines)
    start = next((at + 1 for at in candidates if cells[at] in _HEADERS and not is_tree), 0)
    return list(enumerate(lines, 1))[start:]
