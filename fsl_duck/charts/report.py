"""The report: one HTML page with an overview, then a section for each dataset."""

from collections.abc import Sequence
from importlib import metadata
from typing import Any

import pandas as pd

from fsl_duck.charts.drawing import draw, render_page, specification
from fsl_duck.charts.names import CHARTS
from fsl_duck.charts.sentences import Row, landscape_sentences
from fsl_duck.charts.significance import wilcoxon_table
from fsl_duck.charts.style import Palette
from fsl_duck.text import plural

Tables = dict[str, pd.DataFrame]
Block = dict[str, Any]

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
    "measures-vs-success",
)
_EVERY_DATASET = ("best-by-size", "fitness-distance", "honest-scores", "shapley", "search-traps")
# A report of one dataset has no overview, and has room for more.
_ONE_DATASET = (
    "fitness-distribution",
    "search-success",
    *_EVERY_DATASET,
    "optimum-features",
    "variance-by-order",
    "basin-fitness",
    "model-correlation",
    "interactions",
)
_WIDE = ("feature-groups", "convergence", "selection-frequency", "sample-estimates", "sampled-lon")
QUERIES = (
    *(spec.query for spec in CHARTS.values()),
    "winners",
    "datasets",
    "picks",
    "environments",
)
_MEASURES = {
    "model": "Model",
    "best_fitness": "Best fitness",
    "nested_score": "Nested estimate",
    "n_global_optima": "Global optima",
    "n_local_optima": "Local optima",
    "n_funnels": "Funnels",
    "neutrality": "Neutrality",
    "ruggedness": "Ruggedness",
    "fdc": "FDC",
    "global_basin_share": "Global basin share",
}


def report_page(tables: Tables, palette: Palette, left_out: Sequence[str]) -> str:
    """Return the page for the tables named in QUERIES."""
    datasets = tables["datasets"].to_dict("records")
    is_one = len(datasets) == 1
    sections = [] if is_one else [_overview(tables, palette)]
    sections.append(_selection_section(tables, palette))
    sections += [_dataset_section(dataset, tables, palette, is_one) for dataset in datasets]
    sections = [section for section in sections if section["blocks"]]
    if is_one:
        sections.reverse()
    counts = {"landscape": len(tables["winners"]), "selection": len(tables["selections"])}
    counts["sample"] = tables["estimates"]["sample_id"].nunique()
    return render_page(
        "report",
        title="Feature selection landscapes" + (f": {datasets[0]['dataset']}" if is_one else ""),
        contents=", ".join(plural(count, noun) for noun, count in counts.items() if count),
        n_datasets=plural(len(datasets), "dataset"),
        sections=sections,
        left_out=left_out,
        environments=list(tables["environments"]["environment"]),
        version=metadata.version("fsl-duck"),
    )


def _overview(tables: Tables, palette: Palette) -> Block:
    lead = (
        "Every subset of features was scored, and these charts contrast the datasets and the "
        "models. A best score is the best of many; the assess command says what to expect of it."
    )
    return {"title": "Overview", "lead": lead, "blocks": _figures(_OVERVIEW, tables, palette)}


def _selection_section(tables: Tables, palette: Palette) -> Block:
    selections, blocks = tables["selections"], []
    if len(selections):

        def spread(column: str, scale: int) -> pd.Series:
            mean, sd = (scale * selections[name] for name in (column, f"{column}_sd"))
            return mean.map("{:.1f}".format) + " ± " + sd.map("{:.1f}".format)

        results = {
            "Dataset": selections["dataset"],
            "Method": selections["variant"],
            "All features (%)": spread("baseline_accuracy", 100),
            "Selected (%)": spread("accuracy", 100),
            "Features": spread("n_selected", 1),
            "Stability": selections["stability"],
        }
        caption = (
            "Held-out accuracy and features chosen: mean ± standard deviation over the outer "
            "folds. Stability is 1 if all folds choose alike, and 0 for chance."
        )
        blocks = [_table(pd.DataFrame(results), caption), *_figures(["selection"], tables, palette)]
        if len(tests := wilcoxon_table(selections)):
            caption = (
                "Two-sided Wilcoxon signed-rank tests across datasets. On five datasets p cannot "
                "go below 0.0625, so no difference can reach the 5% level."
            )
            blocks.append(
                _table(tests.rename(columns=lambda n: n if n == "p" else n.capitalize()), caption)
            )
    lead = "Searches for data too wide to enumerate, judged on rows that they never saw."
    return {"title": "Selection", "lead": lead, "blocks": blocks}


def _dataset_section(dataset: Row, tables: Tables, palette: Palette, is_alone: bool) -> Block:
    ours = {
        name: table[table["dataset"] == dataset["dataset"]]
        for name, table in tables.items()
        if "dataset" in table
    }
    # Where nothing merges, the CM-LON adds little to the LON beside it.
    merged = ours["summary"].loc[ours["summary"]["compression_rate"] > 0, "model"]
    ours["cm-lon"] = ours["cm-lon"][ours["cm-lon"]["model"].isin(merged)]
    blocks = [
        _finding(
            row["model"],
            palette.colors[row["model"]],
            landscape_sentences(row, ours["searches"], is_alone),
        )
        for row in ours["winners"].to_dict("records")
    ] + [
        _finding(row["variant"], None, [f"Chosen on all rows: {', '.join(row['features'])}."])
        for row in ours["picks"].to_dict("records")
    ]
    if len(ours["winners"]):
        measures = ours["winners"][list(_MEASURES)].dropna(axis=1, how="all")
        caption = "Exact measures of each landscape. A dash is undefined or not computed."
        blocks.append(_table(measures.rename(columns=_MEASURES), caption))
    if len(ours["estimates"]):
        estimates = ours["estimates"][["title", "n_scored", "measure", "estimate", "low", "high"]]
        names = ["Sample", "Subsets scored", "Measure", "Estimate", "95% low", "95% high"]
        caption = "Estimates from samples, not exact values. A dash is unknown or unbounded."
        blocks.append(_table(estimates.set_axis(names, axis=1), caption))
    charts = (*(_ONE_DATASET if is_alone else _EVERY_DATASET), "lon", "cm-lon", *_WIDE)
    blocks += _figures(charts, ours, palette)
    return {"title": dataset["dataset"], "lead": _lead(dataset), "blocks": blocks}


def _lead(dataset: Row) -> str:
    features = plural(dataset["n_columns"], "feature")
    if pd.isna(dataset["n_rows"]):
        return f"Imported scores over {features}."
    classes = dataset["n_classes"]
    target = "a number" if pd.isna(classes) else plural(int(classes), "class", "classes")
    rows = plural(int(dataset["n_rows"]), "row")
    return f"{rows} and {features}. The column to predict is {dataset['target']!r} ({target})."


def _finding(name: str, color: str | None, sentences: list[str]) -> Block:
    return {"kind": "finding", "name": name, "color": color, "sentences": sentences}


def _figures(names: Sequence[str], tables: Tables, palette: Palette) -> list[Block]:
    """Draw those of the named charts that have anything to show."""
    return [
        {
            "kind": "figure",
            "title": spec.title,
            "reading": spec.reading,
            "spec": specification(draw(spec, tables[spec.query], palette)),
        }
        for spec in map(CHARTS.__getitem__, names)
        if len(tables[spec.query])
    ]


def _table(frame: pd.DataFrame, caption: str) -> Block:
    def cell(value: Any) -> str:
        if pd.isna(value):
            return "\N{EN DASH}"
        if not isinstance(value, float):
            return str(value)
        return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 100 else f"{value:.3g}"

    rows = [[cell(value) for value in row.values()] for row in frame.to_dict("records")]
    return {"kind": "table", "caption": caption, "header": list(frame), "rows": rows}
