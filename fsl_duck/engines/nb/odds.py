"""Two classes on a wide table: a subset's log-odds are the sum of a table's rows, one a feature.

Each feature's row is made with the smoothing that it has alone. In a subset with a more variable
feature the smoothing is larger, and what that can change joins the bound on rounding.
"""

from typing import NamedTuple

import numpy as np

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.nb.moments import Moments
from fsl_duck.metrics import Grader
from fsl_duck.metrics.counts import CountGrader
from fsl_duck.simd.bits import as_bits, count_bits
from fsl_duck.simd.compiling import Pointer, inlined, kernel, pointer, span
from fsl_duck.simd.lanes import WIDTH, greater, lesser, load, store
from fsl_duck.simd.layout import aligned, padded

EPSILON = 2.0**-52
# Past these log-odds scikit-learn's probabilities begin to tie, so ours are made to.
_LOWEST, _HIGHEST = -700.0, 14.0

# A feature's traits: its own smoothing, how fast its log-odds can change with more smoothing, and
# a bound on the sizes of its terms.
_SMOOTHING, _SLOPE, _SIZE = range(3)
# A subset's traits end with a bound on what its smoothing has changed.
Traits = tuple[float, float, float, float]


class Odds(NamedTuple):
    """`terms[feature + 1, row]` and `traits[feature + 1]`. The first are for NONE, and are zero.

    `base` and `base_traits` hold the priors and the kept columns. Rounding moves a subset's
    log-odds by at most `rounding` times its size. `rest` is room for all but a subset's lowest
    feature, which a run of combinations shares.
    """

    terms: np.ndarray
    traits: np.ndarray
    base: np.ndarray
    base_traits: Traits
    rounding: float
    rest: np.ndarray


class OddsScreen:
    """Gives the counting and ranking scores that the bound settles."""

    def __init__(self, fold: Fold, moments: Moments, smoothing: float, grader: Grader) -> None:
        self.grader, self.n_rows = grader, fold.y_test.size
        with np.errstate(all="ignore"):
            self.odds = _odds(fold, moments, smoothing)
        truth = np.zeros((2, padded(self.n_rows)), bool)
        truth[:, : self.n_rows] = fold.y_test == np.arange(2)[:, None]
        self._truth = (truth.reshape(2, -1, WIDTH) @ (1 << np.arange(WIDTH))).T.copy()

    def scores(self, members: np.ndarray) -> np.ndarray:
        if isinstance(self.grader, CountGrader):
            outcomes = np.empty(len(members), np.int64)
            _count(self.odds, members, self._truth, self.grader.stride, outcomes)
            return self.grader.outcomes(outcomes)
        values, errors = np.empty(len(members) * self.n_rows + WIDTH), np.empty(len(members))
        sign = 1.0 if self.grader.outputs[0] else -1.0
        _rank(self.odds, members, self.n_rows, sign, values, errors)
        return self.grader.probabilities(values[:-WIDTH].reshape(-1, 1, self.n_rows), errors)


def _odds(fold: Fold, moments: Moments, smoothing: float) -> Odds:
    owners, n_rows = fold.column_bits + 1, fold.y_test.size
    smoothings = np.zeros(owners.max() + 1)
    np.maximum.at(smoothings, owners, smoothing * moments.overall)
    smoothings = np.maximum(smoothings, smoothings[0])
    terms, slopes, sizes = np.zeros((3, smoothings.size, n_rows))
    terms[0], sizes[0] = np.diff(moments.log_priors), 1 - moments.log_priors.sum()
    for sign, means, variances in zip((1, -1), moments.means, moments.variances, strict=True):
        smoothed = (variances + smoothings[owners])[:, None]
        logs, deviations = np.log(2 * np.pi * smoothed), (fold.x_test - means).T ** 2 / smoothed
        np.add.at(terms, owners, sign * (logs + deviations) / 2)
        np.add.at(slopes, owners, np.maximum(deviations, 1) / smoothed / 2)
        np.add.at(sizes, owners, (np.abs(logs) + deviations + 1) / 2)
    traits = np.stack([smoothings, slopes.max(axis=1), sizes.max(axis=1)], axis=1)
    # Copies of the last row fill the last lanes.
    table = aligned((len(terms), padded(n_rows)))
    table[:, :n_rows], table[:, n_rows:] = terms, terms[:, -1:]
    own, slope, size = traits[0]
    base, base_traits = table[0].copy(), (own, slope, size, 0.0)
    table[0] = traits[0] = 0.0
    widths = np.bincount(owners)
    return Odds(
        table, traits, base, base_traits, EPSILON * (2 * widths.max() + 64), aligned(base.size)
    )


@inlined
def _joined(odds: Odds, traits: Traits, feature: int) -> Traits:
    """Return the traits of a subset with one more feature."""
    (smoothing, slope, size, change), own = traits, pointer(odds.traits, 3 * (feature + 1))
    larger = max(smoothing, own[_SMOOTHING])
    change += (larger - smoothing) * slope + (larger - own[_SMOOTHING]) * own[_SLOPE]
    return larger, slope + own[_SLOPE], size + own[_SIZE], change


@inlined
def _rest(odds: Odds, members: np.ndarray, subset: int, traits: Traits) -> Traits:
    """Bring `odds.rest` and its traits from the subset before to this one."""
    count = members.shape[1]
    features, same = pointer(members, subset * count), subset > 0
    for at in span(1, count if same else 0):
        same &= features[at] == features[at - count]
    if same:
        return traits
    for row in range(0, odds.rest.size, WIDTH):
        total = load(odds.base, row)
        for at in span(1, count):
            total = total + load(odds.terms, (features[at] + 1) * odds.rest.size + row)
        store(odds.rest, row, total)
    traits = odds.base_traits
    for at in span(1, count):
        traits = _joined(odds, traits, features[at])
    return traits


@inlined
def _lowest(
    odds: Odds, members: np.ndarray, subset: int, rest: Traits
) -> tuple[Pointer, float, float]:
    """Return the lowest feature's terms, the subset's error, and the size of all its terms."""
    feature = members[subset, 0]
    _, _, size, change = _joined(odds, rest, feature)
    error = change + (odds.rounding + 2 * EPSILON * members.shape[1]) * (size + change)
    # A feature alone may be a lone column, whose moments are summed otherwise.
    error = np.inf if members[subset, 1] < 0 else error
    return pointer(odds.terms, (feature + 1) * odds.rest.size), error, size + change


@kernel
def _count(
    odds: Odds, members: np.ndarray, truth: np.ndarray, stride: int, outcomes: np.ndarray
) -> None:
    """Write what `CountGrader.outcomes` takes. `truth[group, class]` has a bit for each lane."""
    rest = odds.base_traits
    for subset in span(0, len(members)):
        rest = _rest(odds, members, subset, rest)
        terms, error, _ = _lowest(odds, members, subset, rest)
        hits, false_alarms, sure = 0, 0, 2**WIDTH - 1
        for group in span(0, len(truth)):
            total = load(odds.rest, group * WIDTH) + load(terms, group * WIDTH)
            above = as_bits(total > error)
            sure &= above | as_bits(total < -error)
            hits += count_bits(above & truth[group, 1])
            false_alarms += count_bits(above & truth[group, 0])
        outcomes[subset] = hits * stride + false_alarms if sure == 2**WIDTH - 1 else -1


@kernel
def _rank(
    odds: Odds,
    members: np.ndarray,
    n_rows: int,
    sign: float,
    values: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Write values that rank as the probabilities do, wherever they are further apart than errors.

    A log-probability is rounded by about an epsilon of the terms' size, and flattens as the
    log-odds grow: at _HIGHEST its slope is exp(-_HIGHEST).
    """
    rest, flatness = odds.base_traits, 4 * EPSILON * (1 + np.exp(_HIGHEST))
    for subset in span(0, len(members)):
        rest = _rest(odds, members, subset, rest)
        terms, error, size = _lowest(odds, members, subset, rest)
        errors[subset] = error + flatness * size if flatness * size < 0.1 else np.inf
        for row in range(0, n_rows, WIDTH):
            total = (load(odds.rest, row) + load(terms, row)) * sign
            store(values, subset * n_rows + row, lesser(greater(total, _LOWEST), _HIGHEST))
