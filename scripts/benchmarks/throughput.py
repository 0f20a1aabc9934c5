"""New photos through whole commands, start included, beside the bare tower in OpenVINO."""

import shutil
import tarfile
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from d2ia_tf.backbones import openvino_engine
from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.conversion import to_litert, trace_tower
from d2ia_tf.backbones.feature_source import FeatureSource
from scripts.benchmarks.commands import measure_command
from scripts.benchmarks.photos import CAMERA, SMALL, Photos, report, seconds, tag_command, use_an_empty_cache

_BATCH, _SHARDS, _EMPTY_SHARDS = 8, 10, 200


def run(count: int) -> None:
    backbone = FeatureSource.of_regions().load_backbone()
    with tempfile.TemporaryDirectory() as scratch:
        use_an_empty_cache(Path(scratch, "cache"))
        photos = Photos(Path(scratch))
        bare = _bare_tower(backbone, Path(scratch), count // 2)
        rates = {}
        for precision in ["float32", "int8", *["half"] * ("half" in bare)]:
            seconds(tag_command(photos.new(1), flag := f"--precision={precision}"))  # converts it
            rates[precision] = (
                measure_command(f"tag {flag}", scratch, "tag", str(photos.new(count)), flag) / count
            )
            ratio = bare.get(precision, min(bare.values())) / rates[precision]
            report(
                f"  each of {count} photos",
                f"{1e3 * rates[precision]:.0f} ms",
                f"{ratio:.2f} times the bare tower",
            )
        _shards(photos, Path(scratch), count, rates.get("half", rates["float32"]))
        for size in (SMALL, CAMERA):
            files, started = list(photos.new(8, size).iterdir()), time.process_time()
            for file in files:
                backbone.decode(file)
            report(
                f"Decoding JPEGs of {size[0]} x {size[1]}",
                f"{8 / (time.process_time() - started):.0f} a second a core",
            )


def _bare_tower(backbone: Backbone, scratch: Path, count: int) -> dict[str, float]:
    """Seconds a photo in batches, by precision. It gets pixels, and gives embeddings."""
    (graph := scratch / "tower.tflite").write_bytes(to_litert(trace_tower(backbone, _BATCH)))
    pixels = np.random.default_rng(0).integers(0, 256, (_BATCH, backbone.size, backbone.size, 3), np.uint8)
    times = {}
    for precision, hint in [("float32", "f32"), *[("half", "bf16")] * openvino_engine.has_bfloat16()]:
        settings = {"INFERENCE_PRECISION_HINT": hint, "ENABLE_HYPER_THREADING": True}
        tower = openvino_engine.core().compile_model(graph, "CPU", settings)
        tower(pixels)
        batches, started = max(1, count // _BATCH), time.perf_counter()
        for _ in range(batches):
            tower(pixels)
        times[precision] = (time.perf_counter() - started) / (batches * _BATCH)
        report(f"OpenVINO's bare tower, {precision}", f"{1e3 * times[precision]:.0f} ms a photo")
    return times


def _shards(photos: Photos, scratch: Path, count: int, of_tag: float) -> None:
    def timed(title: str, shards: str, *flags: str) -> float:
        return measure_command(
            title, str(scratch), "batch", shards, f"--out={tempfile.mkdtemp(dir=scratch)}", *flags
        )

    for number in range(_SHARDS):
        _write_tar(scratch / f"full/{number}.tar", photos.new(count // _SHARDS).iterdir())
    timed("batch, 1 shard", "full/0.tar")
    each = timed(f"batch, {_SHARDS} shards", "full") / (count // _SHARDS * _SHARDS)
    report("  each photo", f"{1e3 * each:.0f} ms", f"{of_tag / each:.2f} times the rate of tag")
    if shutil.which("java"):
        for number in range(_EMPTY_SHARDS):
            _write_tar(scratch / f"empty/{number}.tar", [])
        timed("Spark, 1 empty shard", "empty/0.tar", "--spark=local[1]")
        timed(f"Spark, {_EMPTY_SHARDS} empty shards", "empty", "--spark=local[1]")


def _write_tar(path: Path, photos: Iterable[Path]) -> None:
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w") as archive:
        for photo in photos:
            archive.add(photo, photo.name)
