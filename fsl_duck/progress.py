"""What a command says while it works. It all goes to stderr, through the logger `fsl_duck`."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fsl_duck.text import duration, printable

_SECONDS_BETWEEN_LINES = 30


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


logger = logging.getLogger("fsl_duck")
logger.addHandler(_Stderr())
logger.setLevel(logger.level or logging.INFO)
logger.propagate = False
say = logger.info


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar with the time left; in a log, a line now and then."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    is_live = (console.is_terminal or console.is_jupyter) and logger.isEnabledFor(logging.INFO)
    started = last_line = time.monotonic()
    with progress.Progress(
        *columns, console=console, transient=True, disable=not is_live, speed_estimate_period=3600
    ) as bar:
        task = bar.add_task(printable(title), total=total)

        def advance(amount: float) -> None:
            nonlocal last_line
            bar.advance(task, amount)
            now, done = time.monotonic(), bar.tasks[0].completed / total
            if not is_live and done and now - last_line > _SECONDS_BETWEEN_LINES:
                say(f"{title}: {done:.0%}, {duration((now - started) * (1 / done - 1))} left")
                last_line = now

        yield advance


@contextmanager
def announce_compiling(subject: str) -> Iterator[None]:
    """Tell the user if numba has to compile, so that the pause is not taken for the real speed."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                say(f"Compiling {subject}. This happens once and is cached.")
            self.announced = True

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
