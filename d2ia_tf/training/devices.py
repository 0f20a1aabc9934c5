"""Where training runs: one device, several, or several machines."""

import json
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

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
            # cuDNN and scatter kernels otherwise add in any order, and a resumed run would drift.
            tf.config.experimental.enable_op_determinism()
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

    def scope(self) -> AbstractContextManager[Any]:
        return self.strategy.scope()
