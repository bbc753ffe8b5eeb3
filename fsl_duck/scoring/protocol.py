"""Everything besides the table that decides a subset's fitness."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.scoring.folds import Split as Split
from fsl_duck.scoring.folds import make_splits, names_rows

DEFAULT_FOLDS = 5
ENGINES = ("auto", "sklearn")
RULES = 2


class Layout(NamedTuple):
    """The features that a mask's bits stand for, and the bit (or ALWAYS) of each table column."""

    features: tuple[str, ...]
    bits: np.ndarray

    @property
    def first_mask(self) -> int:
        """The empty subset is feasible only beside features that are always in."""
        return 0 if (self.bits == ALWAYS).any() else 1

    def names(self, mask: int) -> list[str]:
        return [name for bit, name in enumerate(self.features) if mask >> bit & 1]


@dataclass(frozen=True, eq=False)
class Protocol:
    """How subsets are scored. `defaults.settle` fills in what a user left open.

    model: a built-in name, `module:factory` or an estimator; `params` are set on it.
    folds: a number, a splitter, or a list of training and test rows.
    runs: how many values of an unset `random_state` to average over.
    seed: shuffles the rows before a number of folds is cut. `shuffle=True` makes it 0 if unset;
        `shuffle=False` says that the rows' order is as it should be.
    scale: standardize the numeric columns on each training fold.
    scoring: a scorer or its name, `aic` or `bic`. `positive` names the positive class of two.
    keep: features in every subset. `bundles` maps a name to columns that are one feature.
    engine: `sklearn` turns the engines off.
    rules: 1 scores as the landscapes of a format 1 warehouse were scored.
    dtypes: those of the user's frame, by column name. An estimator of theirs gets them back.
    arrays: the user gave an array, so an estimator of theirs gets arrays too.
    """

    model: Any = "knn"
    params: Mapping[str, Any] = field(default_factory=dict)
    folds: Any = DEFAULT_FOLDS
    runs: int | None = None
    seed: int | None = None
    scale: bool = False
    scoring: Any = None
    keep: Sequence[str] = ()
    bundles: Mapping[str, Sequence[str]] = field(default_factory=dict)
    engine: str = "auto"
    positive: Any = None
    shuffle: bool | None = None
    rules: int = RULES
    dtypes: Mapping[str, Any] = field(default_factory=dict)
    arrays: bool = False

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise unknown("engine", self.engine, ENGINES)
        if self.runs is not None and self.runs < 1:
            raise FslDuckError(f"--runs is {self.runs}. Give 1 or more.")
        if self.seed is not None and not 0 <= self.seed < 2**32:
            raise FslDuckError(f"--seed is {self.seed}. Give a number from 0 to {2**32 - 1}.")
        if self.rules not in (1, RULES):
            raise FslDuckError(f"--rules is {self.rules}. Give 1 or {RULES}.")
        if self.shuffle and self.seed is None:
            object.__setattr__(self, "seed", 0)
        if isinstance(self.keep, str):
            object.__setattr__(self, "keep", (self.keep,))
        if isinstance(self.folds, Integral):
            object.__setattr__(self, "folds", int(self.folds))
        elif not hasattr(self.folds, "split"):
            # A generator of splits can be read only once.
            object.__setattr__(self, "folds", list(self.folds))

    def splits(self, table: Table) -> list[Split]:
        """Return the training and test rows of each fold."""
        return make_splits(table, self.folds, self.seed)

    def inner(self) -> Self:
        """Return the protocol for choosing within a fold's training rows."""
        return replace(self, folds=DEFAULT_FOLDS) if names_rows(self.folds) else self

    def reshuffled(self, table: Table, number: int) -> Self | None:
        """Return this protocol on other folds for each `number`, or None if its folds are fixed."""
        if table.time is not None or not isinstance(self.folds, int):
            return None
        return replace(self, shuffle=True, seed=((self.seed or 0) + 1 + number) % 2**32)

    def layout(self, table: Table) -> Layout:
        """Give each feature a bit, in column order. A bundle stands where its first column does."""
        owners = list(table.names)
        bundled: set[int] = set()
        for bundle, names in self.bundles.items():
            columns = {table.position(name) for name in names}
            if not columns or columns & bundled or bundle in set(table.names) - set(names):
                raise FslDuckError(
                    f"The bundle {bundle!r} needs a name that no other column has, "
                    "and columns that no other bundle has."
                )
            bundled |= columns
            for column in columns:
                owners[column] = bundle
        for name in self.keep:
            if name not in owners:
                raise unknown("feature", name, dict.fromkeys(owners))
        features = tuple(name for name in dict.fromkeys(owners) if name not in self.keep)
        if not features:
            raise FslDuckError("--keep names every feature. Leave at least one to choose.")
        bit_of = {name: bit for bit, name in enumerate(features)}
        return Layout(features, np.array([bit_of.get(name, ALWAYS) for name in owners]))
