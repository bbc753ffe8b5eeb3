"""From the members of subsets to their columns, in the order that scikit-learn gets them."""

from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.simd.compiling import inlined, kernel


class Runs(NamedTuple):
    """Runs of adjacent columns of one feature. A bundle, or the kept columns, may make several.

    Run r has the columns from `edges[r]` to `edges[r + 1]`. Feature f has the runs
    `by_feature[starts[f + 1] : starts[f + 2]]`, and the kept ones come first.
    """

    edges: np.ndarray
    by_feature: np.ndarray
    starts: np.ndarray


class ColumnIndex:
    """Lists the columns of rows of `Subsets.members`, the kept ones included."""

    def __init__(self, column_bits: np.ndarray) -> None:
        firsts = np.flatnonzero(np.diff(column_bits, prepend=ALWAYS - 1))
        owners = column_bits[firsts] - ALWAYS
        starts = np.append(0, np.bincount(owners).cumsum())
        self._runs = Runs(
            np.append(firsts, column_bits.size), owners.argsort(kind="stable"), starts
        )
        kept, *widths = np.bincount(column_bits - ALWAYS)
        # NONE looks up the last entry.
        self._kept, self._widths = kept, np.array([*widths, 0])

    def widths(self, members: np.ndarray) -> np.ndarray:
        """Return each subset's number of columns."""
        widths = np.full(len(members), self._kept)
        for features in members.T:
            widths += self._widths[features]
        return widths

    def of(self, members: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the subsets' columns end to end, and where each subset's begin and end."""
        bounds = np.append(0, widths.cumsum())
        columns, room = np.empty(bounds[-1], np.int64), np.empty_like(self._runs.edges)
        _list_columns(self._runs, np.require(members, np.int32, ["C", "W"]), columns, room)
        return columns, bounds


@inlined
def _insert_runs(runs: Runs, feature: int, chosen: np.ndarray, count: int) -> int:
    for place in range(runs.starts[feature + 1], runs.starts[feature + 2]):
        run, at = runs.by_feature[place], count
        while at and chosen[at - 1] > run:
            chosen[at] = chosen[at - 1]
            at -= 1
        chosen[at] = run
        count += 1
    return count


@kernel
def _list_columns(runs: Runs, members: np.ndarray, columns: np.ndarray, chosen: np.ndarray) -> None:
    filled = 0
    for subset in range(len(members)):
        count = _insert_runs(runs, ALWAYS, chosen, 0)
        for at in range(members.shape[1]):
            if members[subset, at] >= 0:
                count = _insert_runs(runs, members[subset, at], chosen, count)
        for at in range(count):
            for column in range(runs.edges[chosen[at]], runs.edges[chosen[at] + 1]):
                columns[filled] = column
                filled += 1
