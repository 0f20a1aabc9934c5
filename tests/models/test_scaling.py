import numpy as np
import pytest

from d2ia_tf.models.scaling import FeatureScaling, UnitRange


def scaled(features, per_image):
    scaling = FeatureScaling(per_image)
    scaling.build(features.shape)
    scaling.set_moments(features.mean(axis=0), features.var(axis=0))
    return scaling(features).numpy()


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_features_come_to_a_mean_square_of_one(scale):
    features = (np.random.default_rng(0).normal(size=(9, 3)) * [1, 2, 9] + 5) * scale
    centred = features - features.mean(axis=0)
    np.testing.assert_allclose(scaled(features, False), centred / centred.std(), atol=1e-5)
    np.testing.assert_allclose(np.square(scaled(features, True)).mean(axis=1), 1, rtol=1e-5)


def test_constant_features_become_zeros():
    assert not scaled(np.ones((2, 3)), True).any()


def test_scores_are_stretched_image_by_image():
    stretched = UnitRange()(np.float32([[-1, 0, 3], [2, 2, 2]]))
    np.testing.assert_allclose(stretched, [[0, 0.25, 1], [1, 1, 1]])
