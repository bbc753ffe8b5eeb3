"""Listing the best subsets of stored landscapes."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fsl_duck.selection.rules import within_one_error
from fsl_duck.warehouse.connection import reading
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.warehouse.schema import scripts


def best_subsets(path: Path, landscapes: Sequence[Landscape]) -> pd.DataFrame:
    """Return each one's best subsets, its best of each size, and the smallest within one SE."""
    lists = []
    with reading(path) as db:
        for landscape in landscapes:
            lists.append(found := db.frame(scripts("queries")["best"], landscape.landscape_id))
            by_size = found[found["kind"] == "best of size"]
            place = within_one_error(by_size["fitness"], landscape.best_fold_scores or ())
            if place is not None:
                lists.append(by_size.iloc[[place]].assign(kind="within one SE"))
    return pd.concat(lists, ignore_index=True)
