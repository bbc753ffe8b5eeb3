"""The small, aggregated tables that charts and reports are drawn from."""

from collections.abc import Iterable, Sequence

import pandas as pd

from fsl_duck.errors import unknown
from fsl_duck.scoring.models import BUILT_IN
from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.landscapes import Landscape, select_landscapes
from fsl_duck.warehouse.schema import scripts

NETWORKS = ("lon", "cm-lon", "sampled-lon")


def stored_models(db: Connection) -> list[str]:
    """Return every model label in the file, oldest first."""
    return [
        *db.column("select model from landscapes order by landscape_id"),
        *db.column("select model from samples order by sample_id"),
    ]


def choose(db: Connection, datasets: Sequence[str], models: Sequence[str]) -> list[Landscape]:
    """Set what `figure_tables` reads. Return the landscapes asked for, analyzed or not."""
    labels = stored_models(db)
    for model in models:
        if model not in labels:
            raise unknown("model", model, dict.fromkeys(labels))
    found = [each for each in select_landscapes(db, datasets) if not models or each.model in models]
    rank = {model: place for place, model in enumerate(BUILT_IN)}
    found.sort(key=lambda each: (each.n_features, each.dataset, rank.get(each.model, len(rank))))
    analyzed = db.column("select landscape_id from stored_measures")
    names = list(datasets) or db.column("select dataset from datasets")
    queries = scripts("queries")
    db.rows(
        queries["chosen"], [each.landscape_id for each in found if each.landscape_id in analyzed]
    )
    db.rows(queries["chosen_selections"], names)
    db.rows(queries["chosen_samples"], names, list(models) or labels)
    return found


def figure_tables(db: Connection, names: Iterable[str]) -> dict[str, pd.DataFrame]:
    """Run the named queries of sql/charts/."""
    queries = scripts("charts")
    return {
        name: db.frame(queries["networks"], name) if name in NETWORKS else db.frame(queries[name])
        for name in dict.fromkeys(names)
    }
