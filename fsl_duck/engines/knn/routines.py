"""The compiled routines of the installed scikit-learn that decide between tied neighbors.

Their outcome depends on the C++ library and the BLAS, so the kernels call them and do not imitate
them. They are exported for Cython, with no promise of stability: if a signature is not the one
expected here, `FOUND` is false and the engine covers nothing.
"""

import importlib
import re
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address
from sklearn.neighbors import KDTree

# BLAS_Order and BLAS_Trans of sklearn.utils._cython_blas.
ROW_MAJOR, AS_IS, TRANSPOSED = 0, 110, 116

_ENUMS = dict.fromkeys(["BLAS_Order", "BLAS_Trans"], types.intc)
_TYPES = {"void": types.void, "int": types.intc, "intp_t": types.intp, "double": types.float64}


def _routine(module: str, name: str, result: str, parameters: str) -> Any:
    """Return the float64 variant of a routine, callable from numba, or None if it has changed."""
    module, export = f"sklearn.{module}", f"__pyx_fuse_1{name}"
    try:
        capsule = importlib.import_module(module).__pyx_capi__[export]
    except (ImportError, AttributeError, KeyError):
        return None
    declared = re.sub(r"(enum )?__pyx_t_\w+_(?=BLAS_|intp_t)| const", "", repr(capsule))
    if f'"{result} ({parameters})"' not in declared:
        return None
    # Cached kernels link by name, so they survive the address changing from process to process.
    symbol = f"fsl_duck_{name}"
    binding.add_symbol(symbol, get_cython_function_address(module, export))
    kinds = [
        types.voidptr if kind.endswith("*") else (_TYPES | _ENUMS)[kind]
        for kind in parameters.split(", ")
    ]
    return types.ExternalFunction(symbol, _TYPES[result](*kinds))


heap_push = _routine(
    "utils._heap", "heap_push", "int", "double *, intp_t *, intp_t, double, intp_t"
)
partition = _routine(
    "neighbors._partition_nodes",
    "partition_node_indices",
    "int",
    "double *, intp_t *, intp_t, intp_t, intp_t, intp_t",
)
dot = _routine("utils._cython_blas", "_dot", "double", "int, double *, int, double *, int")
gemm = _routine(
    "utils._cython_blas",
    "_gemm",
    "void",
    "BLAS_Order, BLAS_Trans, BLAS_Trans, int, int, int, "
    "double, double *, int, double *, int, double, double *, int",
)

FOUND = all(routine is not None for routine in (heap_push, partition, dot, gemm))


@cache
def tree_rounds_each_step() -> bool:
    """Say whether the kd-tree rounds each square, then each sum, in column order, as we do.

    Compilers for some processors fuse the two, which changes the last digit of many distances.
    """
    points = np.sin(np.arange(1, 1501)).reshape(100, 15)
    distances, _ = KDTree(points).query(np.zeros((1, 15)), k=len(points))
    return np.array_equal(distances[0], np.sort(np.sqrt((points**2).cumsum(axis=1)[:, -1])))
