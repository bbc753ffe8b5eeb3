"""The rows that each fold trains and tests on."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError

Split = tuple[np.ndarray, np.ndarray]


def make_splits(table: Table, folds: Any, seed: int | None) -> list[Split]:
    """Split a table by a number of folds, a splitter or a list. A `seed` shuffles a number's."""
    try:
        # A class with fewer rows than folds is allowed, and `load` has shown it.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            rows = np.arange(table.n_rows)
            splits = [(rows[train], rows[test]) for train, test in _pairs(table, folds, seed)]
    except (ValueError, IndexError) as error:
        what = "rows" if table.time is None else f"rows at {np.unique(table.time).size} times"
        raise FslDuckError(
            f"Could not split {table.n_rows} {what} into folds: {error} "
            "Choose another number with --folds, or add rows."
        ) from error
    if not splits or not all(train.size and test.size for train, test in splits):
        raise FslDuckError(
            "A fold has no rows: there are too few rows or groups. Use fewer --folds."
        )
    time = table.time
    if time is not None and any(time[train].max() >= time[test].min() for train, test in splits):
        raise FslDuckError(
            "--time tests only on rows later than the training rows, and these folds do not. "
            "Give a number of folds, or leave out --time."
        )
    return splits


def keeps_rows_apart(splits: list[Split]) -> bool:
    """Say whether no fold tests on a row that it trained on."""
    return not any(np.isin(test, train).any() for train, test in splits)


def names_rows(folds: Any) -> bool:
    """Say whether folds hold something for each row, and so cannot split a part of the table."""
    held = getattr(folds, "__dict__", {}).values()
    return isinstance(folds, list) or any(
        isinstance(each, list | tuple) or getattr(each, "ndim", 0) > 0 for each in held
    )


def _pairs(table: Table, folds: Any, seed: int | None) -> Iterable[Split]:
    from sklearn import model_selection as kinds

    if isinstance(folds, list):
        return folds
    if table.time is not None and isinstance(folds, int):
        return _by_time(table.time, table.groups, folds)
    if table.time is not None and not names_rows(folds):
        order = np.argsort(table.time, kind="stable")
        ordered = table.take_rows(order)
        pairs = folds.split(ordered.values, ordered.y, ordered.groups)
        return [(order[train], order[test]) for train, test in pairs]
    if isinstance(folds, int):
        if table.classes is None:
            kind = kinds.KFold if table.groups is None else kinds.GroupKFold
        else:
            kind = kinds.StratifiedKFold if table.groups is None else kinds.StratifiedGroupKFold
        folds = kind(folds, shuffle=seed is not None, random_state=seed)
    return folds.split(table.values, table.y, table.groups)


def _by_time(time: np.ndarray, groups: np.ndarray | None, n_folds: int) -> Iterator[Split]:
    """Split the distinct times as `TimeSeriesSplit` splits rows. Each side is in time order."""
    from sklearn.model_selection import TimeSeriesSplit

    order = np.argsort(time, kind="stable")
    _, starts = np.unique(time[order], return_index=True)
    starts = np.append(starts, time.size)
    for fold, (_, later) in enumerate(TimeSeriesSplit(n_folds).split(starts[:-1])):
        first, last = starts[later[0]], starts[later[-1] + 1]
        train, test = order[:first], order[first:last]
        if groups is not None:
            # Subjects on both sides go to each in turn: either side alone might lose all its rows.
            both = np.intersect1d(groups[train], groups[test])
            tested = both[fold % 2 :: 2] if both.size > 1 else both
            train = train[~np.isin(groups[train], tested)]
            test = test[~np.isin(groups[test], np.setdiff1d(both, tested))]
        yield train, test
