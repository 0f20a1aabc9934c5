"""One change to one sidecar, from reading it to its new content."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from d2ia_tf.errors import InputError
from d2ia_tf.photos.keyword_lists import (
    FLAT,
    LIGHTROOM,
    LISTS,
    TREES,
    KeywordLists,
    in_branch,
    is_own,
    is_suggestion,
    outside_branch,
    suggestions_among,
)
from d2ia_tf.photos.layers import Layers
from d2ia_tf.photos.merging import origin_of
from d2ia_tf.photos.metadata import OUR_PREFIX, read_properties, read_values
from d2ia_tf.photos.orientation import ORIENTATION_KEY
from d2ia_tf.photos.sidecar_record import OURS, THEIRS, WHOLE_FILE, SidecarRecord, Trace
from d2ia_tf.photos.xmp import Field, Packet
from d2ia_tf.semantics.names import SEPARATOR, TagSet, leaf_of, lineage, may_be_same, names_in, tag_key

_SITTING = 600  # seconds; decisions this close count as one write, since no manager reads between them
_log = logging.getLogger(__name__)


class Edit:
    def __init__(self, photo: Path, path: Path) -> None:
        self._layers = Layers(photo, also=path)
        self.sidecar = sidecar = next(one for one in self._layers.sidecars if one.path == path)
        self.keywords = outside_branch(sidecar.tags)
        self.offered = sidecar.record.offered | suggestions_among(sidecar.tags)
        self.accepted, self.rejected = sidecar.accepted, sidecar.rejected
        self.in_flat = bool(sidecar.record.flat and sidecar.record.format)  # suggestions go there too
        self.is_decision, self.finished = False, bool(sidecar.record.finished)
        self._lists, self._record, self._is_begun = sidecar.lists, sidecar.record, False

    def offer(self, suggestions: TagSet) -> None:
        """Those that were decided stay on record, so that undoing brings them back."""
        self.offered = suggestions | (self.offered & (self.accepted | self.rejected))

    def decide(self, accept: TagSet, reject: TagSet, undo: TagSet) -> None:
        withdrawn = self.accepted & (reject | undo)
        self.keywords -= withdrawn
        added = TagSet(map(self._in_their_spelling, accept)) - (self.keywords - self._layers.unsure)
        self.keywords |= added
        self.accepted = (self.accepted - withdrawn) | added
        self.rejected = (self.rejected - undo - accept) | reject

    def content(self) -> bytes:
        if self._hides_the_photo():
            self._start_from_below()
        self._write(self._updated_record())
        return self._checked()

    def content_without_us(self) -> bytes | None:
        """For a photo with no decision and no suggestion. None means that it needs no sidecar."""
        record, packet = self._updated_record(), self.sidecar.packet
        if (WHOLE_FILE in record.made or not self._record.lists) and self._holds_only_copies():
            return None
        for field in (field for field in LISTS if field.name in record.made):
            packet.remove(field)
        # Without a record, a keyword that the person deleted here would come back from `photo.xmp`.
        below = self.sidecar.below
        is_needed = (below.is_sidecar and below.tags - self.keywords) or record.unsure
        self._write(record if is_needed else SidecarRecord())
        return self._checked()

    def _updated_record(self) -> SidecarRecord:
        """Also writes the lists."""
        sidecar, record, fault = self.sidecar, self._record, self._layers.fault
        tags = self.keywords | in_branch(self._shown())
        try:
            held = self._write_lists(tags)
        except ValueError as error:
            raise self._not_text() from error
        is_same = outside_branch(record.written) == self.keywords or not (record.lists or self.accepted)
        new_lists = [field.name for field in held if field not in self._lists.fields]
        made = (record.made | new_lists) if is_same else record.made & [WHOLE_FILE]
        decided_at = int(time.time()) * self.is_decision if tags != record.written else record.decided_at
        return replace(
            record,
            lists=TagSet(field.name for field in held),
            written=tags,
            lacking={field.name: self.keywords - its for field, its in held.items()},
            traces=self._traces(tags),
            flat=TagSet(map(leaf_of, suggestions_among(tags) if self.in_flat else ())),
            unsure=self._layers.unsure,
            made=made | [WHOLE_FILE] * (not sidecar.path.exists()),
            decided_at=decided_at,
            finished=int(self.finished and bool(self.accepted or self.rejected)),
            inherited=record.inherited if fault else sidecar.below.tags,
            inherited_from=record.inherited_from if fault else sidecar.below.layers,
            offered=self.offered,
            accepted=self.accepted,
            rejected=self.rejected,
        )

    def _write_lists(self, tags: TagSet) -> dict[Field, TagSet]:
        """Returns what each list then holds. A list gains only what is ours, or new since the last write."""
        lists, record, packet = self._lists, self._record, self.sidecar.packet
        listed = lists.tags(record.written)
        known = record.written if record.lists or self._is_begun else listed
        spread = TagSet(filter(is_own, tags - known)) | self.accepted | filter(is_suggestion, tags)
        # A list that is not there is begun with every keyword, unless a manager emptied it.
        was_emptied = LIGHTROOM.name in record.lists and FLAT not in lists.fields
        held = {}
        for field in (field for field in TREES if field in lists.fields or field == LIGHTROOM):
            is_new = field not in lists.fields and not was_emptied
            held[field] = tags if is_new else tags & (lists.trees[field] | spread)
            lists.write_tree(packet, field, held[field])

        flat = tags if self.in_flat else self.keywords
        is_new = FLAT not in lists.fields and FLAT.name not in record.lists
        keep = self.keywords | self._layers.unsure | map(leaf_of, suggestions_among(flat))
        drop = (listed | record.written | self._layers.exported | tags) - keep
        items = lists.flat_items(keep=keep, add=flat if is_new else flat & spread, drop=drop)
        if items or FLAT in lists.fields:
            packet.set_items(FLAT, items)
            written = KeywordLists({FLAT.key: items})
            held[FLAT] = TagSet(tag for tag in tags if written.holds(FLAT, tag) or lists.holds(FLAT, tag))
        return held

    def _traces(self, tags: TagSet) -> dict[str, Trace]:
        record, traces = self._record, dict(self._record.traces)
        is_same_sitting = self.is_decision and 0 <= time.time() - record.decided_at < _SITTING
        is_same_sitting &= not self.sidecar.accepted - self.accepted  # a manager may hold what is taken back
        write, listed = record.last_write + (not is_same_sitting), self._lists.tags()
        for tag in tags - record.written:
            old = record.trace(tag)
            if tag in self.accepted or is_suggestion(tag):
                # One that a list had already cannot show that a manager saw this write.
                first = old.first if old.removed or tag in listed else write
                traces[tag_key(tag)] = Trace(tag, OURS, first, write)
            else:
                traces[tag_key(tag)] = Trace(tag, origin_of(tag, self._lists) or THEIRS, 0, write)
        for tag in record.written - tags:
            by_us = is_suggestion(tag) or tag in self.sidecar.tags
            traces[tag_key(tag)] = record.trace(tag)._replace(origin=OURS if by_us else THEIRS, removed=write)
        return traces

    def _write(self, record: SidecarRecord) -> None:
        try:
            record.write(self.sidecar.packet)
        except ValueError as error:
            raise self._not_text() from error

    def _not_text(self) -> InputError:
        named = list(self.offered | self.accepted | self.rejected)
        return InputError(f"{self.sidecar.path}: XMP cannot hold the control character in {named}")

    def _checked(self) -> bytes:
        if (content := self.sidecar.packet.to_bytes()) != self.sidecar.content:
            read_properties(
                self.sidecar.packet, self.sidecar.path
            )  # We save nothing that managers cannot read.
        return content

    def _shown(self) -> list[str]:
        own = self._layers.own
        settled = [upper for tag in self.keywords if is_own(tag) or tag in own for upper in lineage(tag)]
        settled += self.rejected
        return [tag for tag in self.offered if not any(may_be_same(tag, other) for other in settled)]

    def _in_their_spelling(self, tag: str) -> str:
        tree = TagSet(upper for keyword in self.keywords for upper in lineage(keyword))
        known = [upper for upper in lineage(tag) if upper in tree]
        return SEPARATOR.join([*map(tree.spelling, known[-1:]), *names_in(tag)[len(known) :]])

    def _hides_the_photo(self) -> bool:
        """True of a new sidecar, and of one that release 1.0 began with nothing but keywords."""
        others = self.sidecar.properties.keys() - {field.key for field in LISTS}
        return not others and (self.sidecar.is_ours or not self.sidecar.properties)

    def _start_from_below(self) -> None:
        """Photo managers read a sidecar instead of the photo's stars, captions and faces."""
        sidecar = self.sidecar
        if self._layers.fault:
            _log.warning("%s lacks the photo's own metadata. %s", sidecar.path, self._layers.fault)
        made = TagSet([WHOLE_FILE] * bool(sidecar.properties))
        self._fill_from_below(sidecar.packet)
        properties = read_properties(sidecar.packet, sidecar.path)
        self._lists, self._is_begun = KeywordLists(properties), True
        self._record = SidecarRecord(
            copied_orientation=TagSet(properties.get(ORIENTATION_KEY, [])), made=made
        )

    def _fill_from_below(self, packet: Packet) -> None:
        layers = self._layers
        donors = [layers.embedded.as_one_packet()]
        for other in layers.sidecars[: layers.sidecars.index(self.sidecar)]:
            donors.insert(1 if other.is_shared else 0, other.packet)
        for donor in donors:
            packet.fill_from(donor)

    def _holds_only_copies(self) -> bool:
        self._fill_from_below(below := Packet())
        ours, theirs = (read_values(packet, self.sidecar.path) for packet in (self.sidecar.packet, below))
        skipped = (f"Xmp.{OUR_PREFIX}.", *(field.key for field in LISTS))
        is_copy = all(theirs.get(key) == value for key, value in ours.items() if not key.startswith(skipped))
        return is_copy and self.keywords == outside_branch(self.sidecar.below.tags)
