"""Recommendations and fronts in the warehouse."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse import landscapes
from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.landscapes import Landscape


def read_recommendations(db: Connection, dataset: str) -> list[dict[str, Any]]:
    """Return a dataset's rows of the view, the latest first, each with its `among` and `digest`."""
    query = """
        select recommendations.*, stored.among, stored.digest
        from recommendations inner join stored_recommendations as stored using (landscape_id)
        where dataset = ? order by stored.rowid desc
    """
    return db.records(query, dataset)


def store_recommendation(
    db: Connection,
    advised: Landscape,
    among: Sequence[Landscape],
    fronts: Sequence[pd.DataFrame],
    row: Mapping[str, Any],
) -> None:
    """Replace the one of this dataset and score, and the front of each landscape in `among`."""
    for landscape, front in zip(among, fronts, strict=True):
        landscapes.replace_results(db, landscape, {"stored_fronts": front})
    query = """
        delete from stored_recommendations where landscape_id in
        (select landscape_id from landscapes where dataset = ? and scoring = ?)
    """
    db.rows(query, advised.dataset, advised.scoring)
    if (current := landscapes.find_landscape(db, advised.dataset, advised.digest)) is None:
        raise FslDuckError(f"{advised.title} was removed while it was in use.")
    db.insert_row(
        "stored_recommendations",
        landscape_id=current.landscape_id,
        among=[each.digest for each in among],
        **row,
    )
