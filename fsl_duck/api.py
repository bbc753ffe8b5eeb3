"""The Python API, which the command line also uses.

Each method imports what it needs, so that a quick query does not wait for scikit-learn.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from fsl_duck.errors import FslDuckError
from fsl_duck.options import DEFAULT_WAREHOUSE, Names, WorkerOptions, listed
from fsl_duck.request import NEW_FILE, READING, REFIT, WIDE, Request
from fsl_duck.warehouse.connection import reading, writing
from fsl_duck.warehouse.files import refuse_overwrite
from fsl_duck.warehouse.queries import run_query
from fsl_duck.warehouse.schema import scripts

if TYPE_CHECKING:
    import altair as alt
    import networkx as nx
    import pandas as pd
    from sklearn.pipeline import Pipeline

    from fsl_duck.paper.study import Study
    from fsl_duck.search.counted import CountedObjective
    from fsl_duck.warehouse.landscapes import Landscape

Data: TypeAlias = "str | Path | pd.DataFrame"
Costs: TypeAlias = "Data | Mapping[str, float] | None"


def _files(*inputs: Any) -> list[Path]:
    return [Path(each).expanduser() for each in inputs if isinstance(each, str | Path)]


class Warehouse:
    """A warehouse file. No connection stays open between calls, so it never locks others out.

    `data` is a DataFrame, a file, a stored dataset, a bundled set or `openml:ID`. `model` is a
    built-in name, a scikit-learn estimator, a stored label, or a list of these. Methods that read
    take `dataset` and `model` as one name or several; without them they cover the whole file.
    `options` are the command's own, as keywords: `--max-features 3` is `max_features=3`.

    path: the file. Default: $FSL_DUCK_DB, or warehouse/landscapes.duckdb.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("FSL_DUCK_DB") or DEFAULT_WAREHOUSE).expanduser()

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"

    def run(
        self,
        data: Data,
        model: Any = None,
        *,
        out: str | Path | None = None,
        costs: Costs = None,
        max_cost: float | None = None,
        thorough: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """Enumerate, analyze, search and recommend. Return each landscape's measures.

        out: where to write a report. Default: nowhere.
        costs, max_cost, thorough: as for `recommend`. The advice is in `recommendations`.
        """
        from fsl_duck.workflows import reporting, running

        page = out and reporting.report_path(Path(out))
        if page:
            refuse_overwrite(page, self.path, *_files(data, costs))
        request = Request.of(data, model, options)
        wishes = running.wishes_of(request, costs, max_cost, thorough)
        landscapes = running.run_all(self.path, running.prepare(self.path, request), wishes)
        if page:
            self.report(page, landscapes[0].dataset, [each.model for each in landscapes])
        return self.sql(scripts("queries")["measured"], [[e.landscape_id for e in landscapes]])

    def recommend(
        self,
        dataset: Data | None = None,
        model: Any = None,
        *,
        costs: Costs = None,
        max_cost: float | None = None,
        thorough: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """Advise one model and one subset for each dataset and score: `recommendations`.

        dataset, model: the stored landscapes to choose among; by default all. What is not stored
            is enumerated, as by `run`. Your own estimator must be given again, with its options.
        costs: each feature's cost, as a mapping, or a file or frame of `feature` and `cost`.
        max_cost: the most that the advised features may cost. Without `costs`, each costs 1.
        thorough: enumerate every landscape again in each outer fold, however long that takes.
        """
        from fsl_duck.workflows import running

        request = Request.of(dataset, model, options)
        wishes = running.wishes_of(request, costs, max_cost, thorough)
        landscapes = running.recommend_all(self.path, request, wishes)
        return self.sql(scripts("queries")["advised"], [[e.landscape_id for e in landscapes]])

    def fit(
        self, dataset: str, model: Any = None, features: Names = None, **options: Any
    ) -> Pipeline:
        """Return a plain scikit-learn pipeline for raw frames, fitted on all the stored rows.

        model: a stored label, a built-in name or an estimator. Default: the recommended one.
        features: by default the recommended ones; for another stored model, those that suit it.
        options: `params` and `scale` set the model, and `scoring` says which recommendation.
        """
        from fsl_duck.workflows.predicting import fit

        settings = Request.of(dataset, model, options, only=REFIT).settings
        names = None if features is None else listed(features)
        return fit(self.path, dataset, model, names, settings).pipeline

    def predict(
        self,
        dataset: str,
        new: Data,
        model: Any = None,
        features: Names = None,
        *,
        out: str | Path | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Return the `new` rows with `prediction` and each `probability_<class>`.

        new: a frame, or a file, whose own columns are then kept as text.
        model, features: as for `fit`.
        out: also write the rows to this .csv, .tsv or .parquet file.
        options: those of `fit`, and those that say how the file is laid out.
        """
        from fsl_duck.data.predictions import check_format, write_predictions
        from fsl_duck.workflows.predicting import fit, predict

        request = Request.of(dataset, model, options, only=REFIT + NEW_FILE)
        if out is not None:
            refuse_overwrite(out := Path(out).expanduser(), self.path, *_files(new))
            check_format(out)
        names = None if features is None else listed(features)
        rows = predict(
            fit(self.path, dataset, model, names, request.settings), new, request.reading
        )
        if out is not None:
            write_predictions(rows, out)
        return rows

    def load(self, data: Data, **options: Any) -> pd.DataFrame:
        """Store a table. Return each column's role, kind, levels and missing cells.

        options: `name`, and those that say how the table is read, such as `target` and `drop`.
        """
        from fsl_duck.data.sources import describe
        from fsl_duck.warehouse.datasets import store_dataset
        from fsl_duck.workflows.loading import announce, resolve

        dataset = resolve(self.path, Request.of(data, None, options, READING))
        with writing(self.path) as db:
            store_dataset(db, dataset)
        announce(dataset)
        return describe(dataset.table)

    def enumerate(self, data: Data, model: Any = None, **options: Any) -> pd.DataFrame:
        """Score every subset, carrying on from what is stored. Return each landscape's status."""
        from fsl_duck.workflows.running import prepare

        enumerations = prepare(self.path, Request.of(data, model, options))
        landscapes = [each.run() for each in enumerations]
        return self._view("landscape_progress", landscapes)

    def estimate(self, data: Data, model: Any = None, **options: Any) -> pd.DataFrame:
        """Return the time and space that `enumerate` would take, writing nothing."""
        import pandas as pd

        from fsl_duck.workflows.running import prepare

        return pd.DataFrame(
            [each.estimate() for each in prepare(self.path, Request.of(data, model, options))]
        )

    def import_scores(
        self, scores: str | Path | pd.DataFrame, dataset: str, model: str, features: Names = None
    ) -> pd.DataFrame:
        """Store a table of `mask` and `fitness` that was made elsewhere.

        scores: a file or frame with a row for every subset. Higher is better.
        dataset, model: the names to store it under.
        features: the name of each bit, lowest first. Default: the dataset's, or f0, f1 and so on.
        """
        from fsl_duck.workflows.importing import import_scores

        landscape = import_scores(self.path, scores, dataset, model, listed(features))
        return self._view("landscape_progress", [landscape])

    def analyze(self, dataset: Names = None, model: Names = None) -> pd.DataFrame:
        """Measure the finished landscapes that lack measures. Return `landscape_summary`."""
        from fsl_duck.workflows.analyzing import analyze

        landscapes = self._finished(dataset, model)
        analyze(self.path, [each for each in landscapes if each.max_features is None])
        return self._view("landscape_summary", landscapes)

    def search(
        self,
        dataset: Names = None,
        model: Names = None,
        algorithm: Any = None,
        runs: int = 31,
        seed: int = 0,
        *,
        budget: int | None = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Replay searches on stored scores, by default SFS and the GA. Return `search_summary`.

        algorithm: a built-in name, a function of `(objective, rng)`, or a list of these.
        runs, seed: how many runs of each, and what seeds them.
        budget: the most evaluations of a run. Runs of another budget are stored beside these.
        replace: let these runs replace stored ones of another seed, number or outcome.
        """
        from fsl_duck.workflows.searching import search

        landscapes = self._finished(dataset, model)
        search(self.path, landscapes, algorithm, runs, seed, replace, budget=budget)
        found = self._view("search_summary", landscapes, "algorithm")
        return found[found["budget"].fillna(0) == (budget or 0)].reset_index(drop=True)

    def objective(self, dataset: Names = None, model: Names = None) -> CountedObjective:
        """Return one landscape as a function of a mask, which counts its calls."""
        from fsl_duck.workflows.searching import objective_of

        return objective_of(self.path, self._finished(dataset, model))

    def rank(
        self, dataset: Names = None, model: Names = None, budget: int | None = None
    ) -> pd.DataFrame:
        """Rank the searches that ran under `budget` across landscapes, with significance tests."""
        from fsl_duck.workflows.searching import ranking

        return ranking(self.path, self._finished(dataset, model), budget)

    def assess(
        self,
        data: Data,
        model: Any = None,
        *,
        permutations: int = 20,
        reshuffles: int = 10,
        **options: Any,
    ) -> pd.DataFrame:
        """Add a nested estimate, a permutation null and the winner's stability: `honest_scores`.

        model: by default those stored for the dataset.
        permutations: shuffles of the labels.
        reshuffles: other folds on which to see whether the winner stays.
        """
        from fsl_duck.workflows.running import assess_all

        landscapes = assess_all(
            self.path, Request.of(data, model, options), permutations, reshuffles
        )
        return self._view("honest_scores", landscapes)

    def select(
        self,
        data: Data,
        method: Names = None,
        *,
        objective: Any = None,
        classifier: Any = None,
        max_features: int | None = None,
        seed: int = 0,
        shortlist: int | None = None,
        budget: int | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Choose features from a table of any width. Return `selection_summary` and `features`.

        method: `pgss`, `ss` or `sfs-forward`, or several. Default: the first for CFS, the last
            for a model.
        objective: `cfs`, or a model whose score to maximize. Default: `cfs`; `lr` for regression.
        classifier: the model for held-out rows. Default: the objective, or `nb`.
        max_features: never choose more.
        seed: of the search's random draws, not of the folds.
        shortlist: the most columns that a model tries. Default: what the budget affords.
        budget: evaluations of a model, after which nothing new is started. Default: 5,000.
        """
        from fsl_duck.selection.wide import SelectionRequest
        from fsl_duck.workflows.loading import resolve, settings_of
        from fsl_duck.workflows.selecting import protocols_for, select

        request = Request.of(data, objective, options, WIDE)
        dataset = resolve(self.path, request)
        inner, outer, decisions = protocols_for(
            dataset.table, objective, classifier, settings_of(request)
        )
        methods: list[str | None] = [*listed(method)]
        wanted = [
            SelectionRequest(each, inner, max_features, seed, shortlist, budget)
            for each in methods or [None]
        ]
        ids = [select(self.path, dataset, each, outer, decisions) for each in wanted]
        return self.sql(scripts("queries")["selected"], [ids])

    def sample(
        self,
        data: Data,
        model: Any = "knn",
        *,
        budget: int = 5000,
        seed: int = 0,
        **options: Any,
    ) -> pd.DataFrame:
        """Estimate a landscape's measures from `budget` subsets. Return `sample_estimates`.

        seed: of the random draws, not of the folds.
        """
        from fsl_duck.workflows.loading import resolve
        from fsl_duck.workflows.sampling import sample_all

        request = Request.of(data, model, options, WIDE)
        ids = sample_all(self.path, resolve(self.path, request), request, budget, seed)
        return self.sql(
            "from sample_estimates where list_contains(?, sample_id) order by all", [ids]
        )

    def paper(
        self,
        datasets: Names = None,
        models: Names = None,
        *,
        data_dir: str | Path | None = None,
        time_limit: float | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        dry_run: bool = False,
    ) -> Study:
        """Run both papers' studies, for at most `time_limit` seconds, and compare the results.

        datasets, models: a part of the study. Default: all of it.
        data_dir: a folder of the datasets' files. Default: fetch them from OpenML.
        jobs, scheduler: as for `enumerate`.
        dry_run: only estimate the time.
        """
        from fsl_duck.paper.study import run_study

        folder = None if data_dir is None else Path(data_dir)
        chosen = listed(datasets), listed(models)
        return run_study(
            self.path, *chosen, folder, time_limit, WorkerOptions(jobs, scheduler), dry_run
        )

    def best(self, dataset: Names = None, model: Names = None) -> pd.DataFrame:
        """List the best subsets, the best of each size, and the smallest within one SE."""
        from fsl_duck.workflows.ranking import best_subsets

        return best_subsets(self.path, self._finished(dataset, model))

    def explain(self, dataset: Names = None, model: Names = None) -> pd.DataFrame:
        """Return what each feature is worth, the highest Shapley value first."""
        effects = self._view(
            "feature_effects",
            self._finished(dataset, model),
            "shapley desc, loss_without desc, bit",
        )
        if effects.empty:
            raise FslDuckError("The features have not been measured yet. Run: fsl-duck analyze")
        return effects

    def summary(self, dataset: Names = None, model: Names = None) -> dict[str, list[str]]:
        """Return, for each analyzed landscape, plain sentences on its best subset."""
        from fsl_duck.workflows.reporting import summaries

        return summaries(self.path, listed(dataset), listed(model))

    def chart(
        self,
        name: str,
        dataset: Names = None,
        model: Names = None,
        out: str | Path | None = None,
        *,
        max_nodes: int | None = None,
        max_edges: int | None = None,
    ) -> alt.TopLevelMixin:
        """Return a chart, saved to `out` as HTML, PNG, SVG, PDF or JSON if that is given.

        name: one of those that `fsl-duck chart --help` lists.
        max_nodes, max_edges: the most to draw of each network.
        """
        from fsl_duck.workflows.reporting import chart

        return chart(
            self.path,
            name,
            listed(dataset),
            listed(model),
            Path(out) if out else None,
            max_nodes,
            max_edges,
        )

    def report(
        self, out: str | Path | None = None, dataset: Names = None, model: Names = None
    ) -> Path:
        """Write one HTML page that opens offline, and return its path.

        out: by default report.html.
        """
        from fsl_duck.workflows.reporting import report

        return report(self.path, listed(dataset), listed(model), Path(out) if out else None)

    def network(self, dataset: Names = None, model: Names = None, kind: str = "lon") -> nx.DiGraph:
        """Return one landscape's `lon`, `monotonic-lon` or `cm-lon` as a graph."""
        from fsl_duck.workflows.reporting import network

        return network(self.path, listed(dataset), listed(model), kind)

    def sql(
        self,
        query: str,
        values: Sequence[Any] = (),
        *,
        write: bool = False,
        allow_files: bool = False,
    ) -> pd.DataFrame:
        """Run SQL with `values` for its `?` marks. By default it can only read the warehouse.

        write: let it change the warehouse.
        allow_files: let it read and write other files.
        """
        with run_query(self.path, query, values, write, allow_files) as result:
            return result.df()

    def contents(self) -> pd.DataFrame:
        """List the datasets, landscapes, selections and samples."""
        return self.sql(scripts("queries")["contents"])

    def export(
        self,
        out: str | Path,
        dataset: Names = None,
        *,
        data: bool = True,
        format: str | None = None,
        table: Names = None,
    ) -> None:
        """Write a compact copy or, with `format` parquet or csv, a folder of tables.

        data: False leaves out the rows, and all that could give them away.
        format: also `ioh`, which writes the searches' traces for IOHanalyzer.
        table: only these tables or views, for parquet or csv.
        """
        from fsl_duck.warehouse.copying import export
        from fsl_duck.warehouse.ioh import export_traces

        if format == "ioh":
            return export_traces(self.path, Path(out), listed(dataset))
        return export(self.path, Path(out), listed(dataset), data, format, listed(table))

    def merge(self, other: str | Path) -> pd.DataFrame:
        """Take in another warehouse. A conflict raises and changes nothing.

        other: its path. It is only read.
        """
        from fsl_duck.workflows.sharing import merge

        return merge(self.path, Path(other))

    def verify(
        self, dataset: Names = None, model: Names = None, sample: int | None = None
    ) -> pd.DataFrame:
        """Check completeness, duplicates, and a random sample of scores against scikit-learn.

        sample: how many subsets of each landscape to score again.
        """
        from fsl_duck.workflows.verifying import verify

        return verify(self.path, listed(dataset), listed(model), sample)

    def remove(self, dataset: str, model: Names = None) -> None:
        """Erase a dataset, or only some of its landscapes, without asking."""
        from fsl_duck.workflows.sharing import Removal

        Removal(self.path, dataset, listed(model)).run()

    def _finished(self, dataset: Names, model: Names) -> list[Landscape]:
        from fsl_duck.warehouse.landscapes import finished_landscapes

        with reading(self.path) as db:
            return finished_landscapes(db, listed(dataset), listed(model))

    def _view(self, view: str, landscapes: list[Landscape], order: str = "model") -> pd.DataFrame:
        query = f"from {view} where list_contains(?, landscape_id) order by landscape_id, {order}"
        return self.sql(query, [[each.landscape_id for each in landscapes]])
