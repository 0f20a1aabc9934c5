"""Where training runs: one device, several, or several machines."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import tensorflow as tf

from d2ia_tf.backbones.hardware import has_gpu, has_gpu_driver
from d2ia_tf.dpp.compiling import use_xla
from d2ia_tf.errors import InputError, reading

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Devices:
    strategy: tf.distribute.Strategy = field(default_factory=tf.distribute.get_strategy)
    is_distributed: bool = False
    is_chief: bool = True
    xla: bool | None = None

    @staticmethod
    def choose(strategy: str = "single", xla: bool | None = None) -> "Devices":
        """Call this before any other use of TensorFlow, which several workers require."""
        if has_gpu_driver() and not has_gpu():
            _log.warning(
                "Warning: this machine has a GPU's driver, but TensorFlow cannot use the GPU, so this runs "
                "on the CPU. Install the gpu extra (pip install '.[gpu]'). To see the cause, run "
                "python -c \"import tensorflow as tf; tf.config.list_physical_devices('GPU')\""
            )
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

    @property
    def description(self) -> str:
        """Such as "CPU", or "NVIDIA A100, 2 replicas"."""
        gpus = tf.config.get_visible_devices("GPU")
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU") if gpus else "CPU"
        replicas = f", {self.strategy.num_replicas_in_sync} replicas" if self.is_distributed else ""
        return name + replicas + (", XLA" if self.jit_compile else "")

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
