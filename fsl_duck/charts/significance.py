"""Whether selection methods differ across datasets, by the Wilcoxon signed-rank test."""

from itertools import combinations

import pandas as pd

from fsl_duck.charts.words import BASELINE
from fsl_duck.text import score_name


def wilcoxon_table(selections: pd.DataFrame) -> pd.DataFrame:
    """Compare each two methods, and each with all features, on the datasets that they share."""
    differences: dict[tuple[str, str, str], pd.Series] = {}
    # Scores of different kinds are never subtracted or ranked together.
    for scoring, alike in selections.groupby("scoring", sort=False):
        unique = alike.drop_duplicates(["dataset", "variant"])
        score, baseline, size = (
            unique.pivot(index="dataset", columns="variant", values=column)
            for column in ("score", "all_features_score", "n_selected")
        )
        name = score_name(str(scoring))
        differences |= {(name, a, BASELINE): score[a] - baseline[a] for a in score} | {
            (label, a, b): values[a] - values[b]
            for values, label in ((score, name), (size, "features"))
            for a, b in combinations(score, 2)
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


def wilcoxon_caption(tests: pd.DataFrame) -> str:
    """Name the test, and warn where there are too few datasets for it to find anything."""
    caption = "Two-sided Wilcoxon signed-rank tests across datasets."
    lowest = tests["lowest possible p"].min()
    if lowest <= 0.05:
        return caption
    return (
        f"{caption} On {tests['datasets'].max()} datasets p cannot go below {lowest:g}, so no "
        "difference can reach the 5% level."
    )
