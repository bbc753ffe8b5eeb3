"""The landscape paper's own protocol, as inferred from its published numbers."""

from dataclasses import replace

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.scoring.protocol import Protocol

# In these the authors one-hot encode the numeric columns too.
_ALL_ONE_HOT = ("schizo", "credit-approval")


def prepared(name: str, table: Table) -> Table:
    """Give each missing cell the most frequent value of its whole column, the lowest of equals."""
    values, levels = table.values.copy(), list(table.levels)
    for place, column in enumerate(values.T):
        seen, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        column[np.isnan(column)] = seen[counts.argmax()]
        if name in _ALL_ONE_HOT and levels[place] is None:
            column[:] = seen.searchsorted(column)
            levels[place] = tuple(map(repr, seen.tolist()))
    return replace(table, values=values, levels=tuple(levels))


def protocol_of(model: str) -> Protocol:
    """Accuracy on five unshuffled folds, whatever the defaults would decide."""
    return Protocol("knn-paper" if model == "knn" else model, scoring="accuracy", shuffle=False)
