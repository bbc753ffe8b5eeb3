"""Rounds of boosting: each row's gradient and hessian, rounded to float32, and then the trees."""

import math

import numpy as np

from fsl_duck.engines.gb.growing import Tree, add_tree
from fsl_duck.engines.gb.histograms import GRADIENT, HESSIAN, SUM, Rules
from fsl_duck.simd.compiling import Pointer, inlined, kernel, pointer, span


@inlined
def _set_term(terms: Pointer, row: int, gradient: float, hessian: float) -> None:
    terms[row * SUM + GRADIENT], terms[row * SUM + HESSIAN] = (
        np.float32(gradient),
        np.float32(hessian),
    )


@inlined
def _binomial_terms(y: np.ndarray, raw: Pointer, terms: Pointer) -> None:
    for row in span(0, y.size):
        if raw[row] > -37:
            odds = math.exp(-raw[row])
            gradient = ((1 - y[row]) - y[row] * odds) / (1 + odds)
            _set_term(terms, row, gradient, odds / ((1 + odds) * (1 + odds)))
        else:
            chance = math.exp(raw[row])
            _set_term(terms, row, chance - y[row], chance)


@inlined
def _multinomial_terms(y: np.ndarray, raw: np.ndarray, terms: np.ndarray) -> None:
    for row in span(0, y.size):
        top, total = -np.inf, 0.0
        for label in span(0, len(raw)):
            top = max(top, raw[label, row])
        for label in span(0, len(raw)):
            terms[label, row, GRADIENT] = odds = math.exp(raw[label, row] - top)
            total += odds
        for label in span(0, len(raw)):
            chance = terms[label, row, GRADIENT] / total
            _set_term(
                pointer(terms[label], 0), row, chance - (y[row] == label), chance * (1 - chance)
            )


@kernel
def boost(
    tree: Tree,
    y: np.ndarray,
    classifies: bool,
    rules: Rules,
    n_rounds: int,
    terms: np.ndarray,
    raw: np.ndarray,
) -> None:
    """Add rounds of trees to the raw predictions `raw[output, row]`.

    `terms[output, training row]` is room for a sum of one row, with its ROWS set.
    """
    for _ in range(n_rounds):
        if len(raw) > 1:
            _multinomial_terms(y, raw, terms)
        elif classifies:
            _binomial_terms(y, pointer(raw, 0), pointer(terms, 0))
        else:
            for row in span(0, y.size):
                _set_term(pointer(terms, 0), row, raw[0, row] - y[row], 1.0)
        for output in span(0, len(raw)):
            add_tree(tree, pointer(terms[output], 0), rules, pointer(raw[output], 0))
