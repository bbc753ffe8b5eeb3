"""What a bounded landscape stores about all its subsets, whether or not it keeps them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fsl_duck.enumeration.results import BINS_PER_UNIT, N_BINS, Census
from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.landscapes import Landscape, replace_results
from fsl_duck.warehouse.schema import scripts

# Past this a mask does not fit a bigint, and the rank is the key.
MAX_MASK_FEATURES = 63
_CHART_BINS = 40


def add_censuses(db: Connection, landscape: Landscape, censuses: Sequence[Census]) -> None:
    """Add to the stored histograms, and raise the features' stored best scores."""
    cells, counts, with_, without = (list(column) for column in zip(*censuses, strict=True))
    n_bits, place = np.divmod(np.concatenate(cells), N_BINS)
    bins = pd.DataFrame(
        {"n_bits": n_bits, "bin": place - N_BINS // 2, "n_subsets": np.concatenate(counts)}
    )
    bests = pd.DataFrame({"best_with": np.max(with_, 0), "best_without": np.max(without, 0)})
    bests = bests.replace(-np.inf, np.nan).reset_index(names="bit")

    def with_stored(table: str, rows: pd.DataFrame) -> pd.DataFrame:
        query = f"select * exclude (landscape_id) from {table} where landscape_id = ?"
        return pd.concat([rows, db.frame(query, landscape.landscape_id)])

    bins, bests = with_stored("stored_bins", bins), with_stored("stored_feature_bests", bests)
    tables = {
        "stored_bins": bins.groupby(["n_bits", "bin"], as_index=False).sum(),
        "stored_feature_bests": bests.groupby("bit", as_index=False).max(),
    }
    replace_results(db, landscape, tables)


def n_counted(db: Connection, landscape: Landscape) -> int:
    query = "select coalesce(sum(n_subsets), 0) from stored_bins where landscape_id = ?"
    return db.value(query, landscape.landscape_id)


def summarize(db: Connection, landscape: Landscape) -> None:
    """Store the best of each size and one histogram, as `analyze` does for a complete landscape."""
    queries, key = scripts("queries"), landscape.landscape_id
    width = landscape.score_unit / BINS_PER_UNIT
    tables = {
        "stored_sizes": db.frame(queries["bounded_sizes"], key),
        "stored_histograms": db.frame(queries["bounded_histogram"], key, width, _CHART_BINS),
    }
    replace_results(db, landscape, tables)
