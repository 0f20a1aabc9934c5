"""Reads `--words` and `--exclude`: a file with a tag on each line, or tags separated by commas."""

import os
import re
from collections.abc import Iterable

from d2ia_tf.data.readers.keyword_list import parse_keyword_list
from d2ia_tf.data.readers.spreadsheet import read_text
from d2ia_tf.data.readers.tag_files import Relations
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.limits import MAX_TAGS
from d2ia_tf.photos.kinds import is_file
from d2ia_tf.semantics.names import TagSet, common_spellings, path_edges, tag_key

_FILE_NAME = re.compile(
    r"(?:[.~]*[/\\].*|[^,]*\.(?:txt|csv|tsv|lst|list|text|xlsx?|ods|json))", re.IGNORECASE
)


def read_words(file_or_list: PathLike) -> tuple[list[str], Relations]:
    """Returns the tags as they were spelled, and the parents among them. A path's parents are not added."""
    given = os.fspath(file_or_list)
    path = os.path.expanduser(given)  # noqa: PTH111 (a word may start with ~)
    if is_file(path) or not isinstance(file_or_list, str) or _FILE_NAME.fullmatch(given):
        source, text = given, read_text(path)
        refuse_far_too_many(text.split("\n"), source)
        words = [keyword.tag for keyword in parse_keyword_list(text, source) if not keyword.is_heading]
    else:
        source, words = "the list of words", re.split("[,，、،]", given)
        refuse_far_too_many(words, source)
    spellings = common_spellings(words)
    tags = [spellings[tag_key(word)] for word in TagSet(words)]
    if not tags:
        raise InputError(f"{source}: has no word")
    if len(tags) > MAX_TAGS:
        raise InputError(f"{source}: has {len(tags):,} words, and the limit is {MAX_TAGS:,}")
    return tags, Relations(source, path_edges(tags))


def refuse_far_too_many(entries: Iterable[str], source: str) -> None:
    """A quick count before parsing. It leaves room for headings, synonyms and other spellings."""
    if (count := len(set(entries) - {""})) > 5 * MAX_TAGS:
        raise InputError(f"{source}: has {count:,} words, and the limit is {MAX_TAGS:,}")
