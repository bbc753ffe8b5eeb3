"""Settings for a process that is ours alone: the command line, or a local worker."""

import atexit
import gc


def collect_less() -> None:
    """Save about 0.3 s that the garbage collector spends on the libraries, at import and exit."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
