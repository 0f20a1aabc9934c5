"""What this process may compute on. Asking loads TensorFlow only on a machine with a GPU's driver."""

import functools
import importlib
import math
import os
from contextlib import suppress
from pathlib import Path

from d2ia_tf.backbones.quiet import without_stderr

_GPU_DEVICES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # of NVIDIA, WSL and AMD
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # of cgroups 2 and 1
_MOST_THREADS = 16


def core_count() -> int:
    """`OMP_NUM_THREADS`, or else the cores that the affinity mask and a container's quota leave."""
    with suppress(KeyError, ValueError):
        return max(1, int(os.environ["OMP_NUM_THREADS"]))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # No limit is written as "max" or as -1.
            quota, period = map(int, " ".join((_CGROUP / name).read_text() for name in names).split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return min(cores, _MOST_THREADS)


def has_gpu_driver() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and any(map(os.path.exists, _GPU_DEVICES))


def has_gpu() -> bool:
    return has_gpu_driver() and _tensorflow_finds_gpu()


@functools.cache
def _tensorflow_finds_gpu() -> bool:
    with without_stderr():
        return bool(importlib.import_module("tensorflow").config.list_physical_devices("GPU"))
