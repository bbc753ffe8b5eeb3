"""Seeded tables with the traits that trip fast code up."""

import numpy as np
import pandas as pd

from fsl_duck.data.table import Table

TRAITS = [
    "plain",
    "ties",
    "duplicates",
    "constant",
    "nominal",
    "missing",
    "rare class",
    "everything",
]


def generated_table(trait, seed=0, n_rows=60, n_columns=6, n_classes=3):
    rng = np.random.default_rng(seed)

    def has(name):
        return trait in (name, "everything")

    y = rng.permutation(np.arange(n_rows) % n_classes)
    values = rng.normal(size=(n_rows, n_columns)) + y[:, None] * rng.random(n_columns)
    levels = [None] * n_columns
    if has("ties"):
        values[:, ::2] = np.round(values[:, ::2])
        values[:, 1::2] = np.round(values[:, 1::2], 1)
    if has("nominal"):
        for column, n_levels in [(0, 3), (n_columns - 1, 15)]:
            codes = (y + rng.integers(0, n_levels - 1, n_rows)) % n_levels
            seen, values[:, column] = np.unique(codes, return_inverse=True)
            levels[column] = tuple(f"level {code:02}" for code in seen)
    if has("constant"):
        values[:, 1] = 0.1
    if has("duplicates"):
        values[n_rows // 2 :] = values[: n_rows - n_rows // 2]
        values[:, 3] = values[:, 2]
    if has("missing"):
        values[rng.random(values.shape) < 0.1] = np.nan
    if has("rare class"):
        y = y + 1
        y[rng.integers(n_rows)] = 0
        y[np.flatnonzero(y)[:2]] = n_classes + 1
    names = tuple(f"f{column}" for column in range(n_columns))
    classes = tuple(f"c{label:02}" for label in range(y.max() + 1))
    return Table(names, values, tuple(levels), "class", y, classes)


def generated_frame(trait="plain", **options):
    table = generated_table(trait, **options)
    return table.feature_frame().assign(label=np.array(table.classes)[table.y])


def scores_frame(fitness):
    """Return the table to import for scores listed from mask 1."""
    return pd.DataFrame({"mask": np.arange(1, len(fitness) + 1), "fitness": fitness})


def fill(warehouse):
    """Use every feature once, on small tables."""
    warehouse.run(generated_frame("ties", n_columns=7), ["nb", "knn"], name="small")
    warehouse.assess("small", "nb", permutations=2, reshuffles=2)
    warehouse.run(generated_frame("missing", seed=1, n_columns=4), "nb", name="tiny")
    for seed, name in enumerate(["wide", "wider"]):
        frame = generated_frame(seed=seed, n_columns=26 + seed, n_classes=2)
        warehouse.select(frame, ["pgss", "ss"], name=name)
    warehouse.sample("wide", "cfs", budget=1500)
    warehouse.enumerate("wider", "nb", max_features=2)
    warehouse.enumerate("wider", "lr", scoring="aic", max_features=1)
