"""Where training runs: one device, several, or several machines."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import tensorflow as tf

from d2ia_tf.dpp.compiling import use_xla
from d2ia_tf.errors import InputError, reading


@dataclass(frozen=True)
class Devices:
    strategy: tf.distribute.Strategy = field(default_factory=tf.distribute.get_strategy)
    is_distributed: bool = False
    is_chief: bool = True
    xla: bool | None = None

    @staticmethod
    def choose(strategy: str = "single", xla: bool | None = None) -> "Devices":
        """Call this before any other use of TensorFlow, which several workers require."""
        if strategy == "single":
            # Op determinism stays off: under it Keras does not compile, and it cannot be turned off again.
            return Devices(xla=xla)
        if xla:
            raise InputError(f"--xla does not work with --strategy={strategy}")
        if strategy == "mirrored":
            devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
            return Devices(tf.distribute.MirroredStrategy(devices), is_distributed=True, xla=False)
        if not os.environ.get("TF_CONFIG"):
            raise InputError(
                "--strategy=multi-worker needs the cluster in the environment variable TF_CONFIG"
            )
        with reading("TF_CONFIG", 'JSON with a "cluster" and a "task"'):
            config = json.loads(os.environ["TF_CONFIG"])
            cluster, task = config["cluster"], config["task"]
            cluster[task["type"]][task["index"]]
        is_chief = task["index"] == 0 and task["type"] == ("chief" if "chief" in cluster else "worker")
        return Devices(tf.distribute.MultiWorkerMirroredStrategy(), True, is_chief, xla=False)

    @property
    def jit_compile(self) -> bool:
        return use_xla(self.xla)

    @contextmanager
    def scope(self) -> Iterator[None]:
        with _true_float32(), self.strategy.scope():
            yield


@contextmanager
def _true_float32() -> Iterator[None]:
    """Under TF32 a GPU multiplies with 10 bits of mantissa, and DIA's Cholesky factor turns NaN."""
    settings = tf.config.experimental
    before = settings.tensor_float_32_execution_enabled()
    settings.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        settings.enable_tensor_float_32_execution(before)
