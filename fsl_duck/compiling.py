"""The one way to compile a function with numba and keep its machine code on disk.

The cache's name changes with every source that the function may be built from. numba itself
watches only the file that defines it, and would go on running old machine code after an edit to a
helper or a constant in any other. A cache that cannot be used costs a compilation, nothing more.
"""

import functools
import hashlib
import logging
import multiprocessing
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)


def compiled(function: Function, **options: Any) -> Function:
    """Compile a function on its first call, or load what the same sources compiled to before.

    It releases the GIL. The options are those of `numba.njit`.
    """
    # numba names the cache's files after the function. With a new name it never even reads an old
    # index, whose pickled signatures may mention classes that have since moved.
    function.__qualname__ += "_" + _digest(function.__module__)
    dispatcher: Any = njit(nogil=True, **options)(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:
        _say_uncached()
    return dispatcher


def sources(module: str) -> list[Path]:
    """Return a module's file and those of its package that it imports from, however indirectly."""
    package, found, waiting = module.partition(".")[0], set(), [module]
    while waiting:
        name = waiting.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and name.partition(".")[0] == package and file not in found:
            found.add(file)
            waiting += _imports(file)
    return sorted(map(Path, found))


@functools.cache
def _imports(file: str) -> list[str]:
    """Return the dotted names in a file's `from ... import ...` lines. Some are modules."""
    return [
        name.decode()
        for module, members in _IMPORT.findall(Path(file).read_bytes())
        for name in (module, *(module + b"." + member for member in re.findall(rb"\w+", members)))
    ]


@functools.cache
def _digest(module: str) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources(module)))).hexdigest()[:12]


class _Cache(FunctionCache):
    """numba's cache, but a full disk or a damaged file does not stop the job."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except _UNUSABLE:
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except _UNUSABLE:
            _say_uncached()


@functools.cache
def _say_uncached() -> None:
    if multiprocessing.parent_process() is None:
        logging.getLogger("fsl_duck").warning(
            "Compiled code cannot be saved here, so every run compiles it again. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        )
