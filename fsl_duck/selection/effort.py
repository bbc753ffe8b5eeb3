"""Which landscapes are cheap enough to enumerate again in every outer fold.

The times are nominal and not measured, so that a recommendation never depends on a clock.
"""

from collections.abc import Sequence

from fsl_duck.enumeration.plan import Plan

# Of one core, for all landscapes and outer folds together.
AFFORDABLE_SECONDS = 12.0
# A search of so few subsets would save little.
FEW_SUBSETS = 256
_ROWS = 200
# Microseconds a fit on that many rows, and the power by which they grow with the rows.
_FITS = {
    "GaussianNB": (0.5, 1.0),
    "LinearRegression": (0.1, 0.0),
    "Ridge": (0.1, 0.0),
    "RidgeClassifier": (1.0, 1.0),
    "LinearDiscriminantAnalysis": (1.0, 1.0),
    "DecisionTreeClassifier": (2.0, 1.0),
    "KNeighborsClassifier": (8.0, 1.5),
    "KNeighborsRegressor": (8.0, 1.5),
    "LogisticRegression": (60.0, 1.0),
    "SVC": (200.0, 1.5),
    "RandomForestClassifier": (200.0, 1.0),
}
_OTHER_FIT = (2000.0, 1.0)


def nominal_seconds(plan: Plan) -> float:
    scorer = plan.scorer
    assert scorer.learner is not None
    model = scorer.learner.estimator
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    # --engine sklearn changes no result, and so it does not count here.
    is_slow = scorer.protocol.engine == "auto" and scorer.slow_reason
    microseconds, power = _OTHER_FIT if is_slow else _FITS.get(type(model).__name__, _OTHER_FIT)
    n_fits = plan.space.n_subsets * len(scorer.splits) * scorer.n_runs
    return n_fits * microseconds * max(1, scorer.table.n_rows / _ROWS) ** power / 1e6


def enumerated_again(plans: Sequence[Plan], n_folds: int) -> list[bool]:
    """Mark the landscapes with few subsets, and then the cheapest while the time lasts."""
    seconds = [n_folds * nominal_seconds(plan) for plan in plans]
    return [
        plan.space.n_subsets <= FEW_SUBSETS
        or sum(other for other in seconds if other <= own) <= AFFORDABLE_SECONDS
        for plan, own in zip(plans, seconds, strict=True)
    ]
