"""Random sequences of our commands and of three managers' edits, with exiftool as the judge.

D2IA_SEQUENCES=2000 runs more than the few of the default.
"""

import itertools
import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import d2ia_tf
from d2ia_tf.photos.decisions import read_decisions
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.photos.sidecars import SidecarWriter
from tests.photos.managers import READS, WRITES, Manager, lists_in
from tests.plain_xmp import keyworded_photo

WORDS = ["sun", "tree", "house", "field", "Animals|dog"]
managers, places = st.sampled_from(sorted(READS)), st.integers(0, 20)


def plain(tag):
    return tag.removeprefix("d2ia|")


def leaf(tag):
    return tag.rpartition("|")[2]


def theirs(tags):
    return {tag for tag in tags if not tag.startswith("d2ia|")}


class Library(RuleBasedStateMachine):
    judge = clock = None

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.photo, self.sidecar = self.folder / "a.jpg", self.folder / "a.jpg.xmp"
        self.managers = {name: Manager(name) for name in READS}
        self.names = (f"{'Trips|' * (number % 2)}Own{number}" for number in itertools.count())
        self.given = set()  # every keyword that the person ever added or accepted
        self.removed = set()  # every keyword and suggestion that they ever removed or rejected
        self.accepted = set()
        self.deleted_in = {name: set() for name in READS}  # since that manager last read
        self.saves = {}  # since our last command: by list, its last writer's catalogue and deletions
        self.commands, self.first, self.last = 0, {}, {}  # the commands that put a tag in the lists
        self.ours = set()

    def teardown(self):
        shutil.rmtree(self.folder)

    def lists(self):
        return lists_in(self.judge.read(self.sidecar if self.sidecar.exists() else self.photo))

    @initialize(count=st.integers(0, 2))
    def import_everywhere(self, count):
        self.given = set(itertools.islice(self.names, count))
        keyworded_photo(self.photo, *sorted(self.given))
        for manager in self.managers.values():
            manager.catalogue = set(self.given)

    @rule(name=managers)
    def manager_reads(self, name):
        self.managers[name].catalogue, self.deleted_in[name] = self.managers[name].view(self.lists()), set()
        self.clock.now += 3600

    @rule(
        name=managers,
        edit=st.sampled_from(["add", "delete", "delete", "rate"]),
        place=places,
        fresh=st.booleans(),
    )
    def manager_saves(self, name, edit, place, fresh):
        if fresh:
            self.manager_reads(name)
        catalogue = self.managers[name].catalogue
        if edit == "add":
            catalogue.add(keyword := next(self.names))
            self.given.add(keyword)
        elif edit == "delete" and catalogue:
            catalogue.remove(tag := sorted(catalogue)[place % len(catalogue)])
            self.deleted_in[name].add(tag)
            self.removed.add(plain(tag))
            self.ours -= theirs([tag])  # seen again, it may have been typed again, so it proves nothing
        self.managers[name].save(self.sidecar)
        self.saves |= dict.fromkeys(WRITES[name], (set(catalogue), set(self.deleted_in[name])))

    @rule(words=st.lists(st.sampled_from(WORDS), unique=True, min_size=1), flat=st.booleans())
    def tag(self, words, flat):
        after = self.command(lambda: SidecarWriter(flat=flat).write(self.photo, words))
        names = {leaf(tag) for tag in read_decisions(self.photo).suggested}
        assert after.get("Subject", set()) & names == (names if flat else set())

    @rule(verdict=st.sampled_from(["accept", "accept", "reject", "type"]), place=places)
    def review(self, verdict, place):
        decisions = read_decisions(self.photo)
        choices = decisions.suggested + decisions.accepted * (verdict == "reject")
        if verdict != "type" and not choices:
            return
        tag = next(self.names) if verdict == "type" else choices[place % len(choices)]
        if verdict == "reject":
            self.removed.add(tag)
            after = self.command(lambda: SidecarWriter().decide(self.photo, reject=[tag]))
            assert not any({tag, leaf(tag), f"d2ia|{tag}"} & items for items in after.values())
        else:
            self.given.add(tag)
            self.accepted.add(tag)
            self.command(lambda: SidecarWriter().decide(self.photo, accept=[tag]), tag)

    @rule()
    def withdraw(self):
        if self.sidecar.exists() and b"d2ia" in self.sidecar.read_bytes():
            assert "d2ia" not in str(self.command(lambda: d2ia_tf.withdraw(self.folder)))
            for name in READS:  # as the guide says to
                self.manager_reads(name)
            if not self.sidecar.exists() or b"d2ia" not in self.sidecar.read_bytes():
                self.first, self.last, self.ours = {}, {}, set()

    def shows_a_deletion(self, tag, catalogue):
        """Whether the manager still holds something that we wrote no earlier than `tag`."""
        known = max((self.first[other] for other in catalogue & self.ours), default=0)
        return known >= self.last.get(tag, known + 1)

    def command(self, run, just_accepted=None):
        before, self.commands = self.lists(), self.commands + 1
        run()
        after, decisions = self.lists(), read_decisions(self.photo)
        trees = {name: items for name, items in after.items() if name != "Subject"}
        everywhere, keywords = set().union(*trees.values()), set(read_keywords(self.photo).assigned)

        # No suggestion becomes theirs unasked, and nothing is rejected but by the person.
        assert theirs(everywhere) | keywords <= self.given and set(decisions.rejected) <= self.removed
        # Nothing that they added is lost: from no list by our hand, and what they accepted from none at all.
        for name, items in before.items():
            kept = self.given - self.removed
            if name in after:
                assert items & (set(map(leaf, kept)) if name == "Subject" else kept) <= after[name]
            assert items & kept <= keywords
        assert all(self.accepted - self.removed <= items for items in trees.values())
        for name, (catalogue, deleted) in self.saves.items():
            for tag in deleted - {just_accepted} if name != "Subject" else ():
                is_back = tag in self.last and self.last[tag] == self.commands
                if self.shows_a_deletion(tag, catalogue) and plain(tag) != just_accepted and not is_back:
                    assert tag not in everywhere  # it is carried to every list
                    assert tag in theirs([tag]) or plain(tag) in (*decisions.rejected, *keywords)
                elif tag in self.given - self.accepted and tag in self.last:
                    assert tag not in after.get(name, ())  # in doubt, at least it does not return

        for tag in everywhere - self.last.keys():
            self.first.setdefault(tag, self.commands)
            self.last[tag] = self.commands
            self.ours |= {tag} if tag.startswith("d2ia|") or tag == just_accepted else set()
        self.last = {tag: when for tag, when in self.last.items() if tag in everywhere}
        self.saves = {}
        return after


def test_no_edit_is_lost_or_undone_and_no_suggestion_becomes_a_keyword(judge, monkeypatch):
    clock = SimpleNamespace(now=10**9, time=lambda: clock.now)
    monkeypatch.setattr("d2ia_tf.photos.sidecar_edit.time", clock)
    machine = type("Machine", (Library,), {"judge": judge, "clock": clock})
    count = int(os.environ.get("D2IA_SEQUENCES", 25))
    run_state_machine_as_test(
        machine, settings=settings(max_examples=count, stateful_step_count=14, phases=[Phase.generate])
    )
