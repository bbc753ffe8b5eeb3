"""Judging a way to choose: it sees a fold's training rows, and its choice is scored on the rest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from fsl_duck.data.table import Table
from fsl_duck.scoring.protocol import Protocol, Split
from fsl_duck.scoring.scorer import held_out

Choice = TypeVar("Choice")


@dataclass(frozen=True, eq=False)
class OuterFold(Generic[Choice]):
    table: Table
    split: Split
    choice: Choice

    def score(self, protocol: Protocol, columns: Iterable[int], scoring: Any = None) -> float:
        """Fit these columns on the training rows, and score the rows that the choice never saw."""
        return held_out(self.table, protocol, list(columns), *self.split, scoring)


def outer_folds(
    table: Table, splits: Iterable[Split], choose: Callable[[Table], Choice]
) -> list[OuterFold[Choice]]:
    return [OuterFold(table, split, choose(table.take_rows(split[0]))) for split in splits]
