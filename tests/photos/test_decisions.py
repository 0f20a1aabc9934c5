import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from d2ia_tf.errors import InputError
from d2ia_tf.photos.decisions import Decisions, read_decisions
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.photos.sidecars import SidecarWriter
from tests.plain_xmp import keyworded_photo

writer = SidecarWriter()


def test_an_accepted_tag_joins_their_tree_in_their_spelling(judge, photo):
    writer.write(keyworded_photo(photo, "Places|USA|Boston"), ["places|usa|New York", "sky"])
    written = judge.read(writer.decide(photo, accept=["places|usa|New York"]))
    assert written["HierarchicalSubject"] == ["Places|USA|Boston", "d2ia|sky", "Places|USA|New York"]
    assert read_decisions(photo) == Decisions(accepted=("Places|USA|New York",), suggested=("sky",))
    writer.write(photo, [])
    assert read_keywords(photo).assigned == ("Places|USA|Boston", "Places|USA|New York")


def test_a_rejected_tag_never_returns_under_any_taggers_name_even_after_a_move(photo, tmp_path):
    writer.write(photo, ["tiger", "Birds|Turkey"])
    writer.decide(photo, reject=["Tiger", "Birds|Turkey"])
    (tmp_path / "moved").mkdir()
    *_, photo = (
        path.rename(tmp_path / "moved" / path.name) for path in (photo.with_name("1.jpg.xmp"), photo)
    )
    for naming in ("digikam", "lightroom"):
        SidecarWriter(naming).write(photo, ["tiger", "Animals|Tiger", "Birds|Turkey", "Asia|Turkey"])
        assert read_decisions(photo).suggested == ("Asia|Turkey",)


@pytest.mark.parametrize(
    "deletion",
    [
        ["-Subject-=tiger", "-HierarchicalSubject-=d2ia|tiger", "-TagsList-=d2ia/tiger"],
        ["-Subject-=tiger", "-HierarchicalSubject-=d2ia|tiger"],
        ["-TagsList-=d2ia/tiger"],
        ["-Subject-=tiger"],
    ],
)
def test_a_suggestion_deleted_from_any_list_is_rejected(judge, photo, sidecar, deletion):
    judge.set(sidecar, "-TagsList=Mine")
    judge.set(SidecarWriter(flat=True).write(photo, ["tiger", "sky"]), *deletion)
    for _ in range(2):
        assert read_decisions(photo) == Decisions(rejected=("tiger",), suggested=("sky",))
        assert read_keywords(photo).tags == ("Mine",)
        assert "tiger" not in str(judge.read(writer.write(photo, ["tiger", "sky"])))


def test_a_keyword_that_a_manager_may_never_have_seen_is_neither_restored_nor_erased(judge, photo, sidecar):
    judge.set(sidecar, "-TagsList=Animals/Horse", "-TagsList=Meadow")
    judge.set(writer.write(photo, []), "-Subject-=Horse", "-HierarchicalSubject-=Animals|Horse")
    for _ in range(2):
        written = judge.read(writer.write(photo, []))
        assert set(read_keywords(photo).assigned) == {"Animals|Horse", "Meadow"}
        assert (written["HierarchicalSubject"], written["TagsList"]) == (
            ["Meadow"],
            ["Animals/Horse", "Meadow"],
        )


def test_a_list_that_another_program_begins_rejects_nothing(judge, photo):
    judge.set(writer.write(keyworded_photo(photo, "A|B"), ["sky"]), "-TagsList=New")
    assert read_decisions(photo) == Decisions(suggested=("sky",))
    assert set(read_keywords(photo).assigned) == {"A|B", "New"}


def test_a_suggestion_moved_into_their_tree_is_theirs(judge, photo):
    moved = ["-HierarchicalSubject=Animals|Tiger", "-Subject=Animals", "-Subject=Tiger"]
    judge.set(writer.write(photo, ["tiger"]), *moved)
    writer.write(photo, ["tiger"])
    assert (read_keywords(photo).assigned, read_decisions(photo)) == (("Animals|Tiger",), Decisions())


def test_an_accepted_tag_deleted_later_is_rejected(judge, photo):
    writer.decide(photo, accept=["sky"])
    judge.set(writer.decide(photo, accept=["A|Tiger"]), "-Subject-=Tiger", "-HierarchicalSubject-=A|Tiger")
    assert read_decisions(photo) == Decisions(accepted=("sky",), rejected=("A|Tiger",))


def test_undoing_brings_a_suggestion_back_after_a_new_run(photo):
    writer.write(photo, ["tiger", "sky", "sea"])
    writer.decide(photo, accept=["tiger"], reject=["sky"])
    writer.write(photo, ["grass"])
    writer.decide(photo, undo=["tiger", "sky"])
    assert read_decisions(photo) == Decisions(suggested=("grass", "tiger", "sky"))
    assert read_keywords(photo).tags == ()


def test_a_decision_can_be_reversed(photo):
    writer.decide(photo, accept=["tiger"], reject=["sky"])
    writer.decide(photo, accept=["sky"], reject=["tiger"])
    assert (read_keywords(photo).tags, read_decisions(photo)) == (("sky",), Decisions(("sky",), ("tiger",)))


def test_the_persons_own_keyword_is_never_removed(photo):
    writer.decide(keyworded_photo(photo, "Tiger"), accept=["tiger"])
    writer.decide(photo, undo=["tiger"])
    with pytest.raises(InputError, match="'tiger' is your own keyword"):
        writer.decide(photo, reject=["tiger"])
    assert read_keywords(photo).tags == ("Tiger",)


def test_decisions_keep_to_the_sidecars_that_the_photo_has(judge, photo):
    short = SidecarWriter("lightroom").write(photo, ["tiger", "sky"])
    assert writer.decide(photo, reject=["sky"]) == short and len(list(photo.parent.iterdir())) == 2
    long = writer.write(photo, ["tiger", "sky"])
    for change, expected in [({"accept": ["tiger"]}, ["tiger"]), ({"undo": ["tiger"]}, ["d2ia|tiger"])]:
        writer.decide(photo, **change)
        assert [judge.read(path)["HierarchicalSubject"] for path in (short, long)] == [expected] * 2


def test_threads_and_processes_lose_no_decision(photo):
    program = """
import sys
from d2ia_tf.photos.sidecars import SidecarWriter
print(flush=True)
for number in range(12):
    SidecarWriter().decide(sys.argv[1], accept=[f"process {number}"])
"""
    command = [sys.executable, "-c", program, photo]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other, ThreadPoolExecutor(4) as threads:
        other.stdout.readline()
        list(threads.map(lambda number: writer.decide(photo, accept=[f"thread {number}"]), range(12)))
    assert set(read_keywords(photo).tags) == {
        f"{who} {n}" for who in ("process", "thread") for n in range(12)
    }
