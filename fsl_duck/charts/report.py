"""The report: one HTML page with a section for each dataset, and those that contrast them."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from importlib import metadata

import pandas as pd

from fsl_duck.charts.benchmarks import benchmarked
from fsl_duck.charts.drawing import draw, figure, render_page, rows_of
from fsl_duck.charts.explorer import explorer_groups
from fsl_duck.charts.glossary import glossary
from fsl_duck.charts.names import CHARTS
from fsl_duck.charts.networks import pruning_notes
from fsl_duck.charts.palette import Palette
from fsl_duck.charts.sentences import (
    Row,
    landscape_sentences,
    sample_sentences,
    selection_sentences,
)
from fsl_duck.charts.significance import wilcoxon_caption, wilcoxon_table
from fsl_duck.charts.style import Chart
from fsl_duck.charts.tables import (
    Block,
    Tables,
    advice_table,
    benchmark_table,
    companion_table,
    estimate_table,
    measure_table,
    queries_of,
    score_table,
    selection_table,
    table,
)
from fsl_duck.charts.words import SEARCHES, capital, model_meaning
from fsl_duck.selection.sentences import recommendation_sentences
from fsl_duck.text import plural

_OVERVIEW = (
    "search-success",
    "fitness-distribution",
    "model-correlation",
    "global-optima",
    "fdc",
    "ruggedness",
    "neutrality",
    "local-optima",
    "plateau-sizes",
    "basin-share",
    "incoming-strength",
    "compression",
    "ecdf-pooled",
    "measures-vs-success",
    "difficulty-vs-size",
)
# A report without an overview has room for these too.
_ONLY_ALONE = (
    "fitness-distribution",
    "search-success",
    "optimum-features",
    "variance-by-order",
    "basin-fitness",
    "model-correlation",
    "interactions",
    "ecdf",
    "running-time",
)
# These take time, so they are run only if there is a benchmark to show.
BENCHMARK_QUERIES = ("anytime", "ecdf", "running_times")
QUERIES = (
    *(query for name in CHARTS for query in queries_of(name) if query not in BENCHMARK_QUERIES),
    "advice",
    "winners",
    "datasets",
    "picks",
    "environments",
)


def chart_page(name: str, chart: Chart, tables: Tables) -> str:
    """Return the page of one chart."""
    block = figure(name, chart) | {"table": companion_table(name, tables)}
    return render_page("chart", title=block["title"], block=block)


def report_page(tables: Tables, palette: Palette, left_out: Sequence[str]) -> str:
    """Return the page for the tables named in QUERIES."""
    datasets = tables["datasets"].to_dict("records")
    is_one = len(datasets) == 1
    sections = [_dataset_section(dataset, tables, palette, is_one) for dataset in datasets]
    if not is_one:
        sections[:0] = [
            _advice_section(tables),
            _overview(tables, palette),
            _selection_section(tables, palette),
        ]
    counts = {"landscape": len(tables["winners"]), "selection": len(tables["selections"])}
    counts["sample"] = tables["estimates"]["sample_id"].nunique()
    return render_page(
        "report",
        title="Feature selection landscapes" + (f": {datasets[0]['dataset']}" if is_one else ""),
        contents=", ".join(plural(count, noun) for noun, count in counts.items() if count),
        n_datasets=plural(len(datasets), "dataset"),
        sections=[section for section in sections if section["blocks"]],
        glossary=glossary(tables),
        left_out=left_out,
        environments=list(tables["environments"]["environment"]),
        version=metadata.version("fsl-duck"),
    )


def _advice_section(tables: Tables) -> Block:
    lead = "What to use for each dataset. Its own section says more."
    blocks = _tables(advice_table, tables["advice"])
    return {"id": "recommendations", "title": "Recommendations", "lead": lead, "blocks": blocks}


def _has_overview(tables: Tables) -> bool:
    return tables["summary"]["dataset"].nunique() > 1


def _overview(tables: Tables, palette: Palette) -> Block:
    lead = "These charts contrast the datasets and the models."
    blocks = _figures(_OVERVIEW, tables, palette) if _has_overview(tables) else []
    return {"id": "overview", "title": "Overview", "lead": lead, "blocks": blocks}


def _selection_section(tables: Tables, palette: Palette) -> Block:
    selections, blocks = tables["selections"], []
    if selections["dataset"].nunique() > 1:
        blocks = [selection_table(selections), *_figures(["selection"], tables, palette)]
        if len(tests := wilcoxon_table(selections)):
            titles = {name: name if name == "p" else capital(name) for name in tests}
            blocks.append(table(tests, titles, wilcoxon_caption(tests)))
    lead = "Searches for data too wide to enumerate, judged on rows that they never saw."
    return {"id": "selection", "title": "Selection", "lead": lead, "blocks": blocks}


def _dataset_section(dataset: Row, tables: Tables, palette: Palette, is_alone: bool) -> Block:
    name = dataset["dataset"]
    ours = {key: rows[rows["dataset"] == name] for key, rows in tables.items() if "dataset" in rows}
    # Where nothing merges, the CM-LON adds little to the LON beside it.
    merged = ours["summary"].loc[ours["summary"]["compression_rate"] > 0, "model"]
    ours["cm-lon"] = ours["cm-lon"][ours["cm-lon"]["model"].isin(merged)]
    has_room = not _has_overview(tables)
    worth = "shapley" if len(ours["summary"]) else "loss-without"

    def figures(*names: str) -> list[Block]:
        return _figures((n for n in names if has_room or n not in _ONLY_ALONE), ours, palette)

    # The explorer opens on the advised model.
    is_advised = ours["explorer"]["landscape_id"].isin(ours["advice"]["landscape_id"])
    explored = pd.concat([ours["explorer"][is_advised], ours["explorer"][~is_advised]])
    benchmarks = benchmarked(ours["searches"])
    parts = {
        "Recommendation": _advice(ours),
        "Explore": [
            figure("explorer", draw("explorer", group, palette))
            for group in explorer_groups(explored)
        ],
        "Best subsets": [
            *_tables(score_table, ours["winners"]),
            *_findings(ours, palette, is_alone and ours["advice"].empty),
            *figures("pareto", "best-by-size", "honest-scores"),
        ],
        "Selections": [
            *_picks(ours),
            *_tables(selection_table, ours["selections"]),
            *figures("feature-groups", "convergence", "selection-frequency"),
        ],
        "Features": figures(worth, "optimum-features", "variance-by-order", "interactions"),
        "Landscapes": [
            *_tables(measure_table, ours["summary"]),
            *figures("fitness-distribution", "model-correlation", "fitness-distance"),
            *figures("basin-fitness", "lon", "cm-lon"),
        ],
        "Searches": figures("search-success", "search-traps") if len(ours["summary"]) else [],
        "Benchmarks": [
            *_tables(benchmark_table, benchmarks),
            *figures("anytime", "ecdf", "running-time"),
        ],
        "Samples": [
            *(
                _finding(
                    row["title"], model_meaning(row["protocol"], row["task"]), sample_sentences(row)
                )
                for row in ours["estimates"].drop_duplicates("sample_id").to_dict("records")
            ),
            *_tables(estimate_table, ours["estimates"]),
            *figures("sample-estimates", "sampled-lon"),
        ],
    }
    # Links follow names, so they hold when the report is written again with more in it.
    key = f"dataset-{name}"
    blocks = [
        block
        for title, part in parts.items()
        if part
        for block in ({"kind": "heading", "title": title, "id": f"{key}/{title.lower()}"}, *part)
    ]
    return {"id": key, "title": name, "lead": _lead(dataset), "blocks": blocks}


def _lead(dataset: Row) -> str:
    features = plural(dataset["n_columns"], "feature")
    if pd.isna(dataset["n_rows"]):
        return f"Imported scores over {features}."
    classes = dataset["n_classes"]
    target = "a number" if pd.isna(classes) else plural(int(classes), "class", "classes")
    rows = plural(int(dataset["n_rows"]), "row")
    return f"{rows} and {features}. The column to predict is {dataset['target']!r} ({target})."


def _advice(tables: Tables) -> list[Block]:
    if tables["advice"].empty and len(tables["winners"]):
        command = shlex.join(["fsl-duck", "recommend", tables["winners"]["dataset"].iloc[0]])
        return [{"kind": "note", "text": f"None has been made yet. Run: {command}"}]
    return [
        {"kind": "advice", "text": recommendation_sentences(row)}
        for row in tables["advice"].to_dict("records")
    ]


def _findings(tables: Tables, palette: Palette, advise: bool) -> list[Block]:
    return [
        _finding(
            row["model"],
            model_meaning(row["protocol"], row["task"]),
            landscape_sentences(row, tables["searches"], advise),
            palette.colors[row["model"]],
        )
        for row in tables["winners"].to_dict("records")
    ]


def _picks(tables: Tables) -> list[Block]:
    picks = tables["selections"].merge(tables["picks"][["selection_id", "features"]], how="left")
    return [
        _finding(row["variant"], SEARCHES.get(row["method"], ""), selection_sentences(row))
        for row in picks.to_dict("records")
    ]


def _finding(name: str, meaning: str, sentences: list[str], color: str | None = None) -> Block:
    return {"kind": "finding", "name": name, "meaning": meaning, "color": color, "text": sentences}


def _tables(make: Callable[[pd.DataFrame], Block], rows: pd.DataFrame) -> list[Block]:
    return [make(rows)] if len(rows) else []


def _figures(names: Iterable[str], tables: Tables, palette: Palette) -> list[Block]:
    """Draw those of the named charts that have anything to show."""
    return [
        figure(name, draw(name, rows, palette))
        | {"table": companion_table(name, tables), "notes": pruning_notes(name, rows)}
        for name in names
        if CHARTS[name].query in tables and len(rows := rows_of(name, tables))
    ]
