"""Preferring a smaller subset to the best one."""

from collections.abc import Sequence

import numpy as np


def within_one_error(best_by_size: Sequence[float], fold_scores: Sequence[float]) -> int | None:
    """Return the place of the first fitness within one standard error of the best.

    `fold_scores` are the best subset's. A single fold gives no standard error, and so None.
    """
    if len(fold_scores) < 2:
        return None
    error = np.std(fold_scores, ddof=1) / np.sqrt(len(fold_scores))
    return int(np.argmax(np.asarray(best_by_size) >= max(best_by_size) - error))
