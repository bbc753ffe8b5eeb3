"""Where tasks run: in this process, in local processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from fsl_duck.errors import FslDuckError
from fsl_duck.process import collect_less
from fsl_duck.progress import say

# Below this much work, starting processes that import scikit-learn costs more than it saves.
_WORTH_PROCESSES_SECONDS = 4.0
_CONNECT_SECONDS = 5


class Workers:
    """Runs each task at once, in this process."""

    def count(self) -> int:
        return 1

    def backlog(self) -> int:
        """Return how many tasks to keep submitted."""
        return 1

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(task(*arguments))
        return future

    def stop(self, abort: bool) -> None:
        """Let go of the workers. After an abort, their tasks are of no use."""


class Processes(Workers):
    def __init__(self, jobs: int) -> None:
        self._jobs = jobs

    def _pool(self) -> Any:
        from joblib.externals.loky import get_reusable_executor

        # The pool outlives a run, and is replaced here if one of its workers has died.
        return get_reusable_executor(
            self._jobs, timeout=60, initializer=_follow, initargs=(os.getpid(),)
        )

    def count(self) -> int:
        return self._jobs

    def backlog(self) -> int:
        return 2 * self.count()

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._pool().submit(task, *arguments)

    def stop(self, abort: bool) -> None:
        if abort:
            self._pool().shutdown(wait=True, kill_workers=True)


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


class Cluster(Workers):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise FslDuckError(
                "--scheduler needs Dask. In the fsl-duck checkout, run: pip install '.[cluster]'"
            ) from error
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FslDuckError(
                f"Could not reach a Dask scheduler at {address}: {error}. Check the address, "
                "such as tcp://HOST:8786, and that `dask scheduler` is running there."
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted = 0, -float("inf")
        if not self._client.nthreads():
            say(f"The scheduler at {address} has no worker yet. Waiting for one.")

    def count(self) -> int:
        """Count again now and then: workers come and go as a queue grants them."""
        if time.monotonic() - self._counted > 5:
            if self._client.status != "running":
                raise FslDuckError(LOST_SCHEDULER)
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return max(self._threads, 1)

    def backlog(self) -> int:
        return 3 * self.count()

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._executor.submit(task, *arguments)

    def stop(self, abort: bool) -> None:
        self._client.close()


LOST_SCHEDULER = "Lost the Dask scheduler. Start it again and run the same command to carry on."


def local_jobs(jobs: int | None) -> int:
    """Return the number of processes to use; all cores by default or for -1."""
    from joblib import cpu_count

    if jobs is not None and jobs < 1 and jobs != -1:
        raise FslDuckError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use all cores.")
    return cpu_count() if jobs in (None, -1) else jobs


@contextmanager
def start_workers(
    seconds: float, jobs: int | None = None, scheduler: str | None = None
) -> Iterator[Workers]:
    """Yield the workers that suit this many core-seconds of work."""
    count = local_jobs(jobs)
    if scheduler is not None:
        workers: Workers = Cluster(scheduler)
    elif count > 1 and seconds > _WORTH_PROCESSES_SECONDS:
        workers = Processes(count)
    else:
        workers = Workers()
    try:
        yield workers
    except BaseException:
        workers.stop(abort=True)
        raise
    workers.stop(abort=False)
