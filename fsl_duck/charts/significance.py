"""Whether selection methods differ across datasets, by the Wilcoxon signed-rank test."""

from itertools import combinations

import pandas as pd

from fsl_duck.charts.wide import BASELINE


def wilcoxon_table(selections: pd.DataFrame) -> pd.DataFrame:
    """Compare each two methods, and each with all features, on the datasets that they share."""
    unique = selections.drop_duplicates(["dataset", "variant"])
    by = {
        column: unique.pivot(index="dataset", columns="variant", values=column)
        for column in ("accuracy", "baseline_accuracy", "n_selected")
    }
    variants = list(by["accuracy"])
    differences = {
        ("accuracy", a, BASELINE): by["accuracy"][a] - by["baseline_accuracy"][a] for a in variants
    } | {
        (label, a, b): by[column][a] - by[column][b]
        for column, label in (("accuracy", "accuracy"), ("n_selected", "features"))
        for a, b in combinations(variants, 2)
    }
    rows = []
    for names, difference in differences.items():
        # Rounding lets equal means tie, as the test expects.
        shared = difference.dropna().round(9)
        if len(shared) > 1:
            from scipy.stats import wilcoxon

            p_value = wilcoxon(shared).pvalue if shared.any() else 1.0
            rows.append((*names, len(shared), shared.mean(), p_value, 2 / 2 ** len(shared)))
    columns = [
        "measure",
        "method",
        "against",
        "datasets",
        "mean difference",
        "p",
        "lowest possible p",
    ]
    return pd.DataFrame(rows, columns=columns)
