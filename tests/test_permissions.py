import os
import struct

import pytest

from d2ia_tf.files import whole_file, write_text


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def photo_in(folder, mode):
    folder.mkdir(exist_ok=True)
    (photo := folder / f"{mode:o}.jpg").touch()
    photo.chmod(mode)
    return photo


def mode_of(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize(
    ("photos", "expected"),
    [([0o644], 0o644), ([0o600], 0o600), ([0o444], 0o644), ([0o777], 0o644), ([0o644, 0o640], 0o640)],
)
def test_a_file_is_as_private_as_its_most_private_photo(tmp_path, photos, expected):
    shown = []
    with whole_file(tmp_path / "page", shown) as draft:
        draft.write_text("text")
        assert mode_of(draft) == 0o600
        shown += [photo_in(tmp_path, mode) for mode in photos]
    assert mode_of(tmp_path / "page") == expected


def test_a_private_folder_counts_only_for_files_outside_it(tmp_path):
    photo = photo_in(tmp_path / "private", 0o644)
    photo.parent.chmod(0o700)
    for folder, expected in ((tmp_path, 0o600), (photo.parent, 0o644)):
        write_text(folder / "page", "text", [photo])
        assert mode_of(folder / "page") == expected


def test_a_file_that_was_made_private_stays_so(tmp_path):
    write_text(page := photo_in(tmp_path, 0o600), "text", [photo_in(tmp_path, 0o644)])
    assert mode_of(page) == 0o600


def test_a_group_that_an_access_list_shuts_out_stays_out(tmp_path):
    entries = [(1, 6, -1), (2, 4, 12345), (4, 0, -1), (16, 4, -1), (32, 0, -1)]  # one other user may read
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(photo := photo_in(tmp_path, 0o600), "system.posix_acl_access", listed)
    except (AttributeError, OSError):
        pytest.skip("this file system has no POSIX access control lists")
    write_text(tmp_path / "page", "text", photo)
    assert (mode_of(photo), mode_of(tmp_path / "page")) == (0o640, 0o600)


def test_a_name_of_the_greatest_length_can_be_written(tmp_path):
    write_text(path := tmp_path / ("猫" * 83 + ".html"), "text")
    assert path.read_text() == "text"
