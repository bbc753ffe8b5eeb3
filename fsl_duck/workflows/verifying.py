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
from fsl_duck.text import plural
from fsl_duck.warehouse import landscapes
from fsl_duck.warehouse.connection import Connection, reading
from fsl_duck.warehouse.datasets import has_cells, read_dataset
from fsl_duck.warehouse.landscapes import Landscape
from fsl_duck.workflows.requests import stored_scorer

DAMAGED = "damaged"
_SAMPLE, _SAMPLE_SECONDS = 20, 3.0


class Rescoring(NamedTuple):
    n_checked: int
    wrong_mask: int | None = None
    detail: str = ""


def rescore(
    scorer: Scorer, fitness: np.ndarray, ranges: Sequence[range], sample: int | None = None
) -> Rescoring:
    """Score the best mask in `ranges` and random others again, until one differs.

    By default that is 20 masks, or as many as three seconds allow.
    """
    masks = np.concatenate([np.arange(each.start, each.stop) for each in ranges])
    drawn = np.random.default_rng().choice(masks, min(sample or _SAMPLE, masks.size), replace=False)
    chosen = list(dict.fromkeys([masks[fitness[masks].argmax()], *drawn]))[: drawn.size]
    started = time.monotonic()
    for count, mask in enumerate(chosen, 1):
        (fresh,) = scorer.fitness(np.array([mask]))
        if fresh != fitness[mask]:
            return Rescoring(
                count, mask, f"mask {mask} is stored as {fitness[mask]}, scores {fresh}"
            )
        if sample is None and time.monotonic() - started > _SAMPLE_SECONDS:
            break
    return Rescoring(count)


def require_same_scores(
    landscape: Landscape, scorer: Scorer | None, fitness: np.ndarray, ranges: Sequence[range]
) -> None:
    """Refuse to add to stored scores that this environment or model does not reproduce."""
    if not ranges:
        return
    if scorer is None:
        raise FslDuckError(
            f"{landscape.title} was scored in different environments, and without its rows and "
            "model their scores cannot be compared."
        )
    found = rescore(scorer, fitness, ranges)
    if found.wrong_mask is not None:
        raise FslDuckError(
            f"{landscape.title} was started with another scikit-learn, platform or model code: "
            f"{found.detail} with {environment()}. Carry on where it was started, or remove it."
        )


def vouch(db: Connection, landscape: Landscape) -> None:
    """Where a landscape mixes environments, check that they all give this one's scores."""
    query = "select count(distinct environment) from chunks where landscape_id = ?"
    if db.value(query, landscape.landscape_id) > 1:
        foreign = landscapes.foreign_masks(db, landscape, environment())
        fitness = landscapes.read_fitness(db, landscape)
        require_same_scores(landscape, stored_scorer(db, landscape), fitness, foreign)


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
        fitness = landscapes.read_fitness(db, landscape)
        ranges = landscapes.stored_ranges(db, landscape.landscape_id)
        foreign = landscapes.foreign_masks(db, landscape, environment())
        scorer = stored_scorer(db, landscape, engine="sklearn")
        query = "select best_fitness from stored_measures where landscape_id = ?"
        analyzed_best = db.column(query, landscape.landscape_id)
    if analyzed_best not in ([], [fitness.max()]):
        raise landscapes.damaged(landscape, "its measures are not those of its scores")
    status = "ok" if landscape.finished else "unfinished"
    stored = f"{sum(map(len, ranges)):,} of {plural(landscape.n_subsets, 'subset')}, no duplicate"
    if scorer is None or not ranges:
        return status, f"{stored}; not scored again, which takes its rows and a built-in model"
    found = rescore(scorer, fitness, ranges, sample)
    if found.wrong_mask is None:
        return status, f"{stored}; {found.n_checked} scored again, equal to scikit-learn"
    if any(found.wrong_mask in masks for masks in foreign):
        return "different environment", f"{found.detail} with {environment()}"
    raise landscapes.damaged(landscape, found.detail)
