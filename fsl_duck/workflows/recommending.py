"""One model and one subset among finished landscapes, judged by a nested estimate and stored."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.enumeration.plan import Plan, make_plan
from fsl_duck.errors import FslDuckError
from fsl_duck.options import WorkerOptions
from fsl_duck.progress import say
from fsl_duck.scoring.description import digest_of
from fsl_duck.scoring.scores import CRITERIA
from fsl_duck.selection import rules
from fsl_duck.selection.again import Candidate, choose_again
from fsl_duck.selection.costs import Budget
from fsl_duck.selection.effort import enumerated_again
from fsl_duck.selection.estimate import Estimate, HeldOut, best_model, outer_splits
from fsl_duck.selection.rules import Pick, Scores
from fsl_duck.subsets.masks import features_of
from fsl_duck.warehouse import landscapes, ledger
from fsl_duck.warehouse.connection import Connection, reading, writing
from fsl_duck.warehouse.datasets import find_dataset, read_dataset
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.warehouse.recommendations import read_recommendations, store_recommendation
from fsl_duck.workflows.jobs import Job, stored_scorer
from fsl_duck.workflows.shortlisting import select_again

# Models whose criteria are this close have about equal support.
_CRITERION_TOLERANCE = 2.0


class Entry(NamedTuple):
    """A finished landscape, and a way to score it again if its rows and its code are at hand."""

    landscape: Landscape
    plan: Callable[[], Plan] | None

    @property
    def has_folds(self) -> bool:
        return self.landscape.scoring not in (*CRITERIA, "cfs_merit", "score")


class Wishes(NamedTuple):
    budget: Budget = Budget()
    thorough: bool = False
    workers: WorkerOptions = WorkerOptions()

    @property
    def digest(self) -> str:
        costs, limit = self.budget
        return digest_of(costs and sorted(costs.items()), limit, rules.VOTERS)


class _Nested(NamedTuple):
    estimate: Estimate
    held_out: HeldOut
    enumerated: list[bool]


def stored_entries(db: Connection, finished: Sequence[Landscape]) -> list[Entry]:
    """Rebuild what the warehouse can of these landscapes."""
    entries = []
    for landscape in finished:
        scorer = stored_scorer(db, landscape) if Entry(landscape, None).has_folds else None
        plan = None if scorer is None else cache(partial(make_plan, scorer, landscape.space))
        entries.append(Entry(landscape, plan))
    return entries


def recommend(path: Path, entries: Sequence[Entry], wishes: Wishes) -> None:
    """See to it that each dataset and score among these has a recommendation."""
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.landscape.landscape_id):
        groups.setdefault((entry.landscape.dataset, entry.landscape.scoring), []).append(entry)
    for group in groups.values():
        with reading(path) as db:
            rivals = _rivals(db, group, wishes)
            picks = [stored_pick(db, each.landscape, wishes.budget) for each in rivals]
        if rivals:
            _recommend(path, rivals, picks, wishes)


def _rivals(db: Connection, group: list[Entry], wishes: Wishes) -> list[Entry]:
    """Return the landscapes to choose among, or none if the stored recommendation stands."""
    first = group[0].landscape
    found = read_recommendations(db, first.dataset)
    stored = next((row for row in found if row["scoring"] == first.scoring), None)
    if stored and (stored["digest"] != wishes.digest or stored["basis"] == "fitness"):
        stored = None
    out_of_reach = [each.landscape for each in group if each.has_folds and each.plan is None]
    at_hand = [each for each in group if each.has_folds and each.plan is not None]
    rivals = _comparable(db, at_hand or group)
    if stored and any(each.digest in stored["among"] for each in out_of_reach):
        if wishes.thorough or not {each.landscape.digest for each in rivals} <= {*stored["among"]}:
            say(f"This is the stored recommendation. {_cannot_run(out_of_reach)}")
        return []
    if out_of_reach:
        outcome = "It is left out." if at_hand else "So there is no nested estimate."
        say(f"{_cannot_run(out_of_reach)} {outcome}")
    is_same = stored and stored["among"] == [each.landscape.digest for each in rivals]
    return (
        []
        if is_same and stored and (stored["basis"] == "nested" or not wishes.thorough)
        else rivals
    )


def _cannot_run(lacking: Sequence[Landscape]) -> str:
    return (
        f"{', '.join(each.title for each in lacking)} cannot be scored again unless you give the "
        "table, model and options again: the warehouse lacks its rows or your code."
    )


def _comparable(db: Connection, group: list[Entry]) -> list[Entry]:
    """Keep the landscapes with the commonest folds and positive class; in a tie, the latest's."""
    positives = dict(db.rows("select landscape_id, positive from landscapes"))
    classes = {positives[each.landscape.landscape_id] for each in group} - {None}
    alike: dict[Any, list[Entry]] = {}
    for entry in group:
        positive = positives[entry.landscape.landscape_id] if len(classes) > 1 else None
        alike.setdefault((entry.landscape.folds_digest, positive), []).append(entry)
    rivals = max(alike.values(), key=lambda part: (len(part), part[-1].landscape.landscape_id))
    if others := [each.landscape.title for each in group if each not in rivals]:
        say(f"Left out for other folds or another positive class: {', '.join(others)}.")
    return rivals


def stored_pick(db: Connection, landscape: Landscape, budget: Budget) -> Pick:
    """Apply the rule to a stored landscape."""
    bundles = json.loads(landscape.protocol).get("bundles") or {}
    prices = budget.prices(landscape.feature_names, landscape.kept, bundles)
    # Imported scores have no folds, and format 1 kept only the best subset's.
    leaders = ledger.read_leaders(db, landscape)
    folds = (
        rules.top_fold_scores(leaders) if leaders else np.array([landscape.best_fold_scores or ()])
    )
    scores = Scores(landscape.space, *ledger.read_scores(db, landscape), folds)
    if landscape.n_best_kept and budget.costs is not None:
        say(f"{landscape.title} keeps only its best subsets, so costs choose among those.")
    return rules.pick(scores, prices, _CRITERION_TOLERANCE * (landscape.scoring in CRITERIA))


def _recommend(path: Path, rivals: list[Entry], picks: list[Pick], wishes: Wishes) -> None:
    place = best_model([(each.merit, each.mask.bit_count()) for each in picks])
    advised, pick = rivals[place].landscape, picks[place]
    nested, dataset = None, advised.dataset
    try:
        nested = _nested(path, rivals, place, wishes)
    except FslDuckError as error:
        # A table can be large enough for folds, yet too small for folds within folds.
        say(f"{dataset} has no nested estimate. {error}")
    if nested is None:
        row = _by_fitness(path, advised, pick)
        is_clear = row["baseline_score"] is None or pick.fitness > row["baseline_score"]
    else:
        row = nested.estimate._asdict() | {"n_folds": len(nested.held_out.splits)}
        row["basis"] = "nested" if all(nested.enumerated) else "searched"
        is_clear = row.pop("is_clear")
    has_costs = wishes.budget.costs is not None
    row |= {"digest": wishes.digest, "fitness": pick.fitness, "max_cost": wishes.budget.limit}
    row["features"] = feature_names(advised, pick.mask) if is_clear else []
    row["cost"] = (pick.cost if is_clear else 0.0) if has_costs else None
    is_far_worse = row.get("low") is not None and row["smaller_score"] < row["low"]
    if is_clear and pick.smaller != pick.mask and not is_far_worse:
        row["smaller_features"] = feature_names(advised, pick.smaller)
        row["smaller_cost"] = pick.smaller_cost if has_costs else None
    else:
        row["smaller_score"] = None

    among = [each.landscape for each in rivals]
    fronts = [
        _front(*pair) if has_costs else pd.DataFrame() for pair in zip(among, picks, strict=True)
    ]
    honest = _nested_folds(path, rivals, nested) if nested else []
    with writing(path) as db:
        store_recommendation(db, advised, among, fronts, row)
        for landscape, rows in honest:
            landscapes.replace_results(db, landscape, {"stored_nested_folds": rows})


def _nested(path: Path, rivals: list[Entry], advised: int, wishes: Wishes) -> _Nested | None:
    plans = [each.plan() for each in rivals if each.has_folds and each.plan]
    if not plans or not plans[0].scorer.holds_rows_out:
        return None
    scorer = plans[0].scorer
    with reading(path) as db:
        # The stored row knows of a selection even if the same columns now come from a file.
        stored = find_dataset(db, rivals[0].landscape.dataset) or {}
        origin, selected_by = stored.get("selected_from"), stored.get("selected_by")
        table = read_dataset(db, origin).table if origin else scorer.table
    splits = outer_splits(scorer.splits)
    enumerated = [wishes.thorough or each for each in enumerated_again(plans, len(splits))]
    candidates = [
        Candidate(plan, entry.landscape.max_features, again)
        for plan, entry, again in zip(plans, rivals, enumerated, strict=True)
    ]
    narrow = partial(select_again, selected_by=selected_by) if selected_by else None
    folds = choose_again(table, splits, candidates, wishes.budget, wishes.workers, narrow)
    held_out = HeldOut([plan.scorer.protocol for plan in plans], folds)
    return _Nested(held_out.estimate(advised, scorer.scoring), held_out, enumerated)


def _nested_folds(
    path: Path, rivals: list[Entry], nested: _Nested
) -> list[tuple[Landscape, pd.DataFrame]]:
    """Return what `assess` would enumerate the same landscapes for: their own nested estimates."""
    with reading(path) as db:
        known = db.column("select distinct landscape_id from stored_nested_folds")
    found, held_out = [], nested.held_out
    for place, (landscape, plan) in enumerate(rivals):
        has_own_folds = plan and len(plan().scorer.splits) == len(held_out.splits)
        if landscape.landscape_id in known or not (has_own_folds and nested.enumerated[place]):
            continue
        choices = [fold.choice for fold in held_out.folds[place]]
        try:
            rows = {
                "fold": range(len(choices)),
                "features": [choice.best for choice in choices],
                "inner_fitness": [choice.best_fitness for choice in choices],
                "held_out_score": held_out.scores("best", place),
                "all_features_score": held_out.scores("among", place),
            }
        except FslDuckError as error:
            say(f"{landscape.title} has no nested estimate of its own. {error}")
            continue
        found.append((landscape, pd.DataFrame(rows)))
    return found


def _by_fitness(path: Path, landscape: Landscape, pick: Pick) -> dict[str, Any]:
    """Return what the landscape itself says of a constant and of all features."""
    query = "select best_fitness from stored_sizes where landscape_id = ? and size = ?"
    with reading(path) as db:
        size = landscape.n_features + len(landscape.kept)
        everything = db.value(query, landscape.landscape_id, size)
    constant = None if landscape.scoring == "cfs_merit" else landscape.empty_fitness
    return {"basis": "fitness", "baseline_score": constant, "all_features_score": everything}


def feature_names(landscape: Landscape, mask: int) -> list[str]:
    return landscape.kept + [landscape.feature_names[bit] for bit in features_of(mask)]


def check_costs(job: Job, budget: Budget) -> None:
    """Refuse costs that do not fit a landscape, before it is enumerated."""
    budget.prices(job.identity.feature_names, job.identity.kept, job.scorer.protocol.bundles)


def _front(landscape: Landscape, pick: Pick) -> pd.DataFrame:
    ranks, _, costs, fitness = pick.front
    features = [feature_names(landscape, landscape.space.mask(rank)) for rank in ranks.tolist()]
    return pd.DataFrame({"features": features, "cost": costs, "fitness": fitness})
