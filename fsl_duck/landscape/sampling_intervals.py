"""Estimates with 95% intervals that stay honest in small, tied or one-sided samples."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betaincinv

_TAIL = 0.025
_RESAMPLES = 500
_WEIGHTS_AT_ONCE = 2**20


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
    return (covariance / (level_weights * ranks**2).sum(axis=0)).clip(-1, 1)


class Census(NamedTuple):
    """Of some uniformly drawn subsets, those proven to be an optimum's id, and those in doubt."""

    trials: int
    proven: int
    undecided: int


def optimum_count(
    census: Census, n_features: int, n_found: int, restart_hits: Iterable[int]
) -> Estimate:
    """Estimate the number of local optima.

    Each has one id, so their number is a share of all subsets, and `n_found` is a floor under
    it. Where the census met none, the estimate comes from how often random restarts ended in
    the same optimum (Chao1). That leans low, so it takes no part in the interval.
    """
    rate, low_rate, _ = share(census.proven, census.trials)
    # Two local optima are never neighbors, so at most half of the subsets are ids.
    high_rate = min(share(census.proven + census.undecided, census.trials)[2], 0.5)
    low = max(min(_of_all(low_rate, n_features), sys.float_info.max), n_found, 1.0)
    high = max(_of_all(high_rate, n_features), low)
    estimate = _of_all(rate, n_features) if census.proven else _chao1(list(restart_hits))
    estimate = min(max(estimate, low), high)
    return Estimate(
        estimate if (census.proven or n_found) and math.isfinite(estimate) else None,
        float(math.floor(low)),
        float(math.ceil(high)) if math.isfinite(high) else None,
    )


def _of_all(rate: float, n_features: int) -> float:
    """Return a share of all subsets as a count, or infinity where a float cannot hold it."""
    try:
        return math.ldexp(rate, n_features)
    except OverflowError:
        return math.inf


def _chao1(hits: list[int]) -> float:
    once, twice = hits.count(1), hits.count(2)
    return len(hits) + once * (once - 1) / (2 * (twice + 1))
