"""Storing a table of masks and scores that was made elsewhere."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fsl_duck.data.scores import read_scores
from fsl_duck.enumeration.results import Chunk
from fsl_duck.errors import FslDuckError
from fsl_duck.landscape.ranking import best_mask
from fsl_duck.progress import say
from fsl_duck.scoring.description import digest_of
from fsl_duck.scoring.identity import Identity
from fsl_duck.scoring.rounding import rounded, unit_of
from fsl_duck.subsets.spaces import MAX_COMPLETE
from fsl_duck.warehouse import landscapes, ledger
from fsl_duck.warehouse.connection import Connection, writing
from fsl_duck.warehouse.datasets import find_dataset
from fsl_duck.warehouse.landscapes import Landscape

IMPORTED = "imported"


def import_scores(
    path: Path, scores: str | Path | pd.DataFrame, dataset: str, model: str, names: Sequence[str]
) -> Landscape:
    """Store a complete landscape. A score for mask 0 values the empty subset in explanations."""
    masks, values = _checked(read_scores(scores))
    unit = unit_of(values)
    fitness = np.full(1 << int(masks.max()).bit_length(), -np.inf)
    fitness[masks] = rounded(values, unit)
    empty = float(fitness[0]) if np.isfinite(fitness[0]) else None
    fitness[0] = -np.inf
    if (lacking := np.flatnonzero(np.isinf(fitness))[1:]).size:
        raise FslDuckError(
            f"The table lacks {lacking.size:,} of the masks from 1 to {fitness.size - 1:,}, first "
            f"{lacking[0]}. A landscape needs a score for every subset."
        )
    if empty is not None:
        say("Mask 0 is no subset of the landscape. Its score is the baseline for Shapley values.")
    with writing(path) as db:
        features = _feature_names(db, dataset, fitness.size.bit_length() - 1, list(names))
        layout = digest_of(features, list(range(len(features))))
        content = hashlib.sha256(fitness.astype("<f8").tobytes()).hexdigest()
        protocol = json.dumps({"model": None, "estimator": IMPORTED})
        identity = Identity(
            digest_of(model, layout, content),
            model,
            features,
            [],
            "score",
            protocol,
            layout,
            IMPORTED,
        )
        stored = landscapes.find_landscape(db, dataset, identity.digest)
        if stored is not None and stored.empty_fitness != empty:
            raise FslDuckError(
                f"{stored.title} is stored with another score for mask 0, from which its "
                "explanations follow. Give this table another --model, or remove that one first."
            )
        found = landscapes.register(
            db, dataset, identity, model, score_unit=unit, empty_fitness=empty
        )
        chunk = Chunk(found.space.ranks, fitness[1:], "import", 0, 0, IMPORTED, "")
        ledger.store_chunks(db, found, [chunk])
        return ledger.mark_finished(db, found, best_mask(fitness))


def _checked(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    masks, values = columns
    faults = {
        f"its mask is not a whole number from 0 to 2^{MAX_COMPLETE} - 1": ~(
            (masks >= 0) & (masks < 1 << MAX_COMPLETE) & (masks == np.floor(masks))
        ),
        "its fitness is not a finite number": ~np.isfinite(values) & (masks != 0),
        "its mask is listed twice": pd.Series(masks).duplicated().to_numpy(),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise FslDuckError(f"Row {rows.argmax() + 1} cannot be imported: {fault}. Correct it.")
    if not masks.any():
        raise FslDuckError("The table has no subset. Give one row for each mask from 1 to 2^n - 1.")
    scored = np.isfinite(values)
    return masks[scored].astype(np.int64), values[scored]


def _feature_names(db: Connection, dataset: str, n: int, given: list[str]) -> list[str]:
    """Return the dataset's features, adding it without rows if it is new."""
    if given and not len(given) == len(set(given)) == n:
        raise FslDuckError(
            f"The masks have {n} bits. Give --feature {n} times, with distinct names."
        )
    if find_dataset(db, dataset) is None:
        names = given or [f"f{bit}" for bit in range(n)]
        digest = digest_of(dataset, names)
        db.insert_row("datasets", dataset=dataset, digest=digest, source="import", n_columns=n)
        columns = pd.DataFrame({"position": range(n), "feature": names})
        db.insert("dataset_columns", columns, dataset=dataset)
    query = "select feature from dataset_columns where dataset = ? order by position"
    names = db.column(query, dataset)
    if len(names) != n or given not in ([], names):
        raise FslDuckError(
            f"The {len(names)} features of {dataset!r} are not the {n} of this table. "
            "Give it another --dataset."
        )
    return names
