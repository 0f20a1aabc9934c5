"""On real executor processes, which listen on loopback only."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.batch.shards import jpeg, rows_in, rows_of_tag, write_tar

pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
# One program, since Spark takes seconds to start.
PROGRAM = """
import sys, d2ia_tf
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local-cluster[2,1,1024]")
spark = spark.config("spark.ui.enabled", "false").getOrCreate()
print(d2ia_tf.tag_shards("in", "out", sys.argv[1], spark="submit", backbone=sys.argv[2]))
frame = spark.read.format("binaryFile").load("photos").selectExpr("path as key", "content")
frame.mapInArrow(d2ia_tf.arrow_tagger(sys.argv[1]), d2ia_tf.RESULT_SCHEMA).write.parquet("frame")
"""


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            yield child
            yield from descendants(child)


def is_executor(pid):
    return b"CoarseGrainedExecutorBackend" in Path(f"/proc/{pid}/cmdline").read_bytes()


def writes_a_result(pid):
    return any(".draft" in os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir())


def kill_an_executor_at_work(driver):
    while driver.poll() is None:
        time.sleep(0.05)
        try:
            for executor in filter(is_executor, descendants(driver.pid)):
                if any(map(writes_a_result, its := list(descendants(executor)))):
                    for pid in (executor, *its):
                        os.kill(pid, signal.SIGKILL)
                    return True
        except (FileNotFoundError, ProcessLookupError):  # A process ended while it was being read.
            continue
    return False


def test_the_rows_are_those_of_tag_even_if_an_executor_is_killed(tmp_path, model, tagger, tiny_siglip):
    shards = {
        name: {f"{name}{n:02}": jpeg(20 * place + n) for n in range(20)} for place, name in enumerate("abcd")
    }
    for name, images in shards.items():
        write_tar(tmp_path / f"in/{name}.tar", {f"{key}.jpg": image for key, image in images.items()})
    (tmp_path / "in/bad.tar").write_bytes(b"no tar")
    (tmp_path / "photos").mkdir()
    (photo := tmp_path / "photos/a.jpg").write_bytes(jpeg(0))
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    command = [sys.executable, "-c", PROGRAM, model, tiny_siglip]
    with (tmp_path / "log").open("w+") as log:
        with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log) as driver:
            was_killed = kill_an_executor_at_work(driver)
        said = (tmp_path / "log").read_text()
    assert driver.returncode == 0 and was_killed and "Lost executor" in said, said[-3000:]
    assert "tagged=4, skipped=0, images=80" in said and "bad.tar: cannot be read" in said
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        f"{name}.parquet" for name in shards
    ]
    for name, images in shards.items():
        assert rows_in(tmp_path / f"out/{name}.parquet") == rows_of_tag(tagger, images)
    assert rows_in(tmp_path / "frame") == rows_of_tag(tagger, {f"file:{photo}": jpeg(0)})
