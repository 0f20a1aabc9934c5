"""Running a converted tower in bfloat16 with OpenVINO. In float32, LiteRT starts sooner."""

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


def has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16 itself. Emulating it is slower than float32."""
    # It needs AVX-512, which NumPy can rule out without the 0.1 s of importing OpenVINO.
    simd: Any = np.show_config("dicts")["SIMD Extensions"]
    has_avx512 = any("AVX512" in name for name in [*simd.get("baseline", ()), *simd.get("found", ())])
    is_worth_asking = has_avx512 and importlib.util.find_spec("openvino") is not None
    return is_worth_asking and "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def target() -> list[Any]:
    """What a compiled tower depends on, beside its graph."""
    processor = (
        core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    )
    return [_openvino().get_version(), *processor]


def compile_graph(litert_graph: bytes) -> bytes:
    """Compiling takes seconds, and loading the result a fraction of one."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        (path := Path(scratch, "tower.tflite")).write_bytes(litert_graph)
        try:
            core().compile_model(path, "CPU", _settings()).export_model(compiled := io.BytesIO())
        except RuntimeError as error:
            raise ConversionError(str(error).strip().splitlines()[-1][:200]) from error
    return compiled.getvalue()


class Runner:
    """A compiled tower, on all the cores that this process may use."""

    def __init__(self, path: Path) -> None:
        self._weights = _openvino().Tensor(np.memmap(path, np.uint8, "c"), shared_memory=True)
        self._request = core().import_model(self._weights, "CPU", _settings()).create_infer_request()
        self._turn = threading.Lock()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with self._turn:
            return self._request.infer([pixels])[0]


def _settings() -> dict[str, Any]:
    return {
        "INFERENCE_PRECISION_HINT": "bf16",
        "INFERENCE_NUM_THREADS": core_count(),
        "ENABLE_CPU_PINNING": False,  # Several processes would all pin themselves to the first cores.
        "ENABLE_HYPER_THREADING": True,
    }


@functools.cache
def core() -> Any:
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
