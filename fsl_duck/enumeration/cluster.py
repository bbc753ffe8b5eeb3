"""Running tasks on a Dask cluster, on those of its workers that give this process's scores."""

import math
import time
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, InvalidStateError
from contextlib import suppress
from importlib import metadata
from typing import Any

from fsl_duck.enumeration.workers import Workers, packed, run_packed
from fsl_duck.errors import FslDuckError
from fsl_duck.progress import say
from fsl_duck.scoring.identity import environment

LOST_SCHEDULER = "Lost the Dask scheduler. Start it again and run the same command to carry on."
_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 2.0


def installation() -> str:
    """Name what a worker must have in common with the process that it works for."""
    return f"fsl-duck {metadata.version('fsl-duck')}, {environment()}"


class Cluster(Workers):
    """Workers come and go as a queue grants them, and each is checked before its first task."""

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
        self._address = address
        self._matches: dict[str, bool] = {}
        self._threads: dict[str, int] | None = None
        self._counted = -math.inf
        # Each unfinished task's future on the cluster, and the workers that may take it.
        self._running: dict[Future[Any], tuple[Any, set[str]]] = {}

    def count(self) -> int:
        return max(sum(self._usable().values()), 1)

    def backlog(self) -> int:
        return 3 * sum(self._usable().values())

    def _usable(self) -> dict[str, int]:
        if self._threads is None or time.monotonic() - self._counted > _RECOUNT_SECONDS:
            if self._client.status != "running":
                raise FslDuckError(LOST_SCHEDULER)
            present = self._client.nthreads()
            usable = {worker: n for worker, n in present.items() if self._matches_ours(worker)}
            if self._matches and not any(self._matches.values()):
                raise FslDuckError(
                    f"No worker at {self._address} has {installation()}, so their scores could "
                    "differ from those made here. Install the same on them."
                )
            if not usable and self._threads != {}:
                say(f"The scheduler at {self._address} has no worker to use. Waiting for one.")
            self._threads, self._counted = usable, time.monotonic()
            self._give_up_stranded(set(usable))
        return self._threads

    def _matches_ours(self, worker: str) -> bool:
        if worker not in self._matches:
            try:
                found = self._client.run(installation, workers=[worker])[worker]
            except OSError:
                # It has left again, or is not ready yet.
                return False
            except Exception as error:
                found = f"no usable fsl-duck ({type(error).__name__}: {error})"
            self._matches[worker] = found == installation()
            if not self._matches[worker]:
                say(f"Leaving out the worker {worker}. It has {found}, not {installation()}.")
        return self._matches[worker]

    def _give_up_stranded(self, usable: set[str]) -> None:
        """Fail the tasks whose workers have all gone, so that they are submitted again."""
        for future, (remote, allowed) in list(self._running.items()):
            if future.done():
                del self._running[future]
            elif not allowed & usable:
                with suppress(InvalidStateError):
                    future.set_exception(BrokenExecutor("Its workers have left."))
                    remote.cancel()

    def share(self, value: Any) -> Any:
        key, content = packed(value)
        # As a task's result the table moves to each worker once. Unlike scattered data, it
        # also survives the loss of every worker that holds it.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return key, self._client.submit(bytes, content, key=f"fsl-duck-table-{key}")

    def submit(self, task: Callable[..., Any], shared: Any, *arguments: Any) -> Future[Any]:
        allowed = set(self._threads or ())
        remote = self._client.submit(
            run_packed, task, *shared, *arguments, workers=list(allowed), pure=False
        )
        future: Future[Any] = Future()

        def settle(finished: Any) -> None:
            with suppress(InvalidStateError):
                try:
                    future.set_result(finished.result())
                except BaseException as error:
                    future.set_exception(error)

        self._running[future] = remote, allowed
        remote.add_done_callback(settle)
        return future

    def stop(self, abort: bool) -> None:
        self._client.close()
