import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.errors import InputError


@pytest.fixture
def source():
    random = np.random.default_rng(0)
    return FeatureSource(
        "timm/resnet18.a1_in1k", 32, "0" * 64, random.random(2048), random.random((512, 2048))
    )


@pytest.fixture
def raw():
    return np.random.default_rng(1).random((37, 2048), np.float32)


def test_a_saved_source_projects_to_the_same_bits(source, raw):
    text = json.dumps(source.to_config())
    loaded = FeatureSource.from_config(json.loads(text))
    assert loaded.to_config() == source.to_config()
    assert np.array_equal(loaded.project(raw), source.project(raw))
    assert len(text) < 3_000_000


def test_sources_match_across_names_and_rounding_only(source):
    rounded = np.nextafter(source.components, np.float16(2))
    assert source.matches(replace(source, backbone="folder", mean=source.mean + 1e-7, components=rounded))
    flipped = source.components.copy()
    flipped[-1] *= -1
    bare = replace(source, mean=None, components=None)
    others = [
        {"size": 64},
        {"regions": 79},
        {"checksum": "1" * 64},
        {"mean": source.mean + 0.1},
        {"components": flipped},
    ]
    for change in [*others, {"components": source.components[:8]}]:
        assert not source.matches(replace(source, **change))
    assert bare.matches(bare) and not bare.matches(source) and not source.matches(bare)


def test_a_row_projects_alike_alone_and_among_others(source, raw):
    together = source.project(raw)
    assert together.dtype == np.float32
    assert np.array_equal(together, [source.project(row) for row in raw])
    assert np.array_equal(together[3:8], source.project(np.asfortranarray(raw[3:8])))
    np.testing.assert_allclose(together, (raw - source.mean) @ source.components.T.astype(float), atol=1e-3)


def test_without_a_projection(raw):
    source = FeatureSource.from_config(FeatureSource("name", 32, "abc", None, None).to_config())
    assert np.array_equal(source.project(raw), raw)


def test_other_weights_are_refused(source):
    with pytest.raises(InputError, match="has other weights"):
        source.load_backbone()


def test_importing_needs_no_tensorflow():
    modules = "d2ia_tf.backbones.extraction, d2ia_tf.backbones.feature_source, d2ia_tf.photos.sidecars"
    code = f"import sys, {modules}; print('tensorflow' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).strip()
        == b"False"
    )
