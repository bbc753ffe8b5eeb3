"""Sampling a landscape that is too large to enumerate, and storing the estimates."""

from pathlib import Path

import pandas as pd

from fsl_duck.landscape.sampling import sample_landscape
from fsl_duck.progress import announce_compiling, say
from fsl_duck.request import Request
from fsl_duck.scoring.defaults import settle
from fsl_duck.scoring.description import digest_of
from fsl_duck.scoring.identity import environment, identify
from fsl_duck.scoring.models import expand_models, is_cfs
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.merit import CfsObjective
from fsl_duck.search.objective import ModelObjective, Objective
from fsl_duck.warehouse.connection import writing
from fsl_duck.warehouse.datasets import Dataset, store_dataset, store_splits
from fsl_duck.warehouse.wide import store_run
from fsl_duck.workflows.loading import settings_of
from fsl_duck.workflows.selecting import find_stored


def sample_all(path: Path, dataset: Dataset, request: Request, budget: int, seed: int) -> list[int]:
    """Sample each model's landscape, unless that very sample is stored. Return the ids."""
    table, settings = dataset.table, settings_of(request)
    models = expand_models(request.model, table.classes is None)
    settled = [settle(table, Protocol(each, **settings)) for each in models]
    scorers = [(Scorer(table, protocol), decisions) for protocol, decisions in settled]
    for line in dict.fromkeys(line for _, decisions in settled for line in decisions):
        say(line)
    return [_sample(path, dataset, scorer, lines, budget, seed) for scorer, lines in scorers]


def _sample(
    path: Path, dataset: Dataset, scorer: Scorer, decisions: list[str], budget: int, seed: int
) -> int:
    identity = identify(scorer)
    digest = digest_of(identity.digest, budget, seed)
    if (found := find_stored(path, "samples", dataset, digest)) is not None:
        return found
    objective: Objective
    if is_cfs(scorer.protocol.model):
        objective = CfsObjective(Uncertainty.of(dataset.table))
    else:
        objective = ModelObjective(scorer)
    say(f"{dataset.name} / {identity.label}: sampling up to {budget:,} subsets.")
    with announce_compiling(f"the {identity.label} engine"):
        if reason := scorer.slow_reason:
            say(f"{identity.label} is scored by scikit-learn, without an engine. {reason}")
        drawn = sample_landscape(objective, budget, seed)
    # Text holds a mask of any width, at one byte a feature.
    subsets = [f"{mask:0{scorer.n_features}b}"[::-1] for mask in drawn.scored]
    tables = {
        "stored_sampled_subsets": pd.DataFrame(
            {"bits": subsets, "fitness": list(drawn.scored.values())}
        ),
        "stored_estimates": drawn.estimates,
        "stored_sampled_optima": drawn.optima[["optimum_id", "fitness", "hits"]].assign(
            features=[[identity.feature_names[bit] for bit in bits] for bits in drawn.optima.subset]
        ),
        "stored_sampled_edges": drawn.edges[["source", "target", "weight"]],
    }
    row = {
        "dataset": dataset.name,
        "model": identity.label,
        "n_features": scorer.n_features,
        "budget": budget,
        "seed": seed,
        "n_scored": len(subsets),
        "digest": digest,
        "scoring": identity.scoring,
        "protocol": identity.protocol,
        "folds_digest": identity.folds_digest,
        "environment": environment(),
        "empty_fitness": scorer.empty_fitness,
        "positive": scorer.positive,
        "decisions": decisions,
    }
    with writing(path) as db:
        store_dataset(db, dataset)
        store_splits(db, dataset.name, identity.folds_digest, scorer.splits)
        return store_run(db, "samples", row, tables)
