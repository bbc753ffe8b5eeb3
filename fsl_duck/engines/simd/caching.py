"""Kernels are cached on disk, under a name that changes with the sources they are built from.

numba itself watches only the file that defines a kernel. It would go on running old machine code
after an edit to a helper or a constant in any other.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from fsl_duck.data import encoding

_SIMD = Path(__file__).parent


def cached(function: Callable, **options: Any) -> Any:
    """Compile a function on its first call, or load what the same sources compiled to before."""
    # numba names the cache's files after the function. With a new name it never even reads an old
    # index, whose pickled signatures may mention classes that have since moved.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    return njit(cache=True, **options)(function)


def sources(package: Path) -> list[Path]:
    """Return the files that a package's kernels may draw on: its own, and those engines share."""
    modules = {path for folder in (package, _SIMD, _SIMD.parent) for path in folder.glob("*.py")}
    return sorted({*modules, Path(encoding.__file__)})


@functools.cache
def _digest(package: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources(package)))).hexdigest()[:12]
