"""Reading what the live SQL views compute for one landscape."""

from typing import Any

import numpy as np
import pandas as pd

from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.warehouse.schema import scripts


def live_measures(
    db: Connection, landscape: Landscape
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], np.ndarray]:
    """Return the measures, the tables of aggregates, and each mask's plateau id."""
    db.raw.execute(f"set variable landscape_id = {int(landscape.landscape_id)}")
    measures: dict[str, Any] = {}
    for view in ("neutrality", "ruggedness", "fdc"):
        measures |= db.records(f"select * exclude (landscape_id, dataset, model) from {view}")[0]
    tables = {
        "stored_distances": pd.DataFrame(measures.pop("by_distance")).drop(columns="landscape_id"),
        "stored_histograms": db.frame(scripts("queries")["histogram"]),
        "stored_sizes": db.frame(scripts("queries")["sizes"], len(landscape.kept)),
    }
    plateau = np.arange(1 << landscape.n_features, dtype=np.int32)
    masks, ids = db.arrays(
        "select mask, plateau_id from plateau_components where plateau_id < mask"
    )
    plateau[masks] = ids
    return measures, tables, plateau
