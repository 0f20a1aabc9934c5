"""What a person changed in a sidecar's lists since our last write.

A manager rewrites only its own lists, from a catalogue that may be older than the file. So a keyword that a
list lacks was deleted only if that list shows that its manager knew the keyword. In doubt a keyword is kept.
docs/photos.md states the rules.
"""

from d2ia_tf.photos.keyword_lists import (
    DIGIKAM,
    FLAT,
    LIGHTROOM,
    TREES,
    KeywordLists,
    in_branch,
    is_own,
    is_suggestion,
    outside_branch,
    suggestions_among,
)
from d2ia_tf.photos.sidecar_record import OURS, SidecarRecord
from d2ia_tf.photos.xmp import Field
from d2ia_tf.semantics.names import TagSet, is_path, leaf_of, names_in


class _Tree:
    """One list of paths, beside what we left in it."""

    def __init__(self, field: Field, tags: TagSet, record: SidecarRecord) -> None:
        self.field, self.tags, self.before, self._record = field, tags, record.held_by(field), record
        traces = [record.trace(tag) for tag in tags]
        old = [trace for trace in traces if is_suggestion(trace.tag) and trace.tag not in record.written]
        # A suggestion that we have taken out shows an old catalogue. Format 2 did not note all of those.
        self._outdated = [trace.removed or 1 for trace in old if trace.removed or not record.format]
        newest = max((trace.first for trace in traces if trace.origin == OURS), default=0)
        self.seen = min([newest, *(write - 1 for write in self._outdated)])  # the last write that it knows

    def knew(self, tag: str) -> bool:
        """Whether its manager had `tag`, or the suggestion that became it, so that a person took it out."""
        trace, (suggestion,) = self._record.trace(tag), in_branch([tag])
        offered = self._record.trace(suggestion)
        if trace.origin == OURS and not is_suggestion(tag) and suggestion in self.tags:
            return False
        was_shown = trace.origin == OURS and offered.removed == trace.added and 0 < offered.added <= self.seen
        is_moved = leaf_of(tag) in TagSet(map(leaf_of, outside_branch(self.tags - self._record.written)))
        return max(trace.added, 1) <= self.seen or was_shown or (is_moved and trace.origin == OURS)

    def is_echo(self, tag: str) -> bool:
        """Whether `tag`, which was taken out, is back only because the catalogue is older than that."""
        record, trace = self._record, self._record.trace(tag)
        if is_suggestion(tag):
            return bool(trace.removed or not record.format)
        unseen = [one.added for one in map(record.trace, self.before - self.tags) if one.origin == OURS]
        is_old = any(self.seen < write <= trace.removed for write in (*unseen, *self._outdated))
        return self.seen < trace.removed and (trace.origin == OURS or is_old)


class Changes:
    """`deleted` and `added` are the person's acts, in whichever list. Both hold whole paths."""

    def __init__(self, lists: KeywordLists, record: SidecarRecord) -> None:
        self._lists, self._record = lists, record
        fields = [field for field in TREES if field in lists.fields or field.name in record.lists]
        if FLAT in lists.fields and LIGHTROOM not in lists.fields and LIGHTROOM in fields:
            fields.remove(LIGHTROOM)  # A program that knows only the flat list has dropped it.
        self._trees = [_Tree(field, lists.trees[field], record) for field in fields]
        # The managers that write this list also make the flat one from it.
        self._flat_is_own = all(tree.tags == tree.before for tree in self._trees if tree.field == LIGHTROOM)
        self.deleted = TagSet(filter(self._is_deleted, record.written))
        new = (tag for tree in self._trees for tag in tree.tags - record.written if not tree.is_echo(tag))
        self.added = TagSet(new) | self._added_to_flat()

    def _is_deleted(self, tag: str) -> bool:
        lists, trace = self._lists, self._record.trace(tag)
        if self._left_flat(tag):
            return True
        lost = [tree for tree in self._trees if tag in tree.before and tag not in tree.tags]
        if self._is_in_flat_alone(tag):
            lost = [tree for tree in lost if tree.field != LIGHTROOM]
        if any(tree.knew(tag) for tree in lost):
            return True
        if trace.origin == OURS:
            return False
        if not any(tag in tree.tags for tree in self._trees):
            in_flat = lists.holds(FLAT, tag) if LIGHTROOM not in lists.fields else self._is_in_flat_alone(tag)
            return not in_flat
        # Without our copies, it would now be in no list.
        return TagSet(trace.origin.split("+")) <= TagSet(tree.field.name for tree in lost)

    def _is_in_flat_alone(self, tag: str) -> bool:
        """Adobe's programs may keep a keyword without parents in the flat list only."""
        paths = self._lists.trees[LIGHTROOM]
        is_a_level = tag in TagSet(name for path in paths if is_path(path) for name in names_in(path))
        return tag in self._lists.flat and not is_a_level

    def _left_flat(self, tag: str) -> bool:
        """Whether a program that edits only the flat list took it out."""
        record = self._record
        was_there = leaf_of(tag) in record.flat if is_suggestion(tag) else tag in record.held_by(FLAT)
        is_watched = FLAT in self._lists.fields and FLAT.name in record.lists and self._flat_is_own
        if not (is_watched and was_there and tag in record.held_by(LIGHTROOM)):
            return False
        return (is_own(tag) or is_suggestion(tag)) and not self._lists.holds(FLAT, tag)

    def _added_to_flat(self) -> TagSet:
        lists, record = self._lists, self._record
        in_trees = (tag for tree in self._trees for tag in tree.tags)
        names = lists.tags(record.written) - in_trees - record.written - record.unsure
        # A manager copies all the suggestions there, and a person types some.
        shown = TagSet(map(leaf_of, suggestions_among(record.written))) - record.flat
        shown -= (name for tag in outside_branch(record.written) for name in names_in(tag))
        typed = lists.flat & shown if self._flat_is_own and not shown <= lists.flat else TagSet()
        return outside_branch(names) | (typed - record.unsure)


def origin_of(tag: str, lists: KeywordLists) -> str:
    """The lists that a keyword came in through. Where the two main ones have it, the others only follow."""
    holders = [field.name for field in TREES if tag in lists.trees[field]]
    return "+".join([name for name in holders if name in (LIGHTROOM.name, DIGIKAM.name)] or holders)
