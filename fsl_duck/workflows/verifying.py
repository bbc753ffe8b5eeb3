"""Checking stored scores against the installed scikit-learn."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.identity import environment
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import AllSubsets, Space
from fsl_duck.text import plural
from fsl_duck.warehouse import landscapes, ledger
from fsl_duck.warehouse.connection import Connection, reading
from fsl_duck.warehouse.datasets import has_cells, read_dataset
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.warehouse.ledger import StoredScores
from fsl_duck.workflows.jobs import stored_scorer

DAMAGED = "damaged"
_SAMPLE, _SAMPLE_SECONDS = 20, 3.0


class Rescoring(NamedTuple):
    n_checked: int
    wrong_rank: int | None = None
    detail: str = ""


def rescore(
    scorer: Scorer, space: Space, stored: StoredScores, sample: int | None = None
) -> Rescoring:
    """Score the best of some stored subsets and random others again, until one differs.

    By default that is 20 subsets, or as many as three seconds allow.
    """
    size = min(sample or _SAMPLE, stored.ranks.size)
    drawn = np.random.default_rng().choice(stored.ranks.size, size, replace=False)
    started, count = time.monotonic(), 0
    for count, place in enumerate([*dict.fromkeys([stored.fitness.argmax(), *drawn])][:size], 1):
        rank, fitness = int(stored.ranks[place]), stored.fitness[place]
        (fresh,) = scorer.fitness([space.mask(rank)])
        if ledger.differ(fresh, fitness, scorer.unit):
            key = "mask" if isinstance(space, AllSubsets) else "rank"
            return Rescoring(count, rank, f"{key} {rank} is stored as {fitness}, scores {fresh}")
        if sample is None and time.monotonic() - started > _SAMPLE_SECONDS:
            break
    return Rescoring(count)


def require_same_scores(landscape: Landscape, scorer: Scorer | None, stored: StoredScores) -> None:
    """Refuse to add to stored scores that this environment does not reproduce."""
    if not stored.ranks.size:
        return
    if scorer is None:
        raise FslDuckError(
            f"{landscape.title} was scored in different environments, and without its rows and "
            "model their scores cannot be compared."
        )
    found = rescore(scorer, landscape.space, stored)
    if found.wrong_rank is not None:
        raise FslDuckError(
            f"{landscape.title} was started with another scikit-learn or platform: "
            f"{found.detail} with {environment()}. Carry on where it was started, or remove it."
        )


def check_environments(db: Connection, landscape: Landscape) -> None:
    """Where a landscape mixes environments, check that they all give this one's scores."""
    if ledger.count_environments(db, landscape) > 1:
        foreign = ledger.stored_ranges(db, landscape, unless_in=environment())
        doubtful = ledger.read_scores(db, landscape).within(foreign)
        require_same_scores(landscape, stored_scorer(db, landscape), doubtful)


def verify(
    path: Path, datasets: Sequence[str], models: Sequence[str], sample: int | None
) -> pd.DataFrame:
    """Return a status for each landscape, and for any dataset whose rows are damaged."""
    if sample is not None and sample < 1:
        raise FslDuckError(f"--sample is {sample}. Give 1 or more.")
    rows: list[tuple[str | None, ...]] = []
    with reading(path) as db:
        chosen = landscapes.select_landscapes(db, datasets, models)
        for name in datasets or db.column("select dataset from datasets"):
            try:
                if has_cells(db, name):
                    read_dataset(db, name)
            except FslDuckError as error:
                rows.append((name, None, DAMAGED, str(error)))
    for landscape in chosen:
        try:
            verdict = _verify_landscape(path, landscape, sample)
        except FslDuckError as error:
            verdict = DAMAGED, str(error)
        rows.append((landscape.dataset, landscape.model, *verdict))
    return pd.DataFrame(rows, columns=["dataset", "model", "status", "detail"])


def _verify_landscape(path: Path, landscape: Landscape, sample: int | None) -> tuple[str, str]:
    with reading(path) as db:
        scores = ledger.read_scores(db, landscape)
        n_scored = sum(map(len, ledger.stored_ranges(db, landscape)))
        foreign = ledger.stored_ranges(db, landscape, unless_in=environment())
        scorer = stored_scorer(db, landscape, engine="sklearn")
        summed_up = landscapes.best_fitness(db, landscape)
    if summed_up is not None and summed_up != scores.fitness.max(initial=-np.inf):
        raise landscapes.damaged(landscape, "its measures are not those of its scores")
    status = "ok" if landscape.finished else "unfinished"
    stored = f"{n_scored:,} of {plural(landscape.n_subsets, 'subset')}, no duplicate"
    if scorer is None or not n_scored:
        return status, f"{stored}; not scored again, which takes its rows and a built-in model"
    found = rescore(scorer, landscape.space, scores, sample)
    if found.wrong_rank is None:
        return status, f"{stored}; {found.n_checked} scored again, equal to scikit-learn"
    if any(found.wrong_rank in ranks for ranks in foreign):
        return "different environment", f"{found.detail} with {environment()}"
    raise landscapes.damaged(landscape, found.detail)
