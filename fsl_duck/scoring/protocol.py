"""Everything besides the table that decides a subset's fitness."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fsl_duck.data.encoding import ALWAYS
from fsl_duck.data.table import Table
from fsl_duck.errors import FslDuckError, unknown

Split = tuple[np.ndarray, np.ndarray]
DEFAULT_FOLDS = 5
MAX_FEATURES = 24
ENGINES = ("auto", "sklearn")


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
    """How subsets are scored. `docs/api.md` describes each field."""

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

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise unknown("engine", self.engine, ENGINES)
        if self.runs is not None and self.runs < 1:
            raise FslDuckError(f"--runs is {self.runs}. Give 1 or more.")
        if self.seed is not None and not 0 <= self.seed < 2**32:
            raise FslDuckError(f"--seed is {self.seed}. Give a number from 0 to {2**32 - 1}.")
        if isinstance(self.keep, str):
            object.__setattr__(self, "keep", (self.keep,))
        if isinstance(self.folds, Integral):
            object.__setattr__(self, "folds", int(self.folds))
        elif not hasattr(self.folds, "split"):
            # A generator of splits can be read only once.
            object.__setattr__(self, "folds", list(self.folds))

    def splits(self, table: Table) -> list[Split]:
        """Return the training and test rows of each fold."""
        try:
            # A class with fewer rows than folds is allowed, and `load` has shown it.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                pairs = self.folds
                if not isinstance(pairs, list):
                    pairs = self._splitter(table).split(table.values, table.y, table.groups)
                rows = np.arange(table.n_rows)
                splits = [(rows[train], rows[test]) for train, test in pairs]
        except (ValueError, IndexError) as error:
            raise FslDuckError(
                f"Could not split {table.n_rows} rows into folds: {error} "
                "Choose another number with --folds, or add rows."
            ) from error
        if not splits or not all(train.size and test.size for train, test in splits):
            raise FslDuckError(
                "A fold has no rows: there are too few rows or groups. Use fewer --folds."
            )
        return splits

    def _splitter(self, table: Table) -> Any:
        from sklearn import model_selection as kinds

        if not isinstance(self.folds, int):
            return self.folds
        if table.classes is None:
            kind = kinds.KFold if table.groups is None else kinds.GroupKFold
        else:
            kind = kinds.StratifiedKFold if table.groups is None else kinds.StratifiedGroupKFold
        return kind(self.folds, shuffle=self.seed is not None, random_state=self.seed)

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
