"""Apache Spark hands out the shards, and tries those of a lost executor again."""

import importlib
import os
import shutil
import sys
import tarfile
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from d2ia_tf.batch.results import Results
from d2ia_tf.batch.shards import Shard
from d2ia_tf.batch.worker import Job, Outcome, tag_shard
from d2ia_tf.errors import InputError
from d2ia_tf.runtime.opening import StoredTagger
from d2ia_tf.runtime.shipped import model_file

_NO_OTHER_MASTER = "submit"


def tag_on_spark(master: str, job: Job, results: Results, shards: Sequence[Shard]) -> list[Outcome]:
    """A shard is one task. A running Spark context is used, and left running."""
    with _context(master) as context, tempfile.TemporaryDirectory() as scratch:
        task = partial(_run_task, _shipped(job, context, Path(scratch)), results)
        outcomes = context.parallelize(shards, len(shards)).map(task).collect()
    for outcome in outcomes:
        if isinstance(outcome, InputError):
            raise outcome
    return outcomes


def use_given_gpu() -> None:
    """Spark names a task's GPU, but does not hide the others. It sets the cores as OMP_NUM_THREADS."""
    task = sys.modules["pyspark"].TaskContext.get() if "pyspark" in sys.modules else None
    if task and "gpu" in task.resources():
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(task.resources()["gpu"].addresses)
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


@contextmanager
def _context(master: str) -> Iterator[Any]:
    pyspark = _pyspark()
    if running := pyspark.SparkContext._active_spark_context:
        yield running
        return
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later; install it, or set JAVA_HOME")
    settings = pyspark.SparkConf().setAppName("d2ia batch").set("spark.log.level", "ERROR")
    if master != _NO_OTHER_MASTER:
        settings.setMaster(master)
    if master.startswith("local"):  # It then listens on this machine only, and its workers have this package.
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        context = pyspark.SparkContext(conf=settings)
    except Exception as error:  # Py4J's and Spark's own, whose second line has the cause
        raise InputError(
            f"Spark did not start on {master}: {' '.join(str(error).splitlines()[:2])}"
        ) from error
    with context:
        yield context


def _shipped(job: Job, context: Any, scratch: Path) -> Job:
    """Sends the model, and a backbone that is a folder. The job names them as they are on an executor."""
    model, tagger, backbone = scratch / f"{uuid.uuid4().hex}.keras", job.tagger, job.request.backbone
    if isinstance(tagger, StoredTagger):
        shutil.copyfile(model_file(tagger.name_or_path), model)
        tagger = replace(tagger, name_or_path=model.name)
    else:
        tagger.load().save(model)
        tagger = StoredTagger(model.name)
    context.addFile(str(model))
    if backbone and Path(backbone).is_dir():
        with tarfile.open(archive := model.with_suffix(".tar"), "w", dereference=True) as files:
            for part in filter(Path.is_file, Path(backbone).iterdir()):
                files.add(part, part.name)
        context.addArchive(f"{archive}#{model.stem}")
        job = replace(job, request=replace(job.request, backbone=Path(model.stem)))
    return replace(job, tagger=tagger)


def _run_task(job: Job, results: Results, shard: Shard) -> Outcome | InputError:
    """An error of the model or of the options is returned, since trying again would not mend it."""
    use_given_gpu()
    folder = Path(_pyspark().SparkFiles.getRootDirectory())
    assert isinstance(job.tagger, StoredTagger)
    job = replace(job, tagger=replace(job.tagger, name_or_path=folder / job.tagger.name_or_path))
    if isinstance(job.request.backbone, Path):
        job = replace(job, request=replace(job.request, backbone=folder / job.request.backbone))
    try:
        return tag_shard(job, results, shard)
    except InputError as error:
        return error


def _pyspark() -> ModuleType:
    try:
        return importlib.import_module("pyspark")
    except ImportError as error:
        raise InputError("Spark needs PySpark; install d2ia-tf[spark]") from error
