"""What a user's estimator and scorer do in a few fits.

It shows what reading their code cannot: a file that they open, or a library's new release.
"""

import hashlib
from typing import Any

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.scoring.fitting import Fitter
from fsl_duck.scoring.folds import Split
from fsl_duck.scoring.isolation import isolated
from fsl_duck.scoring.learner import Learner
from fsl_duck.scoring.trial import spread
from fsl_duck.subsets.masks import mask_of

_N_FITS, _ROWS, _FEATURES = 3, 1000, 60
# Fewer digits than a fitness has, so that another machine's rounding does not show.
_DIGITS = 6
_ANSWERS = ("predict", "predict_proba", "decision_function")


def behavior(table: Table, learner: Learner, split: Split, bits: np.ndarray) -> list[Any]:
    """Return the scores and predictions of a few subsets that share the features between them."""
    train, test = (spread(rows, _ROWS) for rows in split)
    features = spread(np.arange(bits.max() + 1), _FEATURES)
    columns = np.flatnonzero((bits < 0) | np.isin(bits, features))
    fitter = Fitter(table.take_columns(columns.tolist()), learner, (train, test), bits[columns])
    seen: list[Any] = []
    with isolated():
        for first in range(min(_N_FITS, features.size)):
            try:
                model, x_test = fitter.fit(mask_of(features[first::_N_FITS]), 0)
                answers = [getattr(model, name) for name in _ANSWERS if hasattr(model, name)]
                seen += [_rounded(answer(x_test.copy())) for answer in answers]
                seen.append(_rounded(fitter.score(model, x_test)))
            except Exception as error:
                seen.append(type(error).__name__)
    return seen


def _rounded(answer: Any) -> str:
    values = np.asarray(answer)
    if values.dtype.kind == "f":
        size = np.abs(values[np.isfinite(values)]).max(initial=0.0) or 1.0
        values = np.append(np.round(values / size, _DIGITS) + 0.0, float(f"{size:.{_DIGITS}g}"))
    return hashlib.sha256(repr(values.tolist()).encode()).hexdigest()
