import os

import pytest

from d2ia_tf.errors import InputError
from d2ia_tf.photos.decoding import open_photo
from d2ia_tf.photos.finding import find_photos


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_finds_photos_in_name_order_without_hidden_or_other_files(tmp_path, caplog):
    wanted = touch(tmp_path, "a/2.JPG", "a/deep/1.heic", "b.png", "c.NEF", "d.crw", "recycle/e.jpg")
    touch(tmp_path, "._b.png", ".trash/x.jpg", "b.png.xmp", "notes.txt")
    assert list(find_photos([tmp_path])) == wanted
    assert list(find_photos([str(tmp_path / "notes.txt")])) == [tmp_path / "notes.txt"]
    assert not caplog.messages


@pytest.mark.parametrize(
    "name", ["#recycle", "@Recycle", "$RECYCLE.BIN", "$Recycle.Bin", "RECYCLER", "#snapshot", "@eaDir"]
)
def test_bins_and_snapshots_are_left_out_unless_named(tmp_path, name):
    deleted = touch(tmp_path, f"share/{name}/a.jpg")
    assert not list(find_photos([tmp_path]))
    assert list(find_photos([tmp_path / "share" / name])) == deleted


def test_bad_links_are_named_and_the_rest_are_found(tmp_path, caplog):
    wanted = touch(tmp_path, "z.jpg")
    links = {"itself": "itself", "itself.jpg": "itself.jpg", "up": ".", "drive": "unplugged"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    assert list(find_photos([tmp_path])) == wanted
    assert [line.split(": ")[0] for line in caplog.messages] == [
        f"Skipped {tmp_path / n}" for n in sorted(links)
    ]


def test_formats_that_are_not_read_are_counted_in_one_line(tmp_path, caplog):
    touch(tmp_path, "a.jp2", "deep/b.JP2", "c.psd")
    assert not list(find_photos([tmp_path], quiet=True)) and not caplog.messages
    assert not list(find_photos([tmp_path]))
    assert caplog.messages == ["Passed over files in formats that d2ia does not read: 2 .jp2, 1 .psd"]


def test_a_locked_folder_is_named_and_the_rest_are_found(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):
        if folder.name == "locked":
            raise PermissionError
        return real(folder)

    touch(tmp_path, "locked/a.jpg", "z.jpg")
    monkeypatch.setattr(os, "scandir", scandir)
    assert list(find_photos([tmp_path])) == [tmp_path / "locked", tmp_path / "z.jpg"]
    with pytest.raises(InputError, match="locked: "):
        open_photo(tmp_path / "locked", 32)


def test_a_missing_path_is_refused_before_any_photo_is_yielded(photo):
    with pytest.raises(InputError, match="gone: no such file"):
        find_photos([photo, photo.with_name("gone")])
