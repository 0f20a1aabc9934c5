from dataclasses import replace

import h5py
import numpy as np
import pytest

from d2ia_tf import Dataset, InputError
from d2ia_tf.data import dataset as module


def test_streamed_features_read_like_loaded_ones(demo, tmp_path, monkeypatch):
    demo.save(tmp_path / "demo.h5")
    monkeypatch.setattr(module, "_LOADED_BYTES", 0)
    streamed, rows = Dataset.load(tmp_path / "demo.h5"), np.array([7, 3, 7, 1100])
    assert not isinstance(streamed.features, np.ndarray)
    np.testing.assert_array_equal(streamed.read(rows), demo.features[rows])
    assert (streamed.checksum, streamed.images, streamed.title) == (
        demo.checksum,
        demo.images,
        "demo (synthetic)",
    )


def test_validation_is_a_tenth_of_training_in_whole_groups(demo):
    grouped = replace(demo, groups=np.arange(len(demo)) // 10)
    rows = grouped.rows("validation")
    assert len(rows) == 100 and len(set(grouped.groups[rows])) == 10 and set(rows) < set(demo.rows("train"))


def test_a_damaged_file_is_named(demo, tmp_path):
    demo.save(path := tmp_path / "demo.h5")
    whole = path.read_bytes()
    path.write_bytes(whole.replace(demo.features[5].tobytes(), bytes(4 * demo.feature_count)))
    with pytest.raises(InputError, match="demo.h5: is damaged"):
        Dataset.load(path)
    path.write_bytes(whole[:5000])
    with pytest.raises(InputError, match="demo.h5: cannot be read as a d2ia data set"):
        Dataset.load(path)


def test_a_flipped_bit_in_a_name_or_the_description_is_refused(demo, tmp_path):
    demo.save(path := tmp_path / "demo.h5")
    whole = path.read_bytes()
    for before, after in ((b"synthetic-0007", b"synthetic-0006"), (b'"name": "demo"', b'"name": "demn"')):
        path.write_bytes(whole.replace(before, after))
        with pytest.raises(InputError, match="demo.h5: is damaged"):
            Dataset.load(path)


def test_values_from_another_file_are_refused(demo, tmp_path):
    demo.save(other := tmp_path / "other.h5")
    layout = h5py.VirtualLayout(demo.features.shape, "f4")
    layout[:] = h5py.VirtualSource(str(other), "features", demo.features.shape)
    for link in (
        lambda file: file.update(features=h5py.ExternalLink(str(other), "features")),
        lambda file: file.create_virtual_dataset("features", layout),
        lambda file: file.create_dataset("features", (4, 4), "f4", external=[(str(other), 0, 64)]),
    ):
        demo.save(path := tmp_path / "demo.h5")
        with h5py.File(path, "r+") as file:
            del file["features"]
            link(file)
        with pytest.raises(InputError, match="'features' is a link to other data"):
            Dataset.load(path)
        path.unlink()


def test_only_names_inside_the_folder_have_a_photo(demo, tmp_path):
    names = ("a.jpg", "trip/../b.jpg", str(tmp_path / "c.jpg"), "../d.jpg", f"{tmp_path}-other/e.jpg")
    dataset = replace(demo, photo_folder=str(tmp_path), images=names)
    inside = [tmp_path / name for name in ("a.jpg", "b.jpg", "c.jpg")]
    assert [dataset.photo(row) for row in range(5)] == [*inside, None, None]


def test_a_data_set_outside_the_home_folder_does_not_name_its_user(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home/anna"))
    replace(demo, photo_folder=str(home / "photos")).save(path := tmp_path / "out/demo.h5")
    assert b"anna" not in path.read_bytes() and Dataset.load(path).photo_folder == str(home / "photos")


def test_a_link_to_the_photos_moves_with_the_data_set(demo, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "~").symlink_to(tmp_path / "disk")
    replace(demo, photo_folder=str(project / "~")).save(project / "demo.h5")
    moved = project.rename(tmp_path / "moved")
    assert Dataset.load(moved / "demo.h5").photo_folder == str(moved / "~")
