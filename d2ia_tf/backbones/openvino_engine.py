"""Running a converted tower with OpenVINO, which is the fastest engine on x86 processors."""

import functools
import importlib
import importlib.util
import io
import sys
import tempfile
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from d2ia_tf.backbones.hardware import core_count
from d2ia_tf.backbones.litert import ConversionError

_TOOLS = "openvino.tools.ovc"


def is_installed() -> bool:
    return importlib.util.find_spec("openvino") is not None


def has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16 itself. Emulating it is slower than float32."""
    return is_installed() and "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def target() -> list[Any]:
    """What a compiled tower depends on, beside its graph."""
    processor = (
        _core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    )
    return [_openvino().get_version(), *processor]


def compile_graph(litert_graph: bytes, half: bool) -> bytes:
    """Compiling takes seconds, and loading the result a fraction of one."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        (path := Path(scratch, "tower.tflite")).write_bytes(litert_graph)
        try:
            _core().compile_model(path, "CPU", _settings(half)).export_model(compiled := io.BytesIO())
        except RuntimeError as error:
            raise ConversionError(str(error).strip().splitlines()[-1][:200]) from error
    return compiled.getvalue()


class Runner:
    """A compiled tower, on all the cores that this process may use."""

    def __init__(self, path: Path, half: bool) -> None:
        self._weights = _openvino().Tensor(np.memmap(path, np.uint8, "c"), shared_memory=True)
        self._request = _core().import_model(self._weights, "CPU", _settings(half)).create_infer_request()
        self._turn = threading.Lock()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with self._turn:
            return self._request.infer([pixels])[0]


def _settings(half: bool) -> dict[str, Any]:
    return {
        "INFERENCE_PRECISION_HINT": "bf16" if half else "f32",
        "INFERENCE_NUM_THREADS": core_count(),
        "ENABLE_CPU_PINNING": False,  # Several processes would all pin themselves to the first cores.
        "ENABLE_HYPER_THREADING": True,
    }


@functools.cache
def _core() -> Any:
    return _openvino().Core()


@functools.cache
def _openvino() -> ModuleType:
    """Without its conversion tools, since importing those sends usage statistics to their maker."""
    hidden = _TOOLS not in sys.modules
    sys.modules.setdefault(_TOOLS, None)  # type: ignore[arg-type]
    try:
        return importlib.import_module("openvino")
    finally:
        if hidden:
            del sys.modules[_TOOLS]
