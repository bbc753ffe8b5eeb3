"""Where tasks run on this machine: in this process, on its threads, or in a pool of our own."""

import os
import pickle
import signal
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from typing import Any, ClassVar

import cloudpickle

from fsl_duck.errors import FslDuckError
from fsl_duck.process import collect_less

_opened = threading.local()


class Workers:
    """Runs each task at once, in this process."""

    def count(self) -> int:
        return 1

    def backlog(self) -> int:
        """Return how many tasks to keep submitted."""
        return 1

    def share(self, value: Any) -> Any:
        """Return a handle on a value that many tasks take as their first argument."""
        return value

    def submit(self, task: Callable[..., Any], shared: Any, *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(task(shared, *arguments))
        return future

    def stop(self, abort: bool) -> None:
        """Let go of the workers. After an abort, their tasks are of no use."""


def packed(value: Any) -> tuple[str, bytes]:
    return uuid.uuid4().hex, cloudpickle.dumps(value)


def run_packed(task: Callable[..., Any], key: str, content: bytes, *arguments: Any) -> Any:
    """Run a task on a value that each thread unpacks once, so that what it prepares is reused."""
    if getattr(_opened, "key", None) != key:
        _opened.key = _opened.value = None
        _opened.value, _opened.key = pickle.loads(content), key
    return task(_opened.value, *arguments)


class _Several(Workers):
    def __init__(self, jobs: int) -> None:
        self._jobs = jobs

    def count(self) -> int:
        return self._jobs

    def backlog(self) -> int:
        return 2 * self._jobs

    def share(self, value: Any) -> Any:
        return packed(value)


class Threads(_Several):
    """They start at once, but only the engines' kernels run side by side on them."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._pool = ThreadPoolExecutor(jobs)

    def submit(self, task: Callable[..., Any], shared: Any, *arguments: Any) -> Future[Any]:
        return self._pool.submit(run_packed, task, *shared, *arguments)

    def stop(self, abort: bool) -> None:
        self._pool.shutdown(cancel_futures=True)


class Processes(_Several):
    """A pool that outlives a run. It is not joblib's, which the user's own code may be using."""

    _pools: ClassVar[dict[int, Any]] = {}

    @classmethod
    def are_running(cls, jobs: int) -> bool:
        return jobs in cls._pools

    def _pool(self) -> Any:
        # Unlike the standard library's, these processes do not run the user's script again.
        from joblib.externals.loky import ProcessPoolExecutor

        if self._jobs not in self._pools:
            self._pools[self._jobs] = ProcessPoolExecutor(
                self._jobs, timeout=60, initializer=_follow, initargs=(os.getpid(),)
            )
        return self._pools[self._jobs]

    def submit(self, task: Callable[..., Any], shared: Any, *arguments: Any) -> Future[Any]:
        try:
            return self._pool().submit(run_packed, task, *shared, *arguments)
        except BrokenExecutor:
            self.stop(abort=True)
            return self._pool().submit(run_packed, task, *shared, *arguments)

    def stop(self, abort: bool) -> None:
        if abort and (pool := self._pools.pop(self._jobs, None)):
            pool.shutdown(wait=True, kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    collect_less()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def local_jobs(jobs: int | None) -> int:
    """Return the number of processes: all cores by default or for -1, all but one for -2."""
    from joblib import cpu_count

    if jobs == 0:
        raise FslDuckError("--jobs is 0. Give 1 or more, or leave it out to use all cores.")
    if jobs is None:
        return cpu_count()
    return jobs if jobs > 0 else max(1, cpu_count() + 1 + jobs)
