"""What `analyze` reads from the measure views, and what it has stored before."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.landscapes import Landscape, find_landscape, replace_results
from fsl_duck.warehouse.schema import scripts


def analyzed_ids(db: Connection) -> set[int]:
    return set(db.column("select landscape_id from stored_measures"))


def correlated_pairs(db: Connection) -> set[tuple[int, str]]:
    """Return the id of the first landscape and the digest of the second, for each stored pair."""
    return set(db.rows("select landscape_id, other_digest from stored_correlations"))


def live_measures(
    db: Connection, landscape: Landscape
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], np.ndarray]:
    """Return the measures, the tables of aggregates, and each mask's plateau id."""
    key = landscape.landscape_id
    measures: dict[str, Any] = db.frame(scripts("queries")["measures"], key).iloc[0].to_dict()
    distances = pd.DataFrame(list(measures.pop("by_distance")))
    tables = {
        "stored_distances": distances.drop(columns="landscape_id"),
        "stored_histograms": db.frame(scripts("queries")["histogram"], key),
        "stored_sizes": db.frame(scripts("queries")["sizes"], key, len(landscape.kept)),
    }
    plateau = np.arange(1 << landscape.n_features, dtype=np.int32)
    plateau[measures.pop("masks")] = measures.pop("plateau_ids")
    return measures, tables, plateau


def store_analysis(
    db: Connection,
    landscape: Landscape,
    tables: dict[str, pd.DataFrame],
    edges: Iterable[pd.DataFrame],
) -> None:
    replace_results(db, landscape, tables | {"stored_edges": pd.DataFrame()})
    current = find_landscape(db, landscape.dataset, landscape.digest) or landscape
    for rows in edges:
        db.insert("stored_edges", rows, landscape_id=current.landscape_id)
