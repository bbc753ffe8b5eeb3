"""Estimates with 95% intervals that stay honest in small, tied or one-sided samples."""

import math
import sys
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, betaln

from fsl_duck.landscape.sampling_census import Census

_TAIL = 0.025
_RESAMPLES = 500
_WEIGHTS_AT_ONCE = 2**20
_ENOUGH_IDS = 5
# A probe sees about ten neighbors at most, and says nothing useful about hundreds.
_EXTRAPOLATION_FEATURES = 64


class Estimate(NamedTuple):
    """None is an estimate that the sample cannot give, or an open upper end."""

    estimate: float | None
    low: float
    high: float | None


def share(hits: int, trials: int) -> tuple[float, float, float]:
    """Return a proportion with the ends of its exact Clopper-Pearson interval."""
    low = betaincinv(hits, trials - hits + 1, _TAIL) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - _TAIL) if hits < trials else 1.0
    return hits / trials, float(low), float(high)


def rank_correlation(pairs: np.ndarray, rng: np.random.Generator) -> Estimate:
    """Estimate the Spearman correlation of fitness from independent pairs of neighbors.

    The interval is a Bayesian bootstrap. Each end adds one unseen pair that tells against the
    sample as much as a pair can, as Clopper-Pearson does for a proportion. A plain bootstrap
    would be certain of a correlation of 1 after a sample in which every pair ties.
    """
    values, levels = np.unique(pairs.ravel(), return_inverse=True)
    if values.size == 1:
        return Estimate(None, -1.0, 1.0)
    # Levels 0 and `top` lie beyond every fitness that was seen.
    seen, counts = np.unique(np.sort(levels.reshape(-1, 2) + 1), axis=0, return_counts=True)
    top = values.size + 1
    estimate = _weighted_spearman(seen, counts[:, None]).item()
    low = np.quantile(_resample(np.vstack([seen, [0, top]]), np.r_[counts, 1], rng), _TAIL)
    high = np.quantile(_resample(np.vstack([seen, [top, top]]), np.r_[counts, 1], rng), 1 - _TAIL)
    return Estimate(estimate, min(float(low), estimate), max(float(high), estimate))


def _resample(pairs: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    width = min(_RESAMPLES, max(1, _WEIGHTS_AT_ONCE // counts.size))
    return np.concatenate(
        [
            _weighted_spearman(pairs, rng.standard_gamma(counts[:, None], (counts.size, width)))
            for _ in range(0, _RESAMPLES, width)
        ]
    )


def _weighted_spearman(pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the correlation under each column of weights, counting each pair in both orders."""
    weights = weights / weights.sum(axis=0)
    owners = np.arange(len(pairs)).repeat(2)
    level_weights = sparse.csr_array((np.full(pairs.size, 0.5), (pairs.ravel(), owners))) @ weights
    ranks = level_weights.cumsum(axis=0) - level_weights / 2 - 0.5
    covariance = (weights * ranks[pairs[:, 0]] * ranks[pairs[:, 1]]).sum(axis=0)
    return (covariance / (level_weights * ranks**2).sum(axis=0)).round(12)


def optimum_count(census: Census, n_features: int, n_found: int) -> Estimate:
    """Estimate the number of local optima, of which `n_found` distinct ones are proven.

    The interval is that of the share of subsets that are ids, with those in doubt counted
    against each end. Where the census met too few to count, the estimate is an extrapolation,
    which takes no part in the interval.
    """
    trials, proven = census.passed.size, len(census.ids)
    rate, low_rate, _ = share(proven, trials)
    # Two local optima are never neighbors, so at most half of the subsets are ids.
    high_rate = min(share(proven + census.undecided, trials)[2], 0.5)
    low = math.floor(max(min(_of_all(low_rate, n_features), sys.float_info.max), n_found, 1))
    high = max(_of_all(high_rate, n_features), low)
    if proven < _ENOUGH_IDS and n_features <= _EXTRAPOLATION_FEATURES:
        rate = _extrapolated_rate(census, n_features)
    estimate = min(max(_of_all(rate, n_features), low), high)
    return Estimate(
        float(round(estimate)) if rate and math.isfinite(estimate) else None,
        float(low),
        float(math.ceil(high)) if math.isfinite(high) else None,
    )


def _extrapolated_rate(census: Census, n_features: int) -> float:
    """Return the chance of passing all neighbors, from how many the probes passed.

    Each subset passes a neighbor with its own chance, taken to follow Beta(a, a) with the most
    likely a. That is exact for a random landscape (a = 1) and for an additive one (a infinite).
    """
    outcomes, counts = np.unique([census.passed, census.ruled_out], axis=1, return_counts=True)
    shapes = np.geomspace(1, 1e6, 400)
    likelihood = betaln(shapes + outcomes[0][:, None], shapes + outcomes[1][:, None])
    shape = shapes[(counts @ (likelihood - betaln(shapes, shapes))).argmax()]
    return math.exp(betaln(shape + n_features, shape) - betaln(shape, shape))


def _of_all(rate: float, n_features: int) -> float:
    """Return a share of all subsets as a count, or infinity where a float cannot hold it."""
    try:
        return math.ldexp(rate, n_features)
    except OverflowError:
        return math.inf
