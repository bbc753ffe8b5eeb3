"""The small, aggregated tables that charts and reports are drawn from."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.errors import unknown
from fsl_duck.scoring.models import BUILT_IN
from fsl_duck.text import printable
from fsl_duck.warehouse.connection import Connection
from fsl_duck.warehouse.landscapes import Landscape, select_landscapes
from fsl_duck.warehouse.schema import scripts

NETWORKS = ("lon", "cm-lon", "sampled-lon")
# What can be drawn: the nodes of one network, and the edges of all in a chart or a report.
DRAWABLE_NODES, DRAWABLE_EDGES = 2_000, 100_000


class Pruning(NamedTuple):
    """The most nodes and edges to draw of each network. None is as many as can be drawn."""

    max_nodes: int | None = None
    max_edges: int | None = None


def stored_models(db: Connection) -> list[str]:
    """Return every model label in the file, oldest first."""
    return db.column(scripts("queries")["chosen_models"])


def choose(db: Connection, datasets: Sequence[str], models: Sequence[str]) -> list[Landscape]:
    """Set what `figure_tables` reads. Return the landscapes asked for, analyzed or not."""
    labels = stored_models(db)
    for model in models:
        if model not in labels:
            raise unknown("model", model, labels)
    found = [each for each in select_landscapes(db, datasets) if not models or each.model in models]
    rank = {model: place for place, model in enumerate(BUILT_IN)}
    found.sort(
        key=lambda each: (
            each.n_features,
            each.dataset,
            rank.get(each.model.partition("-")[0], len(rank)),
        )
    )
    queries = scripts("queries")
    db.rows(queries["chosen"], [each.landscape_id for each in found])
    db.rows(queries["chosen_selections"], list(datasets))
    db.rows(queries["chosen_samples"], list(datasets), list(models) or labels)
    return found


def figure_tables(
    db: Connection, names: Iterable[str], pruning: Pruning
) -> dict[str, pd.DataFrame]:
    """Run the named queries of sql/charts/. Control characters in any text are spelled out."""
    queries = scripts("charts")
    n_edges = pruning.max_edges or DRAWABLE_EDGES
    limits = pruning.max_nodes or DRAWABLE_NODES, n_edges, max(n_edges, DRAWABLE_EDGES)
    tables = {
        name: db.frame(queries["networks"], name, *limits)
        if name in NETWORKS
        else db.frame(queries[name])
        for name in dict.fromkeys(names)
    }
    for table in tables.values():
        for column in table.select_dtypes(["object", "str"]):
            table[column] = table[column].map(_printable)
    return tables


def network_rows(
    db: Connection, landscape: Landscape, kind: str
) -> tuple[list[dict[str, Any]], list[tuple[Any, ...]]]:
    """Return a whole network: a record for each `node`, and each edge's ends and weight."""
    queries = scripts("charts")
    query = queries["graph_cm_nodes" if kind == "cm-lon" else "graph_nodes"]
    nodes = list(map(_printable, db.records(query, landscape.landscape_id)))
    return nodes, db.rows(queries["graph_edges"], landscape.landscape_id, kind)


def _printable(cell: Any) -> Any:
    """XML cannot hold a control character, so one would spoil any SVG, PNG, PDF or GraphML."""
    if isinstance(cell, str):
        return printable(cell)
    if isinstance(cell, dict):
        return {key: _printable(value) for key, value in cell.items()}
    if isinstance(cell, np.ndarray) and cell.dtype == object:
        return [_printable(value) for value in cell]
    return cell
