import importlib.util
import subprocess
import sys

import numpy as np
import pytest

from d2ia_tf.backbones import conversion, hardware, openvino_engine
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.tower import Tower
from d2ia_tf.errors import InputError

needs_openvino = pytest.mark.skipif(
    not importlib.util.find_spec("openvino"), reason="OpenVINO is only for x86"
)


def test_the_graph_for_a_gpu_is_close_to_float32(tiny_siglip):
    """Half precision under XLA, here on the CPU."""
    backbone = FeatureSource.of_regions(tiny_siglip).load_backbone()
    pixels = np.random.default_rng(0).integers(0, 256, (2, 56, 56, 3), np.uint8)
    exact, half = (
        conversion.trace_tower(backbone, 2, is_half, xla=is_half)(pixels)["embeddings"].numpy()
        for is_half in (False, True)
    )
    assert (exact * half).sum(axis=2).min() > 0.99 and not np.array_equal(exact, half)


def test_a_gpu_gets_one_shape_however_many_photos_there_are(tiny_siglip, monkeypatch):
    backbone, trace, traces = (
        FeatureSource.of_regions(tiny_siglip).load_backbone(),
        conversion.trace_tower,
        [],
    )

    def counted(*arguments, **options):
        traces.append((trace(*arguments, **options), options))
        return traces[-1][0]

    monkeypatch.setattr(conversion, "trace_tower", counted)
    monkeypatch.setattr(hardware, "has_gpu", lambda: True)
    monkeypatch.setattr("d2ia_tf.backbones.tower.GPU_BATCH", 4)
    tower = Tower(backbone, "tensorflow", "auto")
    pixels = np.random.default_rng(0).integers(0, 256, (4, 56, 56, 3), np.uint8)
    np.testing.assert_array_equal(tower(pixels[:3]), tower(pixels)[:3])
    ((traced, options),) = traces
    assert traced.inputs[0].shape == pixels.shape and options == {"xla": True}


def test_float32_never_takes_cached_half_embeddings(tiny_siglip, photos, tmp_path, monkeypatch):
    def row(precision, cache):
        monkeypatch.setenv("D2IA_CACHE", str(tmp_path / cache))
        return next(FeatureSource.of_regions(tiny_siglip).features(photos[:1], precision=precision))[1]

    if not openvino_engine.has_bfloat16():
        with pytest.raises(InputError, match="half precision needs"):
            row("half", "both")
        return
    half = row("half", "both")
    np.testing.assert_array_equal(row("float32", "both"), exact := row("float32", "alone"))
    assert not np.array_equal(half, exact) and half[:32] @ exact[:32] > 0.99


@needs_openvino
def test_the_engine_loads_no_telemetry():
    code = "from d2ia_tf.backbones import openvino_engine as engine; import sys; engine.target()\n"
    code += "assert not [name for name in sys.modules if 'telemetry' in name]"
    subprocess.run([sys.executable, "-c", code], check=True)


@needs_openvino
def test_openvino_runs_the_tower_on_any_x86_processor(tiny_siglip, photos, tmp_path, monkeypatch):
    """Where the processor has no bfloat16, OpenVINO takes the nearest type that it has."""
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path))
    monkeypatch.setattr(openvino_engine, "has_bfloat16", lambda: True)
    source = FeatureSource.of_regions(tiny_siglip)
    half, exact = (next(source.features(photos[:1], precision=each))[1] for each in ("half", "float32"))
    assert not np.array_equal(half, exact) and half[:32] @ exact[:32] > 0.99
