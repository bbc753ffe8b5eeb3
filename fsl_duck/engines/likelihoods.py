"""The plain maximum-likelihood fits behind AIC and BIC, one subset at a time, as R makes them.

scikit-learn has no such score, so these are what the engines are held to, and what they defer to.
"""

import numpy as np
from scipy.special import log_softmax

from fsl_duck.metrics import Metric, Need

# R drops a column once the earlier ones leave less than this share of its length.
ALIASED_IN_LM, ALIASED_IN_GLM = 1e-7, 1e-11
# A logistic fit ends when a Newton step would gain less than this share of the log-likelihood.
# Where classes separate by a thin margin, far more may remain than one step gains.
CONVERGED = 1e-14
# After this many steps, rounding is what slows them, and this share will do.
MANY_STEPS, STALLED = 40, 3e-13
# A step that loses less than this share has lost to rounding.
ROUNDING = 1e-12
MOST_STEPS = 200


def criterion(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, n_classes: int, name: str
) -> tuple[float, bool]:
    """Return the negated "aic" or "bic" of a model with an intercept, and whether it converged.

    The model is linear if `n_classes` is 0, and otherwise logistic. `x` may have no columns.
    """
    grader = Metric(name, Need.LIKELIHOOD, 1).grader(y, y, n_classes, weights)
    counted = grader.truth.row_weights > 0
    x, y, weights = x[counted], y[counted], grader.truth.row_weights[counted]
    basis, converged = _basis(x, weights, ALIASED_IN_GLM if n_classes else ALIASED_IN_LM), True
    if n_classes:
        labels = np.unique(y, return_inverse=True)[1]
        likelihood, converged = _logistic_likelihood(basis, labels, weights)
        n_parameters = basis.shape[1] * labels.max()
    else:
        misses = y - np.average(y, weights=weights)
        misses = misses - basis @ (basis.T @ (weights * misses))
        # A perfect fit leaves only rounding, and is as good as any other perfect fit.
        least = max(np.average((np.finfo(float).eps * y) ** 2, weights=weights) * 1e4, 1e-300)
        variance = max(np.average(misses**2, weights=weights), least)
        likelihood, n_parameters = gaussian_likelihood(variance, weights), basis.shape[1] + 1
    return float(grader.likelihood(np.array(likelihood), np.array(n_parameters))), converged


def gaussian_likelihood(mean_square: float, weights: np.ndarray) -> float:
    """Return the log-likelihood of residuals whose variances are inverse to their weights."""
    weights = weights[weights > 0]
    variance = mean_square * weights.mean()
    return float(np.log(weights).sum() - weights.size * (np.log(2 * np.pi * variance) + 1)) / 2


def _basis(x: np.ndarray, weights: np.ndarray, aliased: float) -> np.ndarray:
    """Return columns, orthonormal under the weights, that span a constant and those not aliased."""
    roots = np.sqrt(weights)
    basis, rank = np.empty((1 + min(x.shape), len(x))), 1
    basis[0] = roots / np.linalg.norm(roots)
    for column in x.T:
        left = (column - column[0]) * roots
        # The second pass removes what rounding left in the first.
        for _ in range(2):
            left -= basis[:rank] @ left @ basis[:rank]
        length = np.linalg.norm(left)
        if length > aliased * np.linalg.norm(column * roots) and rank < len(x):
            basis[rank], rank = left / length, rank + 1
    return (basis[:rank] / roots).T


def _logistic_likelihood(
    basis: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, bool]:
    """Maximize the multinomial log-likelihood by Newton's method, halving steps that lose.

    Where classes separate there is no maximum, and the likelihood approaches its upper bound.
    That is 0 once every row is on its own side.
    """
    is_own = labels[:, None] == np.arange(labels.max() + 1)
    n_free, logits = labels.max(), np.zeros(is_own.shape)
    logs = log_softmax(logits, axis=1)
    for n_steps in range(MOST_STEPS):
        likelihood, chances = float(weights @ logs[is_own]), np.exp(logs[:, 1:])
        if (logs[is_own] > np.log(0.5) + ROUNDING).all():
            return 0.0, True
        misses = np.where(is_own[:, 1:], -np.expm1(logs[:, 1:]), -chances)
        gradient = ((weights[:, None] * misses).T @ basis).ravel()
        curvatures = -chances[:, :, None] * chances[:, None]
        curvatures[:, range(n_free), range(n_free)] = -chances * np.expm1(logs[:, 1:])
        curvatures *= weights[:, None, None]
        hessian = np.block(
            [[basis.T * each @ basis for each in row] for row in curvatures.transpose(1, 2, 0)]
            or [[np.empty((0, 0))]]
        )
        values, directions = np.linalg.eigh(hessian)
        floor = np.finfo(float).eps * values.max(initial=0)
        step = directions @ (gradient @ directions / values.clip(max(floor, 1e-300)))
        enough = CONVERGED if n_steps < MANY_STEPS else STALLED
        if gradient @ step <= 2 * enough * max(1, -likelihood):
            return likelihood + float(gradient @ step) / 2, True
        change = np.insert(basis @ step.reshape(n_free, -1).T, 0, 0, axis=1)
        for _ in range(60):
            logs = log_softmax(logits + change, axis=1)
            if weights @ logs[is_own] >= likelihood - ROUNDING * max(1, -likelihood):
                break
            change /= 2
        else:
            return likelihood, False
        logits += change
    return float(weights @ logs[is_own]), False
