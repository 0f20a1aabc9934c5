"""Single cases of a manager's edit, an export, or a save at a bad moment."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from PIL import Image

from d2ia_tf import InputError, withdraw
from d2ia_tf.photos import sidecar_saving
from d2ia_tf.photos.decisions import Decisions, read_decisions
from d2ia_tf.photos.finding import find_photos
from d2ia_tf.photos.keywords import read_keywords
from d2ia_tf.photos.sidecar_edit import Edit
from d2ia_tf.photos.sidecar_record import SidecarRecord
from d2ia_tf.photos.sidecars import SidecarWriter
from tests.photos.managers import Manager, lists_in
from tests.plain_xmp import bag, keyworded_photo, packet

WORDS = ["house", "tree", "sun"]
SUGGESTED = {f"d2ia|{word}" for word in WORDS}
writer = SidecarWriter()


@pytest.fixture(params=[2, 3], ids=["format 2", "format 3"])
def aged(request, monkeypatch):
    """Calls a function, with what it writes recorded as that format did."""
    write, content = SidecarRecord.write, Edit.content

    def as_format_2(record, packet):
        write(replace(record, lacking={}, traces={}, flat=[], made=[], decided_at=0), packet)
        for element in packet._root.findall(".//{*}Format"):
            element.getparent().remove(element)

    def call(function):
        with monkeypatch.context() as patch:
            if request.param == 2:
                patch.setattr(SidecarRecord, "write", as_format_2)
                patch.setattr(Edit, "content", lambda edit: vars(edit).update(in_flat=True) or content(edit))
            function(writer)

    return call


@pytest.fixture
def tagged(photo, sidecar, aged):
    Manager("digikam", {"Garden", "Cottage"}).save(sidecar)
    aged(lambda writer: writer.write(photo, WORDS))
    return photo


@pytest.mark.parametrize("manager", ["immich", "darktable", "digikam"])
def test_a_deletion_reaches_every_list(judge, tagged, sidecar, manager):
    Manager(manager, left := {"Garden", "d2ia|house", "d2ia|tree"}).save(sidecar)
    lists = lists_in(judge.read(writer.write(tagged, WORDS)))
    assert lists.pop("Subject") == {"Garden"} and list(lists.values()) == [left] * 4
    assert read_decisions(tagged) == Decisions(rejected=("sun",), suggested=("house", "tree"))


def test_a_deletion_in_a_list_that_immich_begins_reaches_the_others(judge, photo, sidecar, aged):
    aged(lambda writer: writer.write(keyworded_photo(photo, "Garden", "Cottage"), WORDS))
    Manager("immich", {"Garden", *SUGGESTED}).save(sidecar)
    assert "Cottage" not in str(judge.read(writer.write(photo, WORDS)))


@pytest.mark.parametrize("catalogue", [SUGGESTED, set()], ids=["before the review", "before we came"])
def test_a_save_from_an_old_catalogue_rejects_nothing(judge, tagged, sidecar, aged, catalogue):
    aged(lambda writer: writer.decide(tagged, accept=["house", "tree"]))
    Manager("darktable", {"Garden", "Cottage", *catalogue}).save(sidecar)
    for _ in range(2):
        assert read_decisions(tagged) == Decisions(accepted=("house", "tree"), suggested=("sun",))
        written = judge.read(writer.write(tagged, WORDS))
    assert set(written["HierarchicalSubject"]) == {"Garden", "Cottage", "house", "tree", "d2ia|sun"}


def test_a_tag_that_was_accepted_saved_by_digikam_and_rejected_is_in_no_list(judge, tagged, sidecar, aged):
    aged(lambda writer: writer.decide(tagged, accept=["sun"]))
    (digikam := Manager("digikam", {"Garden", "sun", "d2ia|house", "d2ia|tree"})).save(sidecar)
    assert "sun" not in str(judge.read(writer.decide(tagged, reject=["sun"])))
    digikam.save(sidecar)  # and again, without having read
    assert "sun" not in str(judge.read(writer.write(tagged, WORDS)))


def test_a_keyword_that_the_person_adds_again_stays(tagged, sidecar):
    for manager, own in (("immich", {"Garden"}), ("darktable", {"Garden", "Cottage"})):
        Manager(manager, own | SUGGESTED).save(sidecar)
        writer.write(tagged, WORDS)
        assert set(read_keywords(tagged).assigned) == own


def test_a_suggestion_that_is_typed_into_the_flat_list_is_theirs(judge, photo):
    judge.set(writer.write(keyworded_photo(photo, "Garden"), WORDS), "-Subject+=sun")
    assert judge.read(writer.write(photo, WORDS))["Subject"] == ["Garden", "sun"]
    assert read_keywords(photo).assigned == ("Garden", "sun")


@pytest.mark.parametrize("has_record", [True, False])
def test_no_suggestion_in_a_flat_export_becomes_the_persons(judge, tagged, sidecar, has_record):
    Manager("darktable", {"Garden", "Cottage", *SUGGESTED}).save(sidecar)
    content = (
        sidecar.read_bytes() if has_record else packet(bag("dc:subject", ["Garden", "d2ia", *WORDS])).encode()
    )
    Image.new("RGB", (8, 8)).save(export := tagged.with_name("export.jpg"), xmp=content)
    judge.set(export, "-HierarchicalSubject=", "-TagsList=", "-LastKeywordXMP=", "-Categories=", "-Title=a")
    for _ in range(2):
        assert set(read_keywords(export).assigned) == ({"Garden", "Cottage"} if has_record else set())
        written = judge.read(writer.write(export, ["sky"]))
    assert "Garden" in written["Subject"] and not set(WORDS) & set(written["HierarchicalSubject"])


def test_a_sidecar_with_an_unusual_outer_element_stays_readable(judge, photo, sidecar):
    body = packet(bag("dc:subject", ["Garden"])).replace("x:xmpmeta", "x:xml_doc")
    sidecar.write_text(f"<?xml version='1.0' encoding='utf-8'?>\n{body}")
    assert judge.read(writer.write(photo, ["sky"]))["HierarchicalSubject"] == ["Garden", "d2ia|sky"]


@pytest.mark.parametrize("stray", [b"\xe9", b"\0", b"\x1b", b"&#1;"])
def test_a_stray_byte_in_a_caption_hides_nothing(judge, photo, stray):
    xmp = packet(bag("dc:subject", ["Garden"]) + "<dc:source>Caf? terrace</dc:source>").encode()
    Image.new("RGB", (8, 8)).save(photo, xmp=xmp.replace(b"?", stray))
    written = judge.read(writer.write(photo, []))
    assert written["Subject"] == ["Garden"] and written["Source"].endswith(" terrace")


def test_iptcs_joined_copy_is_no_keyword(judge, photo):
    iptc = ["-iptc:Keywords=Garden,Cottage", "-iptc:Keywords=Cottage; Garden", "-iptc:Keywords=Paris, Texas"]
    judge.set(photo, "-xmp:Subject=Garden", "-xmp:Subject=Cottage", *iptc)
    assert read_keywords(photo).assigned == ("Garden", "Cottage", "Paris, Texas")


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("moment", ["fsync", "rename"])
def test_a_save_by_another_program_while_we_write_is_kept(photo, sidecar, monkeypatch, exists, moment):
    if exists:
        writer.write(photo, ["sea"])
    module, name = (os, "fsync") if moment == "fsync" else (sidecar_saving, "_renamed")
    real = getattr(module, name)

    def after_their_save(*arguments):
        monkeypatch.setattr(module, name, real)
        Manager("immich", {"Theirs"}).save(sidecar)
        return real(*arguments)

    monkeypatch.setattr(module, name, after_their_save)
    writer.write(photo, ["sky"])
    assert (read_keywords(photo).assigned, read_decisions(photo).suggested) == (("Theirs",), ("sky",))
    assert sorted(photo.parent.iterdir()) == [photo, sidecar]


def test_a_sidecar_keeps_its_owner_group_and_attributes(photo):
    sidecar = writer.write(photo, ["sea"])
    os.setxattr(sidecar, "user.xdg.comment", b"mine")
    os.chown(sidecar, *(owner := (1234, 4321) if os.getuid() == 0 else (os.getuid(), os.getgid())))
    status = writer.write(photo, ["sky"]).stat()
    assert (status.st_uid, status.st_gid, os.getxattr(sidecar, "user.xdg.comment")) == (*owner, b"mine")


def test_a_killed_runs_draft_is_cleared_and_a_live_runs_is_not(photo):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    dead, live = (photo.with_name(f".1.jpg.{pid}.draft.xmp") for pid in (ended.pid, os.getppid()))
    dead.touch(), live.touch()
    SidecarWriter().write(photo, ["sky"])
    assert live.exists() and not dead.exists()


def test_a_photo_with_a_long_name_gets_its_sidecar(photo):
    assert writer.write(photo.rename(photo.with_name("猫" * 81 + ".jpg")), ["sky"]).exists()


def test_other_programs_folders_and_skipped_ones_are_left_out(tmp_path):
    names = (
        "a.jpg",
        "H.photoslibrary/originals/0/a.jpg",
        "stickers/deep/a.jpg",
        "2020/Exports/a.jpg",
        "x [1]/a.jpg",
    )
    top, inside, _, export, odd = (keyworded_photo(tmp_path / name) for name in names)
    (tmp_path / "stickers/.nomedia").touch()
    assert list(find_photos([tmp_path])) == [export, top, odd]
    for pattern in ("exports", "20??/Ex*", "2020/", tmp_path / "2020"):
        assert list(find_photos([tmp_path], skip=[pattern, "x [1]"])) == [top]
    with pytest.raises(InputError, match="only its own program may write"):
        writer.write(inside, ["sky"])


@pytest.mark.parametrize("naming", ["digikam", "lightroom"])
def test_a_raw_file_and_its_jpeg_have_one_set_of_decisions(judge, photo, naming):
    Image.new("RGB", (8, 8)).save(raw := photo.with_name("1.DNG"), "TIFF")
    assert list(find_photos([photo.parent])) == [photo]
    (writer := SidecarWriter(naming)).write(photo, [*WORDS, "sky"])
    of_raw = writer.decide(raw, accept=["house", "sky"], reject=["sun"])
    Manager("darktable", {"house", "d2ia|tree"}).save(of_raw)  # deletes sky on the raw file alone
    assert read_decisions(photo) == read_decisions(raw) == Decisions(("house",), ("sun", "sky"), ("tree",))
    for path in (writer.write(photo, [*WORDS, "sky"]), of_raw):
        assert set(judge.read(path)["HierarchicalSubject"]) == {"house", "d2ia|tree"}
    writer.decide(photo, undo=["house"])
    assert not read_keywords(raw).tags

    for file, moment in ((photo, "10:00:01"), (raw, "10:20:30")):
        judge.set(file, f"-exif:DateTimeOriginal=2020:01:01 {moment}")
    assert list(find_photos([photo.parent])) == [raw, photo]  # two photos after all


def test_withdrawing_keeps_decisions_and_edits_and_rejects_nothing(judge, d2ia, aged, tmp_path):
    plain, rated, decided = (keyworded_photo(tmp_path / f"{name}.jpg", "Garden") for name in "abc")
    aged(lambda writer: [writer.write(photo, WORDS) for photo in (plain, rated, decided)])
    aged(lambda writer: writer.decide(decided, accept=["house"], reject=["sun"]))
    judge.set(f"{rated}.xmp", "-Rating=5")
    assert "withdrawn: 7. Photos that had any: 3.\nSidecars deleted: 1." in d2ia("withdraw", ".").out
    assert not (tmp_path / "a.jpg.xmp").exists() and b"d2ia" not in (tmp_path / "b.jpg.xmp").read_bytes()
    assert judge.read(f"{rated}.xmp") == {
        "Subject": ["Garden"],
        "HierarchicalSubject": ["Garden"],
        "Rating": 5,
    }
    assert read_decisions(decided) == Decisions(("house",), ("sun",))
    assert withdraw(tmp_path).suggestions == 0
    writer.write(decided, WORDS)
    assert read_decisions(decided).suggested == ("tree",)
