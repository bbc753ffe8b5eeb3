"""Replaying searches, built-in ones and users' own, on stored landscapes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.importing import import_named
from fsl_duck.progress import say
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.contest import rank_searches
from fsl_duck.search.counted import CountedObjective
from fsl_duck.search.names import ALGORITHMS
from fsl_duck.search.objective import ModelObjective, Objective, RankedObjective
from fsl_duck.search.replay import OwnSearch, Replay, Terrain, replay, success_probability
from fsl_duck.text import plural
from fsl_duck.warehouse import landscapes, ledger, searches
from fsl_duck.warehouse.connection import Connection, reading, writing
from fsl_duck.warehouse.datasets import has_cells, read_dataset
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.warehouse.schema import scripts
from fsl_duck.warehouse.searches import StoredSearch
from fsl_duck.workflows.jobs import stored_scorer

DEFAULT_ALGORITHMS = ("sfs-forward", "sfs-backward", "ga")
Searches = dict[str, str | OwnSearch]


def search(
    path: Path,
    chosen: Sequence[Landscape],
    algorithms: Any,
    runs: int = 31,
    seed: int = 0,
    replace: bool = False,
    scorers: Mapping[str, Scorer] | None = None,
    budget: int | None = None,
) -> None:
    """Replay each algorithm on each landscape, unless these very runs are stored.

    Stored runs give way only to more of the same, or if `replace` is true. `scorers`, by digest,
    score the subsets that a landscape does not keep.
    """
    for name, value in (("runs", runs), ("budget", budget)):
        if value is not None and value < 1:
            raise FslDuckError(f"--{name} is {value}. Give 1 or more.")
    asked = _named(algorithms)
    # A bare `search`, like `run`, is content with whatever runs are stored.
    is_bare = (bool(asked), runs, seed, budget, replace) == (False, 31, 0, None, False)
    with reading(path) as db:
        stored = [searches.stored_searches(db, each, budget) for each in chosen]
    pending = [
        {
            name: algorithm
            for name, algorithm in _suited(landscape, asked, budget).items()
            if name not in known
            or (not is_bare and _is_due(landscape, name, known[name], runs, seed, replace))
        }
        for landscape, known in zip(chosen, stored, strict=True)
    ]
    for landscape, wanted, known in zip(chosen, pending, stored, strict=True):
        if wanted:
            scorer = (scorers or {}).get(landscape.digest)
            guarded = [name for name in wanted if name in known and not replace]
            _search_one(path, landscape, wanted, scorer, (runs, seed, budget), guarded)


def _named(algorithms: Any) -> Searches:
    """Return the searches by their labels. A function's is its `__name__`."""
    given = [algorithms] if isinstance(algorithms, str) or callable(algorithms) else algorithms
    found: Searches = {}
    for each in given or ():
        if isinstance(each, str) and ":" not in each:
            if each not in (*ALGORITHMS, "all"):
                raise unknown("algorithm", each, [*ALGORITHMS, "all", "package.module:function"])
            found |= {name: name for name in ALGORITHMS if each in (name, "all")}
            continue
        function = import_named(each, "search") if isinstance(each, str) else each
        name = getattr(function, "__name__", None) if callable(function) else None
        if name is None or name in ALGORITHMS or found.get(name, function) is not function:
            raise FslDuckError(
                f"{each!r} cannot be a search. Give a function of (objective, rng) whose __name__ "
                "no other search has."
            )
        found[name] = function
    return found


def _suited(landscape: Landscape, asked: Searches, budget: int | None) -> Searches:
    """Return the searches to run. A wide landscape needs a budget for most of them."""
    if landscape.max_features is None:
        return asked or {name: name for name in DEFAULT_ALGORITHMS}
    if not asked:
        return {name: name for name in ("sfs-forward", "ga")[: 2 if budget else 1]}
    if "sfs-backward" in asked and landscape.max_features < landscape.n_features:
        say(f"{landscape.title}: sfs-backward skipped. It starts beyond --max-features.")
        asked = {name: each for name, each in asked.items() if name != "sfs-backward"}
    if budget is None and landscape.n_features > 64 and set(asked) - {"sfs-forward"}:
        raise FslDuckError(f"{landscape.title} is too wide to search without a --budget. Give one.")
    return asked


def _is_due(
    landscape: Landscape, name: str, stored: StoredSearch, runs: int, seed: int, replace: bool
) -> bool:
    """Say whether to run a search that has stored runs. A user's own may have been edited."""
    if not replace and (stored.seed != seed or stored.n_runs > runs):
        raise FslDuckError(
            f"{landscape.title} has {plural(stored.n_runs, 'stored run')} of {name}, with seed "
            f"{stored.seed}. Pass --replace to let these replace them."
        )
    return name not in ALGORITHMS or stored != (runs, seed, True)


def _search_one(
    path: Path,
    landscape: Landscape,
    wanted: Searches,
    scorer: Scorer | None,
    settings: tuple[int, int, int | None],
    guarded: list[str],
) -> None:
    """Run and store. A `guarded` search must repeat its stored runs, which it replaces."""
    runs, seed, budget = settings
    with reading(path) as db:
        terrain = _terrain(db, landscape, scorer, is_guided=bool({"ss", "pgss"} & set(wanted)))
        mean = searches.mean_fitness(db, landscape)
        before = {name: searches.stored_traces(db, landscape, name, budget) for name in guarded}
    if terrain is None:
        return say(
            f"{landscape.title}: no search. It keeps only its best, and lacks rows or a model."
        )
    if terrain.uncertainty is None and "pgss" in wanted:
        del wanted["pgss"]
        say(f"{landscape.title}: pgss skipped. It needs raw rows, classes, a column a feature.")
    results = {}
    try:
        for name in sorted(wanted, key=lambda name: name not in ALGORITHMS):
            found = replay(terrain, wanted[name], runs, seed, budget)
            _require_repeated(before.get(name), found)
            by_mask = None if budget else terrain.by_mask
            row = {
                "seed": seed,
                "n_runs": runs,
                "success_probability": None
                if by_mask is None
                else success_probability(by_mask, name),
                "best_fitness": terrain.best_fitness,
                "mean_fitness": mean,
            }
            results[name] = {
                "stored_runs": found.runs,
                "stored_search_traces": found.traces,
                "stored_searches": pd.DataFrame([row]),
            }
    except FslDuckError as error:
        raise FslDuckError(
            f"The search {name} on {landscape.title} was not stored; those before it were. {error}"
        ) from error
    finally:
        if results:
            with writing(path) as db:
                for done, tables in results.items():
                    landscapes.replace_results(db, landscape, tables, algorithm=done, budget=budget)
    return None


def _require_repeated(stored: pd.DataFrame | None, found: Replay) -> None:
    if stored is not None and len(stored):
        again = found.traces[found.traces["run"] <= stored["run"].max()]
        if again.values.tolist() != stored.values.tolist():
            raise FslDuckError(
                "Its runs differ from those stored under its name: it was edited, or it draws "
                "from something other than rng. Rename it, or pass --replace."
            )


def _terrain(
    db: Connection, landscape: Landscape, scorer: Scorer | None = None, is_guided: bool = False
) -> Terrain | None:
    names, guide = landscape.feature_names, _uncertainty(db, landscape) if is_guided else None
    if landscape.max_features is None:
        return Terrain.complete(ledger.read_fitness(db, landscape), names, uncertainty=guide)
    # One objective behind all runs, so that none of them finds or scores a subset again.
    shared: Objective
    if not landscape.n_best_kept:
        shared = RankedObjective(ledger.read_fitness(db, landscape), landscape.space)
    elif scorer := scorer or stored_scorer(db, landscape):
        shared = ModelObjective(scorer)
    else:
        return None
    best = landscapes.best_fitness(db, landscape)
    assert best is not None
    return Terrain(landscape.space, names, shared.fitness, best, uncertainty=guide)


def _uncertainty(db: Connection, landscape: Landscape) -> Uncertainty | None:
    """Return the SU of the landscape's features, where the warehouse can give that."""
    if not has_cells(db, landscape.dataset) or json.loads(landscape.protocol).get("bundles"):
        return None
    table = read_dataset(db, landscape.dataset).table
    columns = [place for place, name in enumerate(table.names) if name not in landscape.kept]
    return Uncertainty.of(table.take_columns(columns)) if table.classes else None


def objective_of(path: Path, chosen: Sequence[Landscape]) -> CountedObjective:
    if len(chosen) > 1:
        titles = ", ".join(each.title for each in chosen[:3])
        raise FslDuckError(f"An objective is one landscape. Name its dataset and model: {titles}.")
    with reading(path) as db:
        terrain = _terrain(db, chosen[0])
    if terrain is None:
        raise FslDuckError(
            f"{chosen[0].title} keeps only its best subsets, and scoring others takes its rows and "
            "a built-in model. Enumerate it with a lower --max-features."
        )
    return terrain.counted()


def ranking(path: Path, chosen: Sequence[Landscape], budget: int | None) -> pd.DataFrame:
    """Rank the searches that ran under a budget, on the landscapes that have them all."""
    with reading(path) as db:
        rows = db.frame(
            scripts("queries")["anytime_scores"], [e.landscape_id for e in chosen], budget
        )
    scores = rows.pivot(index="landscape_id", columns="algorithm", values="anytime_score")
    if scores.dropna().empty or scores.shape[1] < 2:
        command = "fsl-duck search --algorithm all" + (f" --budget {budget}" if budget else "")
        raise FslDuckError(f"No landscape has runs of all of two or more searches. Run: {command}")
    if n_left_out := len(scores) - len(scores.dropna()):
        say(f"Left out {plural(n_left_out, 'landscape')} on which not every search has run.")
    return rank_searches(scores.dropna())
