"""Which spaces are enumerated, and what to suggest in place of one that is not."""

import math
from collections.abc import Sequence

from fsl_duck.enumeration.plan import make_plan
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import Space, space_of
from fsl_duck.subsets.spaces import MAX_COMPLETE, MAX_SUBSETS
from fsl_duck.text import duration, plural

# "About a minute" stretches this far.
_AFFORDABLE_SECONDS = 90.0


def checked_space(
    name: str,
    scorers: Sequence[Scorer],
    sizes: tuple[int, int | None],
    jobs: int,
    option: str,
    otherwise: str,
) -> Space:
    """Return the space of subsets with these least and most features, or refuse it.

    The refusal tells how to set the most with `option`, and then what to do `otherwise`.
    """
    n, (least, most) = scorers[0].n_features, sizes
    if most is not None and most < max(least, 1):
        raise FslDuckError(f"{option}{most} leaves no subset. Give {max(least, 1)} or more.")
    if least > n:
        raise FslDuckError(f"{name} has only {plural(n, 'feature')} to choose. Ask for fewer.")
    fitting = _largest_size(n, least, MAX_SUBSETS)
    if (n <= MAX_COMPLETE) if most is None else (min(most, n) <= fitting):
        return space_of(n, least, most)
    if fitting < least:
        raise FslDuckError(f"{name} has too many subsets of {least} features. Ask for fewer.")

    trial = space_of(n, least, min(fitting, max(least, 4)))
    per_subset = sum(make_plan(scorer, trial).seconds_per_subset for scorer in scorers) / jobs
    quick = max(least, 1, _largest_size(n, least, _AFFORDABLE_SECONDS / per_subset))

    def offer(size: int) -> str:
        count = space_of(n, least, size).n_subsets
        return f"{option}{size} ({plural(count, 'subset')}, about {duration(count * per_subset)})"

    if most is None:
        raise FslDuckError(
            f"{name} has {n:,} features, and scoring subsets of every size stops at "
            f"{MAX_COMPLETE}. Score the small ones with {offer(min(quick, fitting))}. {otherwise}"
        )
    raise FslDuckError(
        f"{name} has more than 10^12 subsets of up to {most:,} features, which is the limit. "
        f"The most that fits is {offer(fitting)}"
        + (f"; for a quick answer use {offer(quick)}." if quick < fitting else ".")
    )


def _largest_size(n: int, least: int, most_subsets: float) -> int:
    total = 0
    for size in range(least, n + 1):
        total += math.comb(n, size)
        if total > most_subsets:
            return size - 1
    return n
