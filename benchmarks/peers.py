"""What others take for a subset, in CPU seconds on one thread: the loop, mlxtend and R."""

import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

from benchmarks.common import timed
from fsl_duck.data.encoding import Fold
from fsl_duck.scoring.fitting import Fitter
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.scoring.scores import CRITERIA
from fsl_duck.subsets.masks import features_of

RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")
_R_LOOP = """
given <- commandArgs(TRUE)
table <- as.matrix(read.csv(given[1], header = FALSE))
y <- table[, 1]; x <- cbind(1, table[, -1]); family <- binomial()
subsets <- lapply(strsplit(readLines(given[2]), " "), function(s) c(1L, as.integer(s) + 2L))
fit <- if (given[3] == "glm.fit") function(s) glm.fit(x[, s], y, family = family)$aic else
  function(s) sum(.lm.fit(x[, s], y)$residuals^2)
n <- 0; start <- proc.time()[[1]]
while (proc.time()[[1]] - start < as.numeric(given[4])) {
  for (i in 1:50) suppressWarnings(fit(subsets[[(n + i) %% length(subsets) + 1]]))
  n <- n + 50
}
cat((proc.time()[[1]] - start) / n)
"""


def _free_inputs(scorer: Scorer) -> tuple[Any, Fold, str | None]:
    """Return the bare model, all rows already filled, encoded and scaled, and the scorer's name."""
    assert scorer.learner is not None
    rows, learner = np.arange(scorer.table.n_rows), scorer.learner
    whole = Fitter(scorer.table, learner, (rows, rows), scorer.layout.bits).fold
    model = clone(learner.estimator).set_params(**dict.fromkeys(learner.seed_params, 0))
    # scikit-learn has no AIC, and any of its scores costs about as much.
    return model, whole, None if scorer.scoring in CRITERIA else scorer.scoring


def loop_seconds(scorer: Scorer, masks: Iterable[int], seconds: float) -> float:
    """Time `cross_val_score` on the scorer's folds, with one seed standing for all its runs."""
    model, whole, scoring = _free_inputs(scorer)
    score = partial(cross_val_score, model, y=whole.y_train, cv=scorer.splits, scoring=scoring)
    times: list[float] = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for mask in masks:
            times.append(timed(partial(score, whole.x_train[:, whole.columns(mask)])))
            # Dear subsets get longer, so that the mean seldom rests on two or three of them.
            if sum(times) > seconds * (1 if len(times) >= 8 else 4):
                break
    return float(np.mean(times)) * scorer.n_runs


def mlxtend_seconds(scorer: Scorer, masks: Sequence[int], seconds: float) -> float:
    """Time mlxtend's search of the subsets of a typical size, from two columns more."""
    from mlxtend.feature_selection import ExhaustiveFeatureSelector

    model, whole, scoring = _free_inputs(scorer)
    size, rng = round(np.mean([mask.bit_count() for mask in masks])), np.random.default_rng(0)
    search = ExhaustiveFeatureSelector(model, size, size, False, scoring, scorer.splits)
    spent, n_subsets = 0.0, 0
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        while spent < seconds:
            x = whole.x_train[:, rng.permutation(scorer.n_features)[: size + 2]]
            spent += timed(partial(search.fit, x, whole.y_train))
            n_subsets += len(search.subsets_)
    return spent / n_subsets


def r_seconds(scorer: Scorer, masks: Sequence[int], seconds: float) -> float:
    """Time a loop over `glm.fit` or `.lm.fit`, which fits once. NaN if R is not installed."""
    if RSCRIPT is None:
        return np.nan
    table, alone = scorer.table, {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        script, rows, subsets = (Path(folder) / name for name in ("loop.R", "rows", "subsets"))
        script.write_text(_R_LOOP)
        np.savetxt(rows, np.column_stack([table.y, table.values]), delimiter=",")
        subsets.write_text("".join(" ".join(map(str, features_of(m))) + "\n" for m in masks))
        fit = ".lm.fit" if table.classes is None else "glm.fit"
        command = [RSCRIPT, str(script), str(rows), str(subsets), fit, str(seconds)]
        return float(subprocess.check_output(command, env=os.environ | alone))


PEERS = {"loop": loop_seconds, "mlxtend": mlxtend_seconds, "R": r_seconds}
