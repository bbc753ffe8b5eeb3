"""A dataset, checked and coded as numbers."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fsl_duck.errors import unknown

Levels = tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class Table:
    """Feature columns and a target.

    `values` is rows by columns, float64, with NaN for a missing cell. A nominal column holds
    positions in its sorted `levels`; a numeric one has None there. `y` holds positions in
    `classes` (int64), which are in scikit-learn's order, or numbers where `classes` is None.
    `groups` numbers the subjects in sorted order, where a column identifies them. `time` ranks
    the rows' times from 0, equal times alike; the rows stay in the file's order. It and `weights`
    are float64.
    """

    names: tuple[str, ...]
    values: np.ndarray
    levels: tuple[Levels, ...]
    target: str
    y: np.ndarray
    classes: Levels
    group_name: str | None = None
    groups: np.ndarray | None = None
    time_name: str | None = None
    time: np.ndarray | None = None
    weight_name: str | None = None
    weights: np.ndarray | None = None

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def is_numeric(self) -> np.ndarray:
        return np.array([levels is None for levels in self.levels], dtype=bool)

    @cached_property
    def digest(self) -> str:
        """A hash of everything that a score can depend on."""
        header = [self.names, self.levels, self.target, self.classes, self.group_name]
        if self.time is not None:
            header.append(("time", str(self.time_name)))
        if self.weights is not None:
            header.append(("weights", str(self.weight_name)))
        content = hashlib.sha256(json.dumps(header).encode())
        for array in (self.values, self.y, self.groups, self.time, self.weights):
            if array is not None:
                # NaN and zero each have several bit patterns.
                content.update(
                    np.where(np.isnan(array), np.inf, array + 0.0).astype("<f8").tobytes()
                )
        return content.hexdigest()

    def position(self, name: str) -> int:
        if name not in self.names:
            raise unknown("column", name, self.names)
        return self.names.index(name)

    def take_rows(self, rows: np.ndarray) -> "Table":
        def taken(column: np.ndarray | None) -> np.ndarray | None:
            return None if column is None else column[rows]

        return replace(
            self,
            values=self.values[rows],
            y=self.y[rows],
            groups=taken(self.groups),
            time=taken(self.time),
            weights=taken(self.weights),
        )

    def take_columns(self, columns: Sequence[int]) -> "Table":
        return replace(
            self,
            names=tuple(self.names[column] for column in columns),
            values=self.values[:, list(columns)],
            levels=tuple(self.levels[column] for column in columns),
        )

    def feature_frame(self) -> pd.DataFrame:
        """Return the feature columns as a user would hold them: numbers and categories."""
        frame = pd.DataFrame(self.values, columns=list(self.names))
        for name, levels in zip(self.names, self.levels, strict=True):
            if levels is not None:
                codes = frame[name].fillna(-1).astype(int)
                frame[name] = pd.Categorical.from_codes(codes, list(levels))
        return frame
