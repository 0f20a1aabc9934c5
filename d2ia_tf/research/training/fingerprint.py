"""A fingerprint of a method's own code, so that a run of edited code is not taken for finished."""

import functools
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_METHODS = "d2ia_tf.research.methods"
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def code_digest(train: Any) -> str:
    """Covers `train`, and the functions, classes and constants of its author's that it names, at any depth.

    It is made from bytecode, so comments and layout do not count. Take it before the method runs, since
    that may fill a list or a cache that the code names.
    """
    home = getattr(getattr(train, "func", train), "__module__", None) or ""
    walk = _Walk(".".join(home.split(".")[:4]) if home.startswith(_METHODS) else home.partition(".")[0])
    return hashlib.sha256("\0".join(walk.parts(train, ())).encode(errors="replace")).hexdigest()[:16]


class _Walk:
    def __init__(self, home: str) -> None:
        self._home = home
        self._seen: dict[int, Any] = {}

    def parts(self, value: Any, names: tuple[str, ...]) -> Iterator[str]:
        """`names` are those that the code which refers to `value` uses, and so may look up in a module."""
        if isinstance(value, str | bytes | int | float | None):
            yield repr(value)
        elif isinstance(value, np.ndarray | np.generic):
            yield hashlib.sha256(value.tobytes()).hexdigest()
        elif isinstance(value, set | frozenset):
            yield from sorted(part for item in value for part in self.parts(item, names))
        elif isinstance(value, ModuleType):
            if self._is_own(value.__name__):
                members = (vars(value)[name] for name in names if name in vars(value))
                yield from self.parts([each for each in members if not inspect.ismodule(each)], ())
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            yield from self._inner_parts(value, names)

    def _inner_parts(self, value: Any, names: tuple[str, ...]) -> Iterator[str]:
        inner: list[Any] = []
        if isinstance(value, tuple | list | dict):
            inner = list(value.items() if isinstance(value, dict) else value)
        elif isinstance(value, CodeType):
            inner = [value.co_code, *value.co_names, *value.co_consts]
        elif isinstance(value, functools.partial):
            inner = [value.func, value.args, value.keywords]
        elif inspect.ismethod(value) or isinstance(value, staticmethod | classmethod):
            inner = [value.__func__]
        elif isinstance(value, property | functools.cached_property):
            inner = [value.fget if isinstance(value, property) else value.func]
        elif callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            inner = [value.__wrapped__]
        elif isinstance(value, FunctionType) and self._is_own(value.__module__):
            names = _names_in(value.__code__)
            used = [value.__globals__[name] for name in names if name in value.__globals__]
            closed = inspect.getclosurevars(value).nonlocals
            inner = [value.__code__, value.__defaults__, value.__kwdefaults__, closed, *used]
        elif isinstance(value, type) and self._is_own(value.__module__):
            members = (member for name, member in vars(value).items() if name[0] != "_" or callable(member))
            inner = [*value.__bases__, *members]
        elif self._is_own(type(value).__module__):
            inner = [type(value)]
        for each in inner:
            yield from self.parts(each, names)

    def _is_own(self, module: str | None) -> bool:
        if not module or f"{module}.".startswith(f"{self._home}."):
            return bool(module)
        file = getattr(sys.modules.get(module), "__file__", None)
        is_library = file is None or any(Path(file).is_relative_to(folder) for folder in _LIBRARIES)
        return not is_library and module.partition(".")[0] != "d2ia_tf"


def _names_in(code: CodeType) -> tuple[str, ...]:
    nested = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names_in(each))
    return tuple(dict.fromkeys([*code.co_names, *nested]))
