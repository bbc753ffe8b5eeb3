"""Charts, reports and networks from a warehouse, which is only read."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

import networkx as nx
import pandas as pd

from fsl_duck.charts import drawing
from fsl_duck.charts.names import CHARTS
from fsl_duck.charts.report import QUERIES, report_page
from fsl_duck.charts.sentences import landscape_sentences
from fsl_duck.charts.style import Chart, Palette
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.progress import say
from fsl_duck.warehouse.connection import reading
from fsl_duck.warehouse.figures import choose, figure_tables, stored_models
from fsl_duck.warehouse.landscapes import finished_landscapes

DEFAULT_REPORT = Path("report.html")
# The views with a network's nodes and edges, and the column that names a node.
NETWORKS = {
    "lon": ("local_optima", "lon_edges", "optimum_id"),
    "monotonic-lon": ("local_optima", "monotonic_lon_edges", "optimum_id"),
    "cm-lon": ("cm_lon_nodes", "cm_lon_edges", "cm_node_id"),
}
_FILLED_BY = {
    "search": ("searches", "traps"),
    "assess DATA": ("honest",),
    "select DATA": ("selections", "groups", "traces", "frequencies"),
    "sample DATA": ("estimates", "sampled-lon"),
}


def _read(
    path: Path, datasets: Sequence[str], models: Sequence[str], queries: Iterable[str]
) -> tuple[dict[str, pd.DataFrame], Palette, list[str]]:
    """Return the tables, the file's colors, and the landscapes that have no measures yet."""
    with reading(path) as db:
        asked = choose(db, datasets, models)
        drawn = db.column("select landscape_id from chosen")
        left_out = [each.title for each in asked if each.landscape_id not in drawn]
        return figure_tables(db, queries), Palette(stored_models(db)), left_out


def chart(
    path: Path, name: str, datasets: Sequence[str], models: Sequence[str], out: Path | None
) -> Chart:
    if name not in CHARTS:
        raise unknown("chart", name, CHARTS)
    if out is not None:
        drawing.check_extension(out, drawing.FORMATS)
    spec = CHARTS[name]
    tables, palette, left_out = _read(path, datasets, models, [spec.query])
    if tables[spec.query].empty:
        command = next((c for c, filled in _FILLED_BY.items() if spec.query in filled), "analyze")
        raise FslDuckError(
            f"There is nothing to draw for {name}. It shows what `fsl-duck {command}` stores"
            + (", for two models with the same folds." if name == "model-correlation" else ".")
        )
    if left_out:
        say(f"Left out because unfinished or not analyzed: {', '.join(left_out)}.")
    drawn = drawing.draw(spec, tables[spec.query], palette).properties(title=spec.title)
    if out is not None:
        drawing.save(drawn, spec, out)
    return drawn


def report_path(out: Path | None) -> Path:
    """Check where a report will go. The default name replaces only an earlier report."""
    if out is not None:
        drawing.check_extension(out, (".html", ".htm"))
        return out
    if DEFAULT_REPORT.exists() and b'content="fsl-duck"' not in DEFAULT_REPORT.read_bytes()[:200]:
        raise FslDuckError(f"{DEFAULT_REPORT} is some other file. Name the report with --out.")
    return DEFAULT_REPORT


def report(path: Path, datasets: Sequence[str], models: Sequence[str], out: Path | None) -> Path:
    out = report_path(out)
    tables, palette, left_out = _read(path, datasets, models, QUERIES)
    if tables["datasets"].empty:
        raise FslDuckError(
            "There is nothing to report yet. Finish a landscape with `fsl-duck enumerate`, "
            "then run: fsl-duck analyze"
        )
    drawing.write_file(out, report_page(tables, palette, left_out))
    return out


def summaries(path: Path, datasets: Sequence[str], models: Sequence[str]) -> dict[str, list[str]]:
    """Return the report's sentences on each landscape, by its title."""
    tables, _, _ = _read(path, datasets, models, ["winners", "searches"])
    winners = tables["winners"].to_dict("records")
    return {row["title"]: landscape_sentences(row, tables["searches"]) for row in winners}


def network(path: Path, datasets: Sequence[str], models: Sequence[str], kind: str) -> nx.DiGraph:
    """Return one landscape's whole network, with the views' columns as attributes."""
    if kind not in NETWORKS:
        raise unknown("network", kind, NETWORKS)
    node_view, edge_view, key = NETWORKS[kind]
    with reading(path) as db:
        landscape, *others = finished_landscapes(db, datasets, models)
        if others:
            example = shlex.join(["--dataset", landscape.dataset, "--model", landscape.model])
            raise FslDuckError(f"A network belongs to one landscape. Name it, as in: {example}")
        query = f"""
            select * exclude (landscape_id, dataset, model)
                replace (array_to_string(features, ', ') as features)
            from {node_view} where landscape_id = ? order by {key}
        """
        nodes = db.records(query, landscape.landscape_id)
        query = (
            f"select source, target, weight from {edge_view} where landscape_id = ? order by all"
        )
        edges = db.rows(query, landscape.landscape_id)
    if not nodes:
        raise FslDuckError(f"{landscape.title} has no network yet. Run: fsl-duck analyze")
    graph = nx.DiGraph(dataset=landscape.dataset, model=landscape.model)
    graph.add_nodes_from((node.pop(key), node) for node in nodes)
    graph.add_weighted_edges_from(edges)
    return graph
