"""What surrounds a fit: one thread, warnings kept for the thread that caused them, no stdout.

Warning filters, `sys.stdout` and the BLAS pool belong to the process. So the first thread to start
fitting changes them, and the last to finish puts them back.
"""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _ThisThread(threading.local):
    caught: list[Warning] | None = None


class _Process:
    def __init__(self) -> None:
        self.lock, self.n_fitting, self.changes = threading.Lock(), 0, ExitStack()


_thread, _process = _ThisThread(), _Process()


@contextmanager
def isolated() -> Iterator[list[Warning]]:
    """Yield the list that collects this thread's warnings."""
    pools = _thread_pools(len(sys.modules))
    with _process.lock:
        if not _process.n_fitting:
            _change_process(_process.changes, pools)
        _process.n_fitting += 1
    outer, _thread.caught = _thread.caught, []
    try:
        warnings.simplefilter("always")
        # scikit-learn's kNN resolves distance ties differently on two threads.
        with pools.limit(limits=1):
            yield _thread.caught
    finally:
        _thread.caught = outer
        with _process.lock:
            _process.n_fitting -= 1
            if not _process.n_fitting:
                _process.changes.close()


def _change_process(changes: ExitStack, pools: ThreadpoolController) -> None:
    changes.enter_context(pools.select(user_api="blas").limit(limits=1))
    changes.enter_context(redirect_stdout(sys.stderr))
    changes.enter_context(warnings.catch_warnings())
    show = warnings.showwarning

    def keep(message: Any, *details: Any) -> None:
        if _thread.caught is None:
            show(message, *details)
        else:
            _thread.caught.append(message)

    warnings.showwarning = keep  # type: ignore[assignment]


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Find the thread pools again after any import, which may have brought its own."""
    return ThreadpoolController()
