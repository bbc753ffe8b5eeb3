"""Charts, reports and networks from a warehouse, which is only read."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fsl_duck.charts import drawing
from fsl_duck.charts.benchmarks import benchmarked
from fsl_duck.charts.names import CHARTS
from fsl_duck.charts.palette import Palette, model_palette
from fsl_duck.charts.report import BENCHMARK_QUERIES, QUERIES, chart_page, report_page
from fsl_duck.charts.sentences import landscape_sentences
from fsl_duck.charts.style import Chart
from fsl_duck.charts.tables import Tables, queries_of
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.progress import say
from fsl_duck.text import printable
from fsl_duck.warehouse import figures
from fsl_duck.warehouse.connection import reading
from fsl_duck.warehouse.figures import Pruning
from fsl_duck.warehouse.files import refuse_overwrite
from fsl_duck.warehouse.landscapes import finished_landscapes

if TYPE_CHECKING:
    import networkx as nx

DEFAULT_REPORT = Path("report.html")
NETWORKS = ("lon", "monotonic-lon", "cm-lon")
_WHOLE = Pruning()
# What a report's small panels can show.
_IN_A_REPORT = Pruning(max_nodes=400, max_edges=12_000)
_NEED_EVERY_SIZE = (
    *("summary", "distances", "basins", "lon", "cm-lon"),
    *("effects", "interactions", "orders", "correlations", "traps"),
)
_FILLED_BY = {
    "search": ("searches", "traps", *BENCHMARK_QUERIES),
    "assess DATA": ("honest",),
    "select DATA": ("selections", "groups", "traces", "frequencies"),
    "sample DATA": ("estimates", "sampled-lon"),
}


def _read(
    path: Path,
    datasets: Sequence[str],
    models: Sequence[str],
    queries: Iterable[str],
    pruning: Pruning = _WHOLE,
) -> tuple[Tables, Palette, list[str]]:
    """Return the tables, the file's colors, and the landscapes that have no measures yet."""
    with reading(path) as db:
        asked = figures.choose(db, datasets, models)
        tables = figures.figure_tables(db, ["drawn", *queries], pruning)
        palette = model_palette(map(printable, figures.stored_models(db)))
    drawn = set(tables["drawn"]["landscape_id"])
    return tables, palette, [printable(e.title) for e in asked if e.landscape_id not in drawn]


def chart(
    path: Path,
    name: str,
    datasets: Sequence[str],
    models: Sequence[str],
    out: Path | None,
    max_nodes: int | None = None,
    max_edges: int | None = None,
) -> Chart:
    """Draw a chart, and save it if `out` is given. The two limits prune each network."""
    if name not in CHARTS:
        raise unknown("chart", name, CHARTS)
    spec, pruning = CHARTS[name], Pruning(max_nodes, max_edges)
    if pruning != _WHOLE and spec.query not in figures.NETWORKS:
        raise FslDuckError(
            f"--max-nodes and --max-edges prune {', '.join(figures.NETWORKS)}. Leave them out."
        )
    if any(limit is not None and limit < 1 for limit in pruning):
        raise FslDuckError("--max-nodes and --max-edges take 1 or more.")
    if out is not None:
        drawing.check_extension(out, drawing.FORMATS)
        refuse_overwrite(out, path)
    tables, palette, left_out = _read(path, datasets, models, queries_of(name), pruning)
    rows = drawing.rows_of(name, tables)
    if rows.empty and tables["drawn"]["is_bounded"].any() and spec.query in _NEED_EVERY_SIZE:
        raise FslDuckError(
            f"{name} needs subsets of every size, and --max-features left some out. "
            "Try explorer, best-by-size or loss-without."
        )
    if rows.empty:
        command = next((c for c, filled in _FILLED_BY.items() if spec.query in filled), "analyze")
        raise FslDuckError(
            f"There is nothing to draw for {name}. It shows what `fsl-duck {command}` stores"
            + (", for two models with the same folds." if name == "model-correlation" else ".")
        )
    if left_out:
        say(f"Left out because unfinished or not analyzed: {', '.join(left_out)}.")
    drawn = drawing.draw(name, rows, palette)
    if out is not None and out.suffix.lower() == ".html":
        drawing.write_file(out, chart_page(name, drawn, tables))
    drawn = drawing.titled(name, drawn)
    if out is not None and out.suffix.lower() != ".html":
        drawing.save(drawn, out)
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
    refuse_overwrite(out, path)
    tables, palette, left_out = _read(path, datasets, models, QUERIES, _IN_A_REPORT)
    if tables["datasets"].empty:
        raise FslDuckError(
            "There is nothing to report yet. Finish a landscape with `fsl-duck enumerate`, "
            "then run: fsl-duck analyze"
        )
    if len(benchmarked(tables["searches"])):
        curves, _, _ = _read(path, datasets, models, BENCHMARK_QUERIES)
        tables |= {name: benchmarked(curves[name]) for name in BENCHMARK_QUERIES}
    drawing.write_file(out, report_page(tables, palette, left_out))
    return out


def summaries(path: Path, datasets: Sequence[str], models: Sequence[str]) -> dict[str, list[str]]:
    """Return the report's sentences on each landscape, by its title."""
    tables, _, _ = _read(path, datasets, models, ["winners", "searches"])
    winners = tables["winners"].to_dict("records")
    return {row["title"]: landscape_sentences(row, tables["searches"]) for row in winners}


def network(path: Path, datasets: Sequence[str], models: Sequence[str], kind: str) -> "nx.DiGraph":
    """Return one landscape's whole network, with the views' columns as attributes."""
    import networkx as nx

    if kind not in NETWORKS:
        raise unknown("network", kind, NETWORKS)
    with reading(path) as db:
        landscape, *others = finished_landscapes(db, datasets, models)
        if others:
            example = shlex.join(["--dataset", landscape.dataset, "--model", landscape.model])
            raise FslDuckError(f"A network belongs to one landscape. Name it, as in: {example}")
        nodes, edges = figures.network_rows(db, landscape, kind)
    if not nodes:
        raise FslDuckError(f"{landscape.title} has no network yet. Run: fsl-duck analyze")
    graph = nx.DiGraph(dataset=printable(landscape.dataset), model=printable(landscape.model))
    graph.add_nodes_from((node.pop("node"), node) for node in nodes)
    graph.add_weighted_edges_from(edges)
    return graph
