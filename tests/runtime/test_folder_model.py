import os

import pytest

from d2ia_tf.errors import InputError
from d2ia_tf.runtime.folder_model import current_model, drop_oldest, go_back, model_for, next_model


def keep(folder):
    path = next_model(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    drop_oldest(folder)
    return path


def test_the_last_five_models_are_kept_and_can_be_gone_back_to(tmp_path):
    models = [keep(tmp_path) for _ in range(11)]
    for model in reversed(models[-5:]):
        assert current_model(tmp_path) == model
        go_back(tmp_path)
    assert current_model(tmp_path) is None
    with pytest.raises(InputError, match="nothing has been learned"):
        go_back(tmp_path)


def test_photos_use_the_nearest_model_above_them_if_they_share_it(tmp_path):
    library, trip = keep(tmp_path / "library"), keep(tmp_path / "library/trip")
    (tmp_path / "library/2024").mkdir()
    assert model_for([tmp_path / "library/2024", tmp_path / "library/a.jpg"]) == library
    assert model_for([tmp_path / "library/trip/a.jpg"]) == trip
    assert model_for([tmp_path / "library/trip", tmp_path / "library/2024"]) is None
    assert model_for([tmp_path / "library/.."]) is None and model_for([]) is None


def test_a_model_that_another_user_left_above_the_photos_is_not_used(tmp_path, monkeypatch):
    model = keep(tmp_path)
    real = type(model).stat

    def stat(path, **options):
        status = real(path, **options)
        return os.stat_result([*status[:4], status.st_uid + (path == model), *status[5:]])

    assert model_for([tmp_path]) == model
    monkeypatch.setattr(type(model), "stat", stat)
    assert model_for([tmp_path]) is None
