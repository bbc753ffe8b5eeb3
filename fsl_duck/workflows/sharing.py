"""Merging a collaborator's file, and removing from one's own."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fsl_duck.errors import FslDuckError
from fsl_duck.warehouse import landscapes, ledger
from fsl_duck.warehouse.connection import reading, writing
from fsl_duck.warehouse.copying import rewrite_without
from fsl_duck.warehouse.merging import OTHER, Merger, Outcome
from fsl_duck.workflows.jobs import stored_scorer
from fsl_duck.workflows.storing import finish
from fsl_duck.workflows.verifying import check_environments


def merge(path: Path, other: Path) -> pd.DataFrame:
    """Take in another warehouse, wholly or not at all. Return what became of each thing in it."""
    with reading(other):
        if path.exists() and path.samefile(other):
            raise FslDuckError(f"{other} is the warehouse itself. Name the other file.")
    with writing(path, beside={OTHER: other}) as db:
        outcomes = Merger(db, check_environments).merge()
        for each in landscapes.all_landscapes(db):
            if not each.finished and not ledger.missing_ranges(db, each):
                finish(db, each, stored_scorer(db, each))
    return pd.DataFrame(outcomes, columns=Outcome._fields)


class Removal:
    """What removing a dataset, or some of its landscapes, would take with it."""

    def __init__(self, path: Path, dataset: str, models: Sequence[str]) -> None:
        self.path = path
        with reading(path) as db:
            self.landscapes = landscapes.select_landscapes(db, [dataset], models)
            # A dataset selected from this one holds some of its rows.
            query = "select dataset from datasets where ? in (dataset, selected_from) order by all"
            self.datasets = [] if models else db.column(query, dataset)
            if self.datasets:
                self.landscapes = landscapes.select_landscapes(db, self.datasets)

    def describe(self) -> list[str]:
        return [
            f"the dataset {name}, with its rows, selections and samples" for name in self.datasets
        ] + [f"the landscape {each.title}" for each in self.landscapes]

    def run(self) -> None:
        rewrite_without(self.path, self.datasets, [(e.dataset, e.digest) for e in self.landscapes])
