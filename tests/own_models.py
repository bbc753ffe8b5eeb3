"""Users' estimators that misbehave on cue. Worker processes import them by name."""

import os
import signal
import time
from pathlib import Path

from sklearn.naive_bayes import GaussianNB


class Slow(GaussianNB):
    """Takes its time, and kills its own process once if the file $DIE_ONCE exists."""

    def fit(self, X, y):
        time.sleep(float(os.environ.get("FIT_SECONDS", 0)))
        marker = Path(os.environ.get("DIE_ONCE", "/nonexistent"))
        if X.shape[1] == 6 and marker.exists() and os.getpid() != int(marker.read_text()):
            marker.unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)


class FailsOnAllColumns(GaussianNB):
    def fit(self, X, y):
        if X.shape[1] == 7 and not os.environ.get("MENDED"):
            raise ArithmeticError("singular")
        return super().fit(X, y)
