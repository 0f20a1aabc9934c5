from dataclasses import replace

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
