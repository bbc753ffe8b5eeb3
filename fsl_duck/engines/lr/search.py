"""The line search of Moré and Thuente (1994), with the constants that L-BFGS-B gives it.

Only the cases that a convex loss reaches are here. Any other ends the search with a step of NaN.
"""

import math
from typing import NamedTuple

import numpy as np

from fsl_duck.simd.compiling import inlined, keep_small, maybe_inlined

_DECREASE, _FLATNESS, _NARROWEST = 1e-3, 0.9, 0.1
LONGEST_STEP = 1e9


class Trial(NamedTuple):
    """The loss and its slope at a step along the search direction."""

    step: float
    loss: float
    slope: float


class Search(NamedTuple):
    """What the trials so far have shown.

    Once `bracketed`, the answer lies between the best step and `far`. `widths` are the last two
    widths of that interval. `tilted` holds until a sufficient decrease has had a rising slope.
    """

    best: Trial
    far: float
    bracketed: bool
    tilted: bool
    widths: tuple[float, float]


@inlined
def at_most(a: float, b: float, gaps: np.ndarray) -> bool:
    """Compare, and record how close the call was. `gaps[0]` counts the calls, even unrecorded."""
    gaps[0] += 1
    if gaps[0] < gaps.size:
        gaps[int(gaps[0])] = a - b
    return a <= b


@inlined
def begin(origin: Trial) -> Search:
    return Search(origin, 0.0, False, True, (1e10, 2e10))


@inlined
def _sufficient(origin: Trial, step: float) -> float:
    return origin.loss + step * _DECREASE * origin.slope


@inlined
def is_acceptable(origin: Trial, trial: Trial, gaps: np.ndarray) -> bool:
    """Say whether a trial meets the strong Wolfe conditions."""
    lower = at_most(trial.loss, _sufficient(origin, trial.step), gaps)
    return lower and at_most(abs(trial.slope), -_FLATNESS * origin.slope, gaps)


@inlined
def _tilt(trial: Trial, slope: float) -> Trial:
    return Trial(trial.step, trial.loss - trial.step * slope, trial.slope - slope)


@inlined
def _cubic(near: Trial, far: Trial, gaps: np.ndarray) -> float:
    """Locate the minimum of the cubic through two trials, from `near` (0) to `far` (1), or NaN."""
    bend = 3 * (far.loss - near.loss) / (near.step - far.step) + far.slope + near.slope
    if at_most(bend * bend, far.slope * near.slope, gaps):
        return np.nan
    root = math.copysign(math.sqrt(bend * bend - far.slope * near.slope), far.step - near.step)
    return (root - near.slope + bend) / (2 * root - near.slope + far.slope)


@inlined
def _secant(near: Trial, far: Trial) -> float:
    """Locate the zero of the slope, taken as linear, from `near` (0) to `far` (1)."""
    return near.slope / (near.slope - far.slope)


@inlined
def _after_rise(best: Trial, trial: Trial, gaps: np.ndarray) -> float:
    """Step back from a higher loss, by the cubic and the parabola through both trials."""
    span, cubic = trial.step - best.step, _cubic(best, trial, gaps)
    parabola = best.slope / ((best.loss - trial.loss) / span + best.slope) / 2
    return best.step + span * (cubic if abs(cubic) < abs(parabola) else (cubic + parabola) / 2)


@inlined
def _onward(search: Search, best: Trial, trial: Trial, gaps: np.ndarray) -> float:
    """Step on past a lower loss whose slope has flattened, within safe limits."""
    span, cubic, secant = trial.step - best.step, _cubic(trial, best, gaps), _secant(trial, best)
    room = search.far - trial.step if search.bracketed else 4 * span
    # From here on both guesses are strides from the trial, in units of the room ahead.
    unit = -span / room
    cubic = cubic * unit if not math.isnan(cubic) and at_most(cubic, 0.0, gaps) else 1.0
    if search.bracketed:
        return trial.step + min(cubic, secant * unit, 0.66) * room
    # An unbracketed search must grow its stride, but only from the second one on.
    least = 0.0 if best.step == 0 else 1.1 / 4
    return trial.step + max(least, min(max(cubic, secant * unit), 1.0)) * room


@maybe_inlined
def advance(search: Search, origin: Trial, seen: Trial, gaps: np.ndarray) -> tuple[Search, float]:
    """Take in a trial that was not acceptable, and return the next step to try."""
    keep_small()
    sufficient = seen.loss <= _sufficient(origin, seen.step)
    tilted = search.tilted and not (sufficient and at_most(0.0, seen.slope, gaps))
    best, trial = search.best, seen
    if tilted and not sufficient and at_most(seen.loss, best.loss, gaps):
        best, trial = _tilt(best, _DECREASE * origin.slope), _tilt(seen, _DECREASE * origin.slope)

    kept, far, bracketed = seen, search.far, True
    if not at_most(trial.loss, best.loss, gaps):
        step, kept, far = _after_rise(best, trial, gaps), search.best, trial.step
    elif at_most(trial.slope / best.slope, 0.0, gaps):
        cubic, secant = _cubic(trial, best, gaps), _secant(trial, best)
        share = secant if secant >= cubic else cubic
        step, far = trial.step + share * (best.step - trial.step), best.step
    elif at_most(trial.slope / best.slope, 1.0, gaps):
        step, bracketed = _onward(search, best, trial, gaps), search.bracketed
    else:
        step = np.nan

    widths = search.widths
    if bracketed:
        low, high = min(kept.step, far), max(kept.step, far)
        if at_most(0.66 * widths[1], high - low, gaps):
            step = (low + high) / 2
        widths = (high - low, widths[0])
        narrow = at_most(high - low, _NARROWEST * high, gaps)
        if narrow or at_most(step, low, gaps) or at_most(high, step, gaps):
            step = np.nan
    return Search(kept, far, bracketed, tilted, widths), step
