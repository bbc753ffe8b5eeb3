"""Searches replayed on an enumerated landscape, where the best fitness is known."""

import math
from random import Random

import numpy as np
import pandas as pd

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring.uncertainty import Uncertainty
from fsl_duck.search.algorithms import run_search
from fsl_duck.search.names import ALGORITHMS
from fsl_duck.search.objective import StoredObjective
from fsl_duck.search.sequential import success_chance

_COLUMNS = {
    "run": "int64",
    "final_mask": "int64",
    "final_fitness": "float64",
    "evaluations": "int64",
    "evaluations_to_best": "Int64",
    "success": "bool",
}


def replay(
    fitness: np.ndarray, algorithm: str, runs: int = 31, seed: int = 0, table: Table | None = None
) -> pd.DataFrame:
    """Return one row for each seeded run on a landscape whose `fitness` is indexed by mask.

    `evaluations` counts distinct subsets, and `evaluations_to_best` those up to the first of
    best fitness. `table` has one column for each bit. Where it has no relevant feature, ss and
    pgss have nothing to search: they end on mask 0, with a null fitness if that is infeasible.
    """
    if runs < 1:
        raise FslDuckError(f"A search needs at least 1 run, not {runs}.")
    uncertainty = _uncertainty(fitness, table) if algorithm in ("ss", "pgss") else None
    best = float(fitness.max())
    rows = []
    for run in range(runs):
        objective = StoredObjective(fitness)
        found = run_search(algorithm, objective, Random(f"{seed}:{run}"), None, uncertainty).best
        seen = list(objective.scored.values())
        to_best = seen.index(best) + 1 if best in seen else None
        final = found.fitness if math.isfinite(found.fitness) else None
        rows.append((run, found.mask, final, len(seen), to_best, to_best is not None))
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def success_probability(fitness: np.ndarray, algorithm: str) -> float | None:
    """Return the exact chance that a run of SFS succeeds, or None for any other search."""
    if algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS)
    starts = {"sfs-forward": 0, "sfs-backward": fitness.size - 1}
    return success_chance(fitness, starts[algorithm]) if algorithm in starts else None


def _uncertainty(fitness: np.ndarray, table: Table | None) -> Uncertainty | None:
    if table is None or table.classes is None:
        return None
    if 1 << len(table.names) != fitness.size:
        raise FslDuckError(
            f"The table has {len(table.names)} columns and the landscape has "
            f"{fitness.size.bit_length() - 1} features. Pass one column for each feature."
        )
    return Uncertainty.of(table)
