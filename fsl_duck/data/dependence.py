"""Rows that depend on each other: those of one subject, and those close in time.

Leaving out the column that shows it does not make them independent. A model still finds a
row's relatives by its other columns, and scores far better in a fold than on new rows.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from fsl_duck.data.identifiers import Suspect, has_many_values, names_subjects, repeats, suspicion
from fsl_duck.data.kinds import CellReader, Coded
from fsl_duck.data.options import spelled
from fsl_duck.data.raw import Column, quoted
from fsl_duck.data.times import time_ranks
from fsl_duck.errors import FslDuckError

SHUFFLES = 50
# Far beyond chance: this many standard deviations, and this share of the labels' variation.
MIN_DEVIATIONS = 3.5
MIN_SHARE = 0.1
ROWS_IN_A_PERIOD = 10
MAX_ROWS_JUDGED = 100_000
# Labels may follow a date of birth because they follow age.
BIRTH = re.compile(r"birth|born|(?<![a-z])dob", re.IGNORECASE)


def check_left_out(
    reader: CellReader, positions: Iterable[int], target: Coded, order_settled: bool
) -> None:
    """Refuse to leave out a column of subjects or of times that the labels follow."""
    # The words that these columns use for a missing cell are worth no note.
    reader = replace(reader, missing_among_numbers=set(), missing_among_words=set())
    for position in positions:
        column = reader.raw.columns[position]
        try:
            coded = reader.infer(column)
        except FslDuckError:
            coded = reader.as_spelled(column)
        if np.isnan(coded.values).all():
            continue
        seems = suspicion(reader.raw, position, coded)
        is_time = seems is Suspect.DATES and has_many_values(coded) and not BIRTH.search(coded.name)
        if is_time and not order_settled and share_labels(_periods(reader, column), target):
            raise FslDuckError(
                f"Rows that are close in {quoted(column.name)} have like labels, far beyond "
                "chance, so without it the scores would not hold for later rows. Use "
                f"{spelled('--time', [column.name])} to test on later rows. If time does not "
                "matter, say so with --no-groups, or choose --shuffle or --no-shuffle."
            )
        is_subject = (seems is Suspect.IDENTIFIER or names_subjects(coded)) and repeats(coded)
        if is_subject and share_labels(coded.values, target):
            raise FslDuckError(
                f"Rows with the same {quoted(column.name)} have like labels, far beyond "
                "chance, so without it the scores would not hold for new subjects. Use "
                f"{spelled('--groups', [column.name])} to keep each one's rows in one fold. "
                "If you will only predict for these same subjects, add --no-groups."
            )


def share_labels(groups: np.ndarray, target: Coded) -> bool:
    """Tell whether groups explain far more of the labels than of the same labels shuffled."""
    rows = np.flatnonzero(~np.isnan(groups))
    rows = rows[np.argsort(groups[rows], kind="stable")[:MAX_ROWS_JUDGED]]
    _, members, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
    labels = target.values[rows]
    if target.levels is None:
        # Ranks, so that one outlier does not decide.
        labels = pd.Series(labels).rank().to_numpy()

    def explained(labels: np.ndarray) -> float:
        """Return the sum of squares of the group means; classes count as 0/1 columns."""
        if target.levels is None:
            return (np.bincount(members, labels) ** 2 / sizes).sum()
        n_classes = len(target.levels)
        cells, counts = np.unique(members * n_classes + labels.astype(int), return_counts=True)
        return (counts**2 / sizes[cells // n_classes]).sum()

    rng = np.random.default_rng(0)
    chance = [explained(rng.permutation(labels)) for _ in range(SHUFFLES)]
    most = (labels**2).sum() if target.levels is None else labels.size
    needed = max(MIN_DEVIATIONS * np.std(chance), MIN_SHARE * (most - np.mean(chance)))
    return bool(explained(labels) - np.mean(chance) > needed + 1e-9 * most)


def _periods(reader: CellReader, column: Column) -> np.ndarray:
    """Number runs of rows in time order, or in the file's if the dates cannot be read."""
    try:
        times = time_ranks(reader, column)
    except FslDuckError:
        times = np.arange(column.cells.size, dtype=float)
    # Equal times are shuffled, since the file may list them by class.
    order = np.lexsort((np.random.default_rng(0).random(times.size), times))
    return np.where(np.isnan(times), np.nan, np.argsort(order) // ROWS_IN_A_PERIOD)
