"""The value of `--words` and `--exclude`: a file with a tag on each line, or tags separated by commas."""

import os
import re

from d2ia_tf.data.readers.keyword_list import parse_keyword_list
from d2ia_tf.data.readers.spreadsheet import read_text
from d2ia_tf.data.readers.tag_files import Relations
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike
from d2ia_tf.limits import MAX_TAGS
from d2ia_tf.photos.finding import is_file
from d2ia_tf.semantics.names import TagSet, common_spellings, path_edges, tag_key

_FILE_NAME = re.compile(
    r"(?:[.~]*[/\\].*|[^,]*\.(?:txt|csv|tsv|lst|list|text|xlsx?|ods|json))", re.IGNORECASE
)


def read_words(file_or_list: PathLike) -> tuple[list[str], Relations]:
    """The tags as they were spelled, and the parents among them. No tag is added, not even a path's root."""
    given = os.fspath(file_or_list)
    path = os.path.expanduser(given)  # noqa: PTH111 (a word may start with ~)
    if is_file(path) or not isinstance(file_or_list, str) or _FILE_NAME.fullmatch(given):
        listed = parse_keyword_list(read_text(path), given)
        source, words = given, [keyword.tag for keyword in listed if not keyword.is_heading]
    else:
        source, words = "the list of words", given.split(",")
    spellings = common_spellings(words)
    tags = [spellings[tag_key(word)] for word in TagSet(words)]
    if not tags:
        raise InputError(f"{source}: has no word")
    if len(tags) > MAX_TAGS:
        raise InputError(f"{source}: has {len(tags):,} words, and the limit is {MAX_TAGS:,}")
    return tags, Relations(source, path_edges(tags))
